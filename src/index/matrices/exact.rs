//! The last stage: the operators' own computations, on rows from the table.

use std::ops::Range;
use std::rc::Rc;

use buckets::scheme::matrix::{Goal, Query};
use buckets::scheme::{Answer, Candidate, Demand, Progress, Stage};
use buckets::store::Store;
use ndarray::ArrayView2;
use pgrx::PgSqlErrorCode::ERRCODE_INTERNAL_ERROR;
use rayon::prelude::*;
use transport::{Poll, Workspace, work};

use super::batch::{Batch, Graphs};
use crate::distance::{poll, with_workspace};
use crate::pg::buffer::Buffers;
use crate::pg::error::{Error, OrRaise};
use crate::pg::setting::work_mem;
use crate::pg::threads;

/// About 200 µs of [`work`]. Less is done sooner than threads can be woken for it.
const WORTH_THREADS: usize = 2_000_000;
const MOST_ROWS: usize = 512;

pub struct Exact(pub Rc<Graphs>);

impl Stage<Buffers> for Exact {
    fn demand(&self, progress: Progress) -> Option<Demand> {
        let Graphs { query_nodes: nodes, width, .. } = *self.0;
        // Rows that take a thread each are gathered until there is one for every thread. Batches
        // also grow with the search, so that threads pay off and at most an eighth is wasted.
        let least =
            if work(nodes, nodes, width) >= WORTH_THREADS / 2 { threads::count() } else { 1 };
        let rows = (progress.taken / 8).min(MOST_ROWS).max(least);
        Some(Demand { rows, share: 1, ..Demand::ONE })
    }

    fn run(&mut self, _: &Store<Buffers>, rows: &mut [(Candidate, Answer)]) -> buckets::Result<()> {
        self.0.fetch(rows, usize::MAX, |batch, rows| {
            for ((at, _), (answer, solved)) in batch.graphs.iter().zip(self.solve(batch)) {
                self.0.table.work.borrow_mut().assignments += solved;
                self.check_bound(&rows[*at].1, &answer);
                rows[*at].1 = answer;
            }
        });
        Ok(())
    }
}

impl Exact {
    fn solve(&self, batch: &Batch) -> Vec<(Answer, u64)> {
        let (query, Graphs { query_nodes, width, .. }) = (&*self.0.query, &*self.0);
        let solve = |workspace: &mut Workspace, nodes: &Range<usize>, poll: Poll| {
            if poll() {
                return Err(transport::Error::Cancelled);
            }
            let graph =
                ArrayView2::from_shape((nodes.len(), *width), &batch.values[nodes.start * width..]);
            verify(query, graph.expect("the width was checked"), workspace, poll)
        };
        // Each thread would hold a cost matrix, so very large pairs are solved one at a time.
        let most_nodes = batch.graphs.iter().map(|(_, nodes)| nodes.len()).max().unwrap_or(0);
        let alone = most_nodes * query_nodes * size_of::<f64>() > work_mem()
            || work(batch.values.len() / width, *query_nodes, *width) < WORTH_THREADS
            || batch.graphs.len() == 1
            || threads::count() == 1;
        let results: Result<_, transport::Error> = if alone {
            with_workspace(|space| {
                batch.graphs.iter().map(|(_, n)| solve(space, n, &poll)).collect()
            })
        } else {
            let graphs = batch.graphs.par_iter();
            threads::run(|stop| {
                graphs.map_init(Workspace::default, |space, (_, n)| solve(space, n, stop)).collect()
            })
        };
        results.or_raise()
    }

    /// A card that goes wrong after its self-test must not give a wrong order in silence.
    fn check_bound(&self, before: &Answer, after: &Answer) {
        if let (Answer::Bound(bound), Answer::Exact(distances)) = (before, after)
            && let (Some(goal), Some(&distance)) = (self.0.query.orders.first(), distances.first())
            && let bound = (bound * goal.costs.unit()).min(f64::MAX)
            && bound > distance
            && self.0.has_used_gpu.get()
        {
            let message = format!("the GPU gave a bound of {bound} for a distance of {distance}");
            Error::new(ERRCODE_INTERNAL_ERROR, message).hint("Set graphhash.gpu = off.").raise();
        }
    }
}

/// The answer for one graph, and how many assignments it took.
///
/// A distance that overflows sorts last. The row may yet fail a filter or a row security policy; if
/// it passes, the operator raises the error when the executor evaluates the order.
fn verify(
    query: &Query,
    graph: ArrayView2<f32>,
    workspace: &mut Workspace,
    poll: Poll,
) -> Result<(Answer, u64), transport::Error> {
    for (solved, (goal, radius)) in (1..).zip(&query.balls) {
        if !workspace.is_within(graph, goal.query.view(), goal.costs, *radius, poll)? {
            return Ok((Answer::Rejected, solved));
        }
    }
    let distance =
        |goal: &Goal| match workspace.distance(graph, goal.query.view(), goal.costs, poll) {
            Err(transport::Error::Overflow) => Ok(f64::MAX),
            result => result,
        };
    let distances = query.orders.iter().map(distance).collect::<Result<_, _>>()?;
    Ok((Answer::Exact(distances), (query.balls.len() + query.orders.len()) as u64))
}
