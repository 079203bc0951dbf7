//! Keys, and the ranges of them that buckets hold.
//!
//! Writers keep the ranges apart, but no answer depends on that: many buckets may hold one key.

use transport::Scale;
use transport::signature::Region;

use crate::entries::Entries;

/// A place in one of the hash tables. An entry has it, big-endian, as its codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    pub table: u16,
    pub code: u16,
}

impl Key {
    pub const BYTES: usize = 4;

    /// Out of the way of the graphs. It is an entry's copy, not its key, that marks a NULL.
    pub const NULL: Self = Self { table: 0, code: u16::MAX };

    #[inline]
    pub fn read(codes: &[u8]) -> Self {
        Self {
            table: u16::from_be_bytes([codes[0], codes[1]]),
            code: u16::from_be_bytes([codes[2], codes[3]]),
        }
    }

    pub fn bytes(self) -> [u8; Self::BYTES] {
        (u32::from(self.table) << 16 | u32::from(self.code)).to_be_bytes()
    }
}

/// The region of no key. Only its `low` and `high` are ever used, for the least and greatest.
pub(crate) fn empty_region() -> Region {
    Region {
        box_scale: Scale::default(),
        low: vec![u8::MAX; Key::BYTES],
        high: vec![0; Key::BYTES],
        centre_scale: Scale::default(),
        centre: vec![0; Key::BYTES],
        radius: 0.0,
    }
}

pub(crate) fn range(region: &Region<impl AsRef<[u8]>>) -> (Key, Key) {
    (Key::read(region.low.as_ref()), Key::read(region.high.as_ref()))
}

/// Returns false if the region already held the key.
pub(crate) fn widen(region: &mut Region, key: Key) -> bool {
    let (low, high) = range(region);
    region.low.copy_from_slice(&low.min(key).bytes());
    region.high.copy_from_slice(&high.max(key).bytes());
    key < low || key > high
}

/// The positions `members`, in the order of their entries' keys.
pub(crate) fn in_order(entries: &Entries, members: &[u32]) -> Vec<u32> {
    let mut members = members.to_vec();
    members.sort_by_cached_key(|&at| Key::read(entries.get(at).codes));
    members
}

/// The first keys of up to `count` ranges that share `entries` evenly. There must be an entry.
pub(crate) fn quantiles(entries: &Entries, count: usize) -> Vec<Key> {
    let mut keys: Vec<_> = entries.iter().map(|entry| Key::read(entry.codes)).collect();
    keys.sort_unstable();
    let mut firsts: Vec<_> = (0..count).map(|part| keys[part * keys.len() / count]).collect();
    firsts.dedup();
    firsts
}
