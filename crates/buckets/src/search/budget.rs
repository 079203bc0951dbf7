//! How much work an approximate search may do before it returns a row.

use std::num::NonZeroU32;

/// For each candidate, the copies and the signatures from which it is chosen.
const COPIES: u64 = 16;
const SIGNATURES: u64 = 512;
/// Few searches read all the copies that they may, and queueing a row has its price.
const QUEUED: u64 = 3;

#[derive(Clone, Copy)]
pub(super) struct Work {
    pub signatures: u64,
    pub copies: u64,
    pub reranks: u64,
}

/// The candidates allowed so far: those asked for, and one for each row returned. None is exact.
pub(super) struct Budget(Option<u64>);

impl Budget {
    pub fn new(candidates: Option<NonZeroU32>) -> Self {
        Self(candidates.map(|candidates| candidates.get().into()))
    }

    pub fn raise(&mut self) {
        self.0 = self.0.map(|allowed| allowed + 1);
    }

    pub fn allowed(&self) -> u64 {
        self.0.unwrap_or(u64::MAX)
    }

    /// The rows that an approximate search should have queued to choose from; 0 if it is exact.
    pub fn choice(&self) -> u64 {
        QUEUED * self.0.unwrap_or(0)
    }

    /// The stages' lowest bounds, with infinity for each that has had its share.
    pub fn within(&self, done: Work, floors: [f64; 3]) -> [f64; 3] {
        let Some(allowed) = self.0 else { return floors };
        let used = [done.signatures / SIGNATURES, done.copies / COPIES, done.reranks];
        std::array::from_fn(
            |stage| {
                if used[stage] < allowed { floors[stage] } else { f64::INFINITY }
            },
        )
    }
}
