//! The stage that tests containment.

use std::rc::Rc;

use labelgraph::{Graph, stored};

use super::query::{Judge, Query};
use crate::error::Result;
use crate::page::Pages;
use crate::scheme::stage::{Answer, Candidate, Demand, Progress, Stage};
use crate::store::Store;

/// The first batch is small, for the sake of a LIMIT. Later ones are large, since a batch is read in
/// the order of the table, which is much that of the payloads.
const BATCH: std::ops::RangeInclusive<usize> = 32..=4096;
/// How many rows ahead of the one in hand a payload is prefetched, and how much of it.
const AHEAD: usize = 4;
const USUAL_BYTES: usize = 128;

/// Tests the index's own copies of the graphs.
pub struct Verify {
    query: Rc<Query>,
    graph: Graph,
    judge: Judge,
}

impl Verify {
    pub fn new(query: Rc<Query>) -> Self {
        Self { query, graph: Graph::default(), judge: Judge::default() }
    }
}

impl<P: Pages> Stage<P> for Verify {
    fn demand(&self, progress: Progress) -> Option<Demand> {
        let rows = progress.taken.clamp(*BATCH.start(), *BATCH.end());
        (!self.query.conditions.is_empty()).then_some(Demand { rows, ..Demand::ONE })
    }

    fn run(&mut self, store: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        let (Self { query, graph, judge }, pause) = (self, &|| store.pages.pause());
        for at in 0..rows.len() {
            if let Some((ahead, _)) = rows.get(at + AHEAD) {
                store.prefetch_payload(ahead.payload, USUAL_BYTES);
            }
            pause();
            let (Candidate { row, payload, .. }, answer) = &mut rows[at];
            // Without a sound copy the row is dead, or the index damaged. Its table will tell.
            if store.read_payload(*row, *payload, |bytes| stored::read_into(graph, bytes))?
                == Some(Ok(()))
            {
                match judge.satisfies(graph, query, pause) {
                    false => *answer = Answer::Rejected,
                    true if !query.has_distances() => *answer = Answer::Exact(Vec::new()),
                    true => {}
                }
            }
        }
        Ok(())
    }
}
