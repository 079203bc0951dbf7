//! The stages that compute edit distances, on threads, for rows that the query can see.

use std::iter;
use std::rc::Rc;
use std::sync::Mutex;

use buckets::RowId;
use buckets::scheme::structure::{Judge, Query};
use buckets::scheme::{Answer, Candidate, Demand, Progress, Stage};
use buckets::store::Store;
use labelgraph::{Graph, Pause, stored};
use matching::edit::TooLarge;

use crate::graph::read;
use crate::index::table::Table;
use crate::pg::buffer::Buffers;
use crate::pg::error::OrRaise;
use crate::pg::guard::check_for_interrupts;
use crate::pg::setting::work_mem;
use crate::pg::threads;

/// The rows to screen for each candidate of an approximate search.
const SCREENED_PER_CANDIDATE: u64 = 16;
/// The most rows in a batch, for each thread. A molecule takes some microseconds to screen, and
/// tens to solve.
const MOST_SCREENED: usize = 256;
const MOST_SOLVED: usize = 32;
/// The bytes of about eight molecules, which are done sooner than threads can be woken.
const WORTH_THREADS: usize = 2500;

type Rows<'a> = &'a mut [(Candidate, Answer)];

#[derive(Clone)]
pub struct Graphs {
    pub query: Rc<Query>,
    pub table: Rc<Table>,
    pub admits: fn(&Table, RowId) -> bool,
}

impl Graphs {
    /// `None` if the query cannot see the row, and then `None` for NULL.
    fn read(
        &self,
        store: &Store<Buffers>,
        row: &Candidate,
    ) -> buckets::Result<Option<Option<Graph>>> {
        if !(self.admits)(&self.table, row.row) {
            return Ok(None);
        }
        if self.query.is_empty() {
            return Ok(Some(None));
        }
        // Without a sound copy the value is NULL, or the index damaged. The table will tell.
        let copy = store.read_payload(row.row, row.payload, stored::read)?.and_then(Result::ok);
        // SAFETY: the indexed value is a `labelgraph`.
        let original = || self.table.fetch_again(row.row, |value| Some(unsafe { read(value) }));
        Ok(Some(copy.or_else(original)))
    }

    /// Answers each row by `judge`, about `work_mem` of graphs at a time. Returns how many it judged.
    fn judge(
        &self,
        store: &Store<Buffers>,
        rows: Rows,
        judge: impl Fn(&mut Judge, &Graph, f64, Pause) -> Result<Answer, TooLarge> + Sync,
    ) -> buckets::Result<u64> {
        let (mut batch, mut bytes, mut judged, count) = (Vec::new(), 0, 0, rows.len());
        for (at, (candidate, answer)) in rows.iter_mut().enumerate() {
            match self.read(store, candidate)? {
                None => *answer = Answer::Rejected,
                Some(None) if self.query.wants_nulls() => *answer = Answer::Exact(Vec::new()),
                Some(None) => *answer = Answer::Rejected,
                Some(Some(graph)) => {
                    bytes += graph.bytes();
                    batch.push((graph, answer));
                }
            }
            if at + 1 < count && bytes < work_mem() {
                continue;
            }
            solve_all(&mut batch, bytes, &judge).or_raise();
            (judged, bytes) = (judged + batch.drain(..).len() as u64, 0);
        }
        self.table.work.borrow_mut().assignments += judged;
        Ok(judged)
    }
}

fn solve_all(
    batch: &mut [(Graph, &mut Answer)],
    bytes: usize,
    judge: impl Fn(&mut Judge, &Graph, f64, Pause) -> Result<Answer, TooLarge> + Sync,
) -> Result<(), TooLarge> {
    let one = |memory: &mut Judge, (graph, answer): &mut (Graph, &mut Answer), pause: Pause| {
        pause();
        let Answer::Bound(bound) = **answer else { unreachable!("rows come with bounds") };
        judge(memory, graph, bound, pause).map(|found| **answer = found)
    };
    if batch.len() <= 1 || bytes < WORTH_THREADS || threads::count() == 1 {
        let memory = &mut Judge::default();
        return batch.iter_mut().try_for_each(|row| one(memory, row, &check_for_interrupts));
    }
    // Rows differ widely in their work, so each thread takes one at a time.
    let rows = Mutex::new(batch.iter_mut());
    let next = || rows.lock().expect("nothing panics under the lock").next();
    threads::run_with_pause(|pause| {
        let results = rayon::broadcast(|_| {
            let memory = &mut Judge::default();
            iter::from_fn(next).try_for_each(|row| one(memory, row, pause))
        });
        results.into_iter().collect()
    })
}

/// Raises the bounds from counts to near the distances.
pub struct Screen {
    graphs: Graphs,
    screened: u64,
}

impl Screen {
    pub fn new(graphs: Graphs) -> Self {
        Self { graphs, screened: 0 }
    }
}

impl Stage<Buffers> for Screen {
    fn demand(&self, Progress { taken, .. }: Progress) -> Option<Demand> {
        let most = MOST_SCREENED * threads::count();
        // Rows that the query cannot see use up none of the share.
        let share = SCREENED_PER_CANDIDATE * (taken as u64).max(1) / self.screened.max(1);
        let demand = Demand { rows: (taken / 4).clamp(1, most), ties: most, share };
        (!self.graphs.query.orders.is_empty()).then_some(demand)
    }

    fn run(&mut self, store: &Store<Buffers>, rows: Rows) -> buckets::Result<()> {
        let query = &*self.graphs.query;
        self.screened += self
            .graphs
            .judge(store, rows, |judge, graph, _, pause| Ok(judge.screen(graph, query, pause)))?;
        Ok(())
    }
}

/// The last stage. Where there is an order, a row comes back each time that the search reaches its
/// bound, and is then searched only to that radius.
pub struct Solve(pub Graphs);

impl Stage<Buffers> for Solve {
    fn demand(&self, Progress { taken, .. }: Progress) -> Option<Demand> {
        let ties = (taken / 2).clamp(1, MOST_SOLVED) * threads::count();
        // Without an order every row is wanted sooner or later, but for a LIMIT.
        let rows = if self.0.query.orders.is_empty() {
            taken.clamp(1, MOST_SCREENED * threads::count())
        } else {
            1
        };
        Some(Demand { rows, ties, ..Demand::ONE })
    }

    fn run(&mut self, store: &Store<Buffers>, rows: Rows) -> buckets::Result<()> {
        let query = &*self.0.query;
        let solve = |judge: &mut Judge, graph: &Graph, bound, pause: Pause| {
            judge.solve(graph, query, bound, pause)
        };
        self.0.judge(store, rows, solve).map(drop)
    }
}
