//! The stage that tests rows against the query's filter before their dearer bounds.
//!
//! Fetching a row costs less than those bounds do, but most rows never get as far as a fetch. So
//! this takes rows only once the filter has shown that it turns most of them away.

use std::rc::Rc;

use buckets::scheme::{Answer, Candidate, Demand, Progress, Stage};
use buckets::store::Store;

use super::table::Table;
use crate::pg::buffer::Buffers;

/// The filter must have rejected so many rows, and so many for each that it has passed.
const LEAST_REJECTED: u64 = 16;
const REJECTED_PER_PASSED: u64 = 3;
/// A batch is fetched in the table's order.
const MOST_ROWS: usize = 4096;

pub struct Prefilter(pub Rc<Table>);

impl Stage<Buffers> for Prefilter {
    fn demand(&self, progress: Progress) -> Option<Demand> {
        let (passed, rejected) = self.0.verdicts_so_far();
        let rows = (progress.taken / 4).clamp(16, MOST_ROWS);
        (rejected >= LEAST_REJECTED.max(REJECTED_PER_PASSED * passed))
            .then_some(Demand { rows, ..Demand::ONE })
    }

    fn run(&mut self, _: &Store<Buffers>, rows: &mut [(Candidate, Answer)]) -> buckets::Result<()> {
        for (candidate, answer) in rows {
            if !self.0.sees(candidate.row) {
                *answer = Answer::Rejected;
            }
        }
        Ok(())
    }
}
