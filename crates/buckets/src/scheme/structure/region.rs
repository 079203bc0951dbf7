//! What is known of a graph from its entry, or of all the graphs of a bucket from its region.
//!
//! A key is a signature, counts and two spare bytes. A region's body is the union of its signatures,
//! the spread of its counts, and its centre.

use bytemuck::{bytes_of, pod_read_unaligned};
use labelgraph::Graph;
use matching::edit::{Counts, Spread};
use matching::{Features, Signature};

use crate::store::{Entry, Region};

const COUNTS: usize = size_of::<Signature>();
const CENTRE: usize = COUNTS + size_of::<Spread>();
pub const KEY_BYTES: usize = COUNTS + size_of::<Counts>() + 2;
pub const REGION_BYTES: usize = CENTRE + size_of::<Signature>();

#[derive(Clone, Copy, PartialEq)]
pub struct Summary {
    pub bits: Signature,
    pub spread: Spread,
}

pub fn key(graph: &Graph, features: &mut Features) -> Vec<u8> {
    [bytes_of(&Signature::of(graph, features, drop)), bytes_of(&Counts::of(graph)), &[0; 2]]
        .concat()
}

#[inline(always)]
pub fn signature(entry: Entry) -> Signature {
    pod_read_unaligned(&entry.key[..COUNTS])
}

pub fn centre(region: &Region<impl AsRef<[u8]>>) -> Signature {
    pod_read_unaligned(&region.body.as_ref()[CENTRE..])
}

/// A cover has no use for a centre.
pub fn cover(_: usize, regions: &[Region<&[u8]>]) -> Region {
    let mut summary = Summary::NOTHING;
    regions.iter().for_each(|region| _ = summary.widen(&Summary::of_region(region)));
    summary.to_region(&Signature::EMPTY)
}

impl Summary {
    pub const NOTHING: Self = Self { bits: Signature::EMPTY, spread: Spread::NOTHING };

    #[inline(always)]
    pub fn of_key(key: &[u8]) -> Self {
        let (bits, counts) = key[..KEY_BYTES - 2].split_at(COUNTS);
        Self { bits: pod_read_unaligned(bits), spread: Spread::of(pod_read_unaligned(counts)) }
    }

    #[inline(always)]
    pub fn of_region(region: &Region<impl AsRef<[u8]>>) -> Self {
        let (bits, spread) = region.body.as_ref()[..CENTRE].split_at(COUNTS);
        Self { bits: pod_read_unaligned(bits), spread: pod_read_unaligned(spread) }
    }

    pub fn to_region(self, centre: &Signature) -> Region {
        let body = [bytes_of(&self.bits), bytes_of(&self.spread), bytes_of(centre)].concat();
        Region { body, ..Region::default() }
    }

    /// Takes in other graphs, and returns whether that has changed anything.
    pub fn widen(&mut self, other: &Self) -> bool {
        let (bits, spread) = (self.bits.union(&other.bits), self.spread.union(&other.spread));
        std::mem::replace(self, Self { bits, spread }) != *self
    }
}
