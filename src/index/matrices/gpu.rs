//! The stage that bounds rows on the GPU, to within its rounding.

use std::cell::Cell;
use std::rc::Rc;

use buckets::scheme::{Answer, Candidate, Demand, Progress, Stage};
use buckets::store::Store;
use offload::Assignments;
use transport::Costs;

use super::batch::Graphs;
use crate::pg::buffer::Buffers;
use crate::worker;

/// About 2 ms of one core, in the unit of [`transport::work`].
const WORTH_GPU: usize = 20_000_000;
/// One warp is slower than a core, so a few pairs never gain, however large.
const LEAST_BATCH: usize = 32;
const MOST_BATCH: usize = 8192;

pub struct Gpu {
    graphs: Rc<Graphs>,
    is_usable: bool,
    /// The graphs fetched when it last decided whether it wants rows, and what it decided.
    decision: Cell<Option<(usize, Option<Demand>)>>,
}

impl Gpu {
    pub fn new(graphs: Rc<Graphs>) -> Self {
        let is_usable =
            graphs.query_nodes > 0 && Assignments::fits((graphs.query_nodes, graphs.width));
        Self { graphs, is_usable, decision: Cell::new(None) }
    }
}

impl Stage<Buffers> for Gpu {
    /// A row that is returned is solved on the CPU anyway. So the GPU comes in once a search has
    /// shown that it rejects most of many candidates, and gets batches in proportion.
    fn demand(&self, progress: Progress) -> Option<Demand> {
        let Graphs { query_nodes, width, .. } = *self.graphs;
        let (fetched, nodes) = self.is_usable.then(|| self.graphs.fetched.get())?;
        if self.decision.get().is_none_or(|(then, _)| then != fetched) {
            let rows = (fetched.saturating_sub(2 * progress.returned) / 2).min(MOST_BATCH);
            let usual_nodes = nodes / fetched.max(1);
            // Halved, so that a batch with dead or small rows in it is still worth sending.
            let work = rows / 2 * transport::work(usual_nodes, query_nodes, width);
            let is_large = rows / 2 >= LEAST_BATCH
                && work >= WORTH_GPU
                && usual_nodes <= Assignments::MAX_NODES;
            let demand = Demand { rows: rows.max(LEAST_BATCH), share: 1, ..Demand::ONE };
            self.decision.set(Some((fetched, worker::takes(is_large).then_some(demand))));
        }
        self.decision.get()?.1
    }

    fn run(&mut self, _: &Store<Buffers>, rows: &mut [(Candidate, Answer)]) -> buckets::Result<()> {
        self.graphs.fetch(rows, Assignments::MAX_NODES, |batch, rows| {
            let counts = Vec::from_iter(batch.graphs.iter().map(|(_, nodes)| nodes.len()));
            let Graphs { query_nodes, width, .. } = *self.graphs;
            let work = transport::work(counts.iter().sum(), query_nodes, width);
            if !worker::takes(counts.len() >= LEAST_BATCH && work >= WORTH_GPU) {
                return;
            }
            for (goal, role) in self.graphs.query.goals() {
                let job =
                    || Assignments::job(goal.query.view(), goal.costs, &batch.values, &counts);
                let Some((outputs, device)) = self.is_usable.then(|| worker::run(&job())).flatten()
                else {
                    self.is_usable = false;
                    return;
                };
                let mut work = self.graphs.table.work.borrow_mut();
                (work.device_assignments, work.device) =
                    (work.device_assignments + counts.len() as u64, Some(device));
                self.graphs.has_used_gpu.set(true);
                for ((at, _), output) in batch.graphs.iter().zip(outputs) {
                    if let Answer::Bound(bound) = &mut rows[*at].1 {
                        // Bounds are in units, as they are for costs whose unit is 1.
                        *bound = role.raise(*bound, Assignments::lower_bound(output, Costs::EDIT));
                    }
                }
            }
        });
        Ok(())
    }
}
