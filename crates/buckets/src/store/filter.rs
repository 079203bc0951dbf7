//! Filter columns: what an entry keeps of them, and the conditions that a search puts on them.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable};

use super::entries::Entry;
use crate::page::Place;

/// The most filter columns of an index.
pub const MAX_COLUMNS: usize = 31;

/// A number that stands for a column's value. Equal values have equal ranks, and where the type has
/// an order, a greater value never has a lesser rank. It is stored unaligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Rank([u8; 8]);

impl Rank {
    /// No value has this rank.
    pub const NULL: u64 = 0;

    pub fn new(rank: u64) -> Self {
        Self(rank.to_ne_bytes())
    }

    #[inline(always)]
    fn get(self) -> u64 {
        u64::from_ne_bytes(self.0)
    }
}

/// The ranks that a condition allows.
#[derive(Clone, Debug)]
pub enum Ranks {
    Between(RangeInclusive<u64>),
    /// In rising order.
    Among(Vec<u64>),
}

/// Conditions that an entry must meet, all of them, for a search to consider it.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Each with its column, from 0. The index must have that column.
    pub conditions: Vec<(usize, Ranks)>,
    /// Whether to leave out the rows whose indexed value is NULL, and the others.
    pub omits_nulls: bool,
    pub omits_values: bool,
}

impl Filter {
    pub const NONE: &Self =
        &Self { conditions: Vec::new(), omits_nulls: false, omits_values: false };

    pub(super) fn admits_all(&self) -> bool {
        self.conditions.is_empty() && !self.omits_nulls && !self.omits_values
    }

    #[inline(always)]
    pub(super) fn admits(&self, Entry { header, ranks, .. }: &Entry) -> bool {
        let is_null = header.payload == Place::NULL;
        !(if is_null { self.omits_nulls } else { self.omits_values })
            && self.conditions.iter().all(|(column, allowed)| match allowed {
                Ranks::Between(range) => range.contains(&ranks[*column].get()),
                Ranks::Among(list) => list.binary_search(&ranks[*column].get()).is_ok(),
            })
    }
}
