//! Screening a scan's candidates on the GPU.
//!
//! The search is given a lower bound as a screened row's distance. Whatever it returns is then a
//! floor for every row still to come. A screened row that it returns is solved by the operator's
//! function, and held here until the floor has reached it.

use std::collections::{BTreeMap, HashSet};

use buckets::{Goal, Ranked, RowId};
use offload::Assignments;
use pgrx::PgSqlErrorCode::ERRCODE_INTERNAL_ERROR;

use super::counters::Reranked;
use crate::pg::error::Error;
use crate::worker;

/// About 2 ms of one core, in the unit of `rerank::work`.
const WORTH_GPU: usize = 20_000_000;
/// One warp is slower than a core, so a few pairs never gain, however large.
const LEAST_BATCH: usize = 32;
const MOST_BATCH: usize = 8192;
/// A distance is less than this many times its bound, unless its values are extreme.
const TIE: f64 = 1.0001;

/// What one search remembers of the GPU.
#[derive(Default)]
pub struct Screen {
    /// The rows fetched so far, the work of those that the kernel takes, and the rows returned.
    fetched: usize,
    work: usize,
    pub returned: usize,
    has_failed: bool,

    /// The rows for which the search has only a bound.
    bounded: HashSet<RowId>,
    held: BTreeMap<(Key, RowId), Ranked>,
    floor: Key,
}

/// The bits of a row's distances, which sort as they do. A bound alone sorts before its ties.
type Key = Vec<u64>;

fn key(row: &Ranked) -> Key {
    match &row.distances[..] {
        [] => vec![u64::MAX],
        distances => distances.iter().copied().map(f64::to_bits).collect(),
    }
}

impl Screen {
    /// Notes a row that was fetched, with its work if the kernel takes it.
    pub fn count(&mut self, work: Option<usize>) {
        self.fetched += 1;
        self.work += work.unwrap_or(0);
    }

    /// How many rows to gather for the GPU next, if any.
    ///
    /// A row that is returned is solved on the CPU anyway. So the GPU comes in once a search has
    /// shown that it rejects most of many candidates, and gets batches in proportion.
    pub fn batch(&self, query_shape: (usize, usize)) -> Option<usize> {
        let rows = (self.fetched.saturating_sub(2 * self.returned) / 2).min(MOST_BATCH);
        // Halved, so that a batch with dead or small rows in it is still worth sending.
        let work = rows * (self.work / self.fetched.max(1)) / 2;
        (Assignments::fits(query_shape) && self.takes(rows / 2, work))
            .then(|| rows.max(LEAST_BATCH))
    }

    /// Whether a batch of this size and work goes to the GPU.
    pub fn takes(&self, rows: usize, work: usize) -> bool {
        !self.has_failed && worker::takes(rows >= LEAST_BATCH && work >= WORTH_GPU)
    }

    /// A lower bound on the distance to each graph, unless the GPU fails. All must fit its kernel.
    pub fn bounds(
        &mut self,
        goal: Goal,
        values: &[f32],
        node_counts: &[usize],
        work: &mut Reranked,
    ) -> Option<Vec<f64>> {
        if self.has_failed {
            return None;
        }
        let done = worker::run(&Assignments::job(goal.query, goal.costs, values, node_counts));
        self.has_failed = done.is_none();
        let (outputs, device) = done?;
        work.device_assignments += outputs.len() as u64;
        work.device = Some(device);
        Some(outputs.into_iter().map(|o| Assignments::lower_bound(o, goal.costs)).collect())
    }

    /// What to tell the search of a row that has only a bound.
    pub fn defer(&mut self, row: RowId, bound: f64) -> Ranked {
        self.bounded.insert(row);
        Ranked { row, distances: vec![bound] }
    }

    /// Whether rows from the search can be passed on as they come.
    pub fn is_idle(&self) -> bool {
        self.bounded.is_empty() && self.held.is_empty()
    }

    /// Notes a row from the search. It is held, unless it has only a bound and must be solved.
    pub fn reach(&mut self, found: Ranked) -> Option<(RowId, f64)> {
        self.floor = key(&found);
        if self.bounded.remove(&found.row) {
            return Some((found.row, found.distances[0]));
        }
        self.hold(found);
        None
    }

    /// Whether the nearest row held waits only for the margin between a bound and its distance.
    pub fn is_among_ties(&self) -> bool {
        self.held.first_key_value().is_some_and(|((nearest, _), _)| {
            *nearest > self.floor
                && f64::from_bits(nearest[0]) <= TIE * f64::from_bits(self.floor[0])
        })
    }

    /// Holds a row that had this bound, and now has its exact distances.
    pub fn confirm(&mut self, row: Ranked, bound: f64) {
        if let Some(&distance) = row.distances.first()
            && bound > distance
        {
            let message = format!("the GPU gave a bound of {bound} for a distance of {distance}");
            Error::new(ERRCODE_INTERNAL_ERROR, message).hint("Set graphhash.gpu = off.").raise();
        }
        self.hold(row);
    }

    fn hold(&mut self, row: Ranked) {
        self.held.insert((key(&row), row.row), row);
    }

    /// The nearest row held, unless a row still to come might be nearer.
    pub fn release(&mut self, search_is_over: bool) -> Option<Ranked> {
        let nearest = self.held.first_entry()?;
        (search_is_over || nearest.key().0 <= self.floor).then(|| nearest.remove())
    }
}
