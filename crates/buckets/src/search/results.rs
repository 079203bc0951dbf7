//! The rows whose distances are known, and that wait for their turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use memory::MakeRoom;

use crate::row::RowId;

/// A row with its exact distances: the one that orders it, then any that break ties.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    pub row: RowId,
    pub distances: Vec<f64>,
}

/// The bits of the first of a row's distances, if it has any, and of the rest. They sort as the
/// distances do. Most rows have one, which then takes no allocation of its own.
type Bits = Option<(u64, Box<[u64]>)>;

#[derive(Default)]
pub struct Results(BinaryHeap<Reverse<(Bits, RowId)>>);

impl Results {
    pub fn add(&mut self, row: RowId, distances: &[f64]) {
        let mut bits = distances.iter().copied().map(f64::to_bits);
        self.0.make_room(1).push(Reverse((bits.next().map(|first| (first, bits.collect())), row)));
    }

    /// The nearest row, unless one at the distance `waiting` might come before it.
    pub fn take(&mut self, waiting: f64) -> Option<Ranked> {
        let is_settled = match &self.0.peek()?.0.0 {
            None => true,
            Some((only, rest)) if rest.is_empty() => f64::from_bits(*only) <= waiting,
            Some((first, _)) => f64::from_bits(*first) < waiting,
        };
        let Reverse((bits, row)) = is_settled.then(|| self.0.pop())??;
        let bits = bits.into_iter().flat_map(|(first, rest)| iter::once(first).chain(rest));
        Some(Ranked { row, distances: bits.map(f64::from_bits).collect() })
    }
}
