//! Keys, and the ranges of them that buckets hold.
//!
//! Writers keep the ranges apart, but no answer depends on that: many buckets may hold one key.

use memory::MakeRoom;

use super::random::Random;
use crate::scheme::matrix::Matrix;
use crate::scheme::traits::{Partition, Router};
use crate::sort::sort;
use crate::store::{Entries, Entry, Region};

/// A place in one of the hash tables. An entry has it, big-endian, as its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub table: u16,
    pub code: u16,
}

impl Key {
    pub const BYTES: usize = 4;
    pub const FIRST: Self = Self { table: 0, code: 0 };
    pub const LAST: Self = Self { table: u16::MAX, code: u16::MAX };

    /// Out of the way of the graphs. It is an entry's payload, not its key, that marks a NULL.
    pub const NULL: Self = Self { table: 0, code: u16::MAX };

    /// The one key of a graph in the learned form, which only spreads inserts among the buckets.
    pub fn scattered(graph: &Matrix) -> Self {
        let sum = graph.iter().fold(0, |sum: u64, value| sum.wrapping_add(value.to_bits().into()));
        Self { table: 0, code: Random(sum).bits() as u16 }
    }

    #[inline]
    pub fn read(bytes: &[u8]) -> Self {
        Self {
            table: u16::from_be_bytes([bytes[0], bytes[1]]),
            code: u16::from_be_bytes([bytes[2], bytes[3]]),
        }
    }

    pub fn bytes(self) -> [u8; Self::BYTES] {
        (u32::from(self.table) << 16 | u32::from(self.code)).to_be_bytes()
    }
}

/// A region's body is four unused bytes, its least key and its greatest.
pub fn region(low: Key, high: Key) -> Region {
    Region { body: [[0; Key::BYTES], low.bytes(), high.bytes()].concat(), ..Region::default() }
}

pub fn range(region: &Region<impl AsRef<[u8]>>) -> (Key, Key) {
    let body = region.body.as_ref();
    (Key::read(&body[Key::BYTES..]), Key::read(&body[2 * Key::BYTES..]))
}

/// The positions `members`, in the order of their entries' keys.
pub fn in_order(entries: &Entries, members: &[u32], pause: &dyn Fn()) -> Vec<u32> {
    let keyed = members.iter().map(|&at| (Key::read(entries.get(at).key), at));
    let mut keyed = memory::collect(keyed);
    sort(&mut keyed, pause);
    memory::collect(keyed.into_iter().map(|(_, at)| at))
}

/// Gives a key to the last range that does not begin after it.
#[derive(Default)]
pub struct Ranges {
    /// The ends of each, and its number.
    ranges: Vec<((Key, Key), usize)>,
    is_sorted: bool,
}

impl Ranges {
    pub fn from_firsts(firsts: impl Iterator<Item = Key>) -> Self {
        Self { ranges: firsts.map(|first| (first, first)).zip(0..).collect(), is_sorted: false }
    }
}

impl Router for Ranges {
    fn set(&mut self, number: usize, region: &Region<&[u8]>) {
        if number < self.ranges.len() {
            self.ranges.retain(|&(_, held)| held != number);
        }
        let new = (range(region), number);
        let at = match self.is_sorted {
            true => self.ranges.partition_point(|&held| held < new),
            false => self.ranges.len(),
        };
        self.ranges.make_room(1).insert(at, new);
    }
}

impl Partition for Ranges {
    fn part_of(&mut self, entry: Entry) -> usize {
        if !std::mem::replace(&mut self.is_sorted, true) {
            self.ranges.sort_unstable();
        }
        let key = Key::read(entry.key);
        self.ranges[self.ranges[1..].partition_point(|&((low, _), _)| low <= key)].1
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    /// The bits sum to 0x1_0000_0000, from which SplitMix64 gives this in Python. If this fails,
    /// existing indexes no longer pass their check.
    #[test]
    fn scattered_keys_never_change() {
        assert_eq!(Key::scattered(&array![[2.0], [-2.0]]), Key { table: 0, code: 0x138 });
    }
}
