//! Turning a scan's conditions into a filter on entries.

use buckets::store::{Filter, Rank, Ranks};
use memory::MakeRoom;
use pgrx::pg_sys::ScanKeyData;

use super::rank::{Ranked, Scalar};
use crate::pg::array::elements;
use crate::pg::scan_key::{
    self, AT_LEAST, AT_MOST, EQUAL, GREATER, LESS, argument, is_array, is_null_test,
};
use crate::pg::toast::Detoasted;

/// A scan's conditions, divided by who tests them.
#[derive(Default)]
pub struct Keys {
    pub filter: Filter,
    /// Those for the graph's operator class.
    pub of_graph: Vec<ScanKeyData>,
    /// Whether a row that passes both may yet fail a condition.
    pub needs_recheck: bool,
}

impl Keys {
    /// Returns `None` if no row can satisfy them. A key on the graph is left to the executor
    /// unless it `is_usable`.
    ///
    /// # Safety
    ///
    /// The keys must be the executor's, for one of our indexes.
    pub unsafe fn divide(
        conditions: &[ScanKeyData],
        is_usable: impl Fn(&ScanKeyData) -> bool,
    ) -> Option<Self> {
        let mut keys = Self::default();
        for key in conditions {
            let wants_null = scan_key::wants_null(key);
            let ranks = match (key.sk_attno, is_null_test(key)) {
                (1, true) => {
                    keys.filter.omits_values |= wants_null;
                    keys.filter.omits_nulls |= !wants_null;
                    continue;
                }
                (_, true) if wants_null => Ranks::Between(Rank::NULL..=Rank::NULL),
                (_, true) => Ranks::Between(Rank::NULL + 1..=u64::MAX),
                _ if argument(key).is_none() => return None,
                // No plan brings an array of graphs here: a bitmap scan searches for each in turn.
                (1, false) if is_array(key) || !is_usable(key) => {
                    keys.needs_recheck = true;
                    continue;
                }
                (1, false) => {
                    keys.of_graph.push(*key);
                    continue;
                }
                // SAFETY: the caller makes the same promise.
                (_, false) => unsafe { keys.compare(key) }?,
            };
            keys.filter.conditions.push((key.sk_attno as usize - 2, ranks));
        }
        Some(keys)
    }

    /// The ranks that compare as `key` asks with its argument, or with any element of that.
    ///
    /// # Safety
    ///
    /// The key must be the executor's, on a filter column, and not NULL.
    unsafe fn compare(&mut self, key: &ScanKeyData) -> Option<Ranks> {
        let scalar = Scalar::of(key.sk_subtype).expect("an operator of a filter column");
        let mut ranks = Vec::new();
        let mut add = |value| {
            // SAFETY: the value is of the operator's right type.
            let Ranked { rank, is_alone } = unsafe { scalar.rank(value, key.sk_collation) };
            self.needs_recheck |= !is_alone;
            ranks.make_room(1).extend(match key.sk_strategy {
                LESS if is_alone => Some(rank - 1),
                GREATER if is_alone => rank.checked_add(1),
                _ => Some(rank),
            });
        };
        if is_array(key) {
            // SAFETY: the flag says that the argument is an array.
            unsafe { elements(&Detoasted::new(key.sk_argument)).flatten().for_each(add) };
        } else {
            add(key.sk_argument);
        }
        ranks.sort_unstable();
        let (&least, &greatest) = ranks.first().zip(ranks.last())?;
        Some(match key.sk_strategy {
            LESS | AT_MOST => Ranks::Between(Rank::NULL + 1..=greatest),
            AT_LEAST | GREATER => Ranks::Between(least..=u64::MAX),
            EQUAL if least == greatest => Ranks::Between(least..=least),
            EQUAL => Ranks::Among(ranks),
            strategy => panic!("unrecognized strategy number: {strategy}"),
        })
    }
}
