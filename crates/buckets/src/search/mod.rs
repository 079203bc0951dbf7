//! The search: a cascade of lower bounds, from a bucket's region to the exact distance.
//!
//! Whatever has the lowest bound moves one stage on. A row is returned once its exact distance is
//! no larger than every bound still waiting, so rows come in order for as long as they are asked
//! for, and no work is done for rows that are not. An approximate search is the same, but stops
//! waiting for a stage that has used up its [`Budget`].

mod budget;
mod fourier;
mod levels;
mod probe;
mod queue;
mod sorted;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::num::NonZeroU32;

use ndarray::ArrayView2;
use transport::Costs;

use self::budget::{Budget, Work};
use self::fourier::Tables;
use self::levels::Levels;
use self::probe::Probe;
use self::queue::Queue;
use self::sorted::Buckets;
use crate::copies::{self, CopyPlace};
use crate::entries::Candidate;
use crate::hash::Hash;
use crate::{Index, Pages, Result, RowId};

/// Copies prefetched at once.
const COPY_BATCH: usize = 16;
/// The most rows reranked at once.
const RERANK_BATCH: usize = 512;

/// A query and its costs.
#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub query: ArrayView2<'a, f32>,
    pub costs: Costs,
}

/// What to search for.
#[derive(Default)]
pub struct Request<'a> {
    /// Rows come nearest to this first, and NULLs last. Without it they come in any order.
    pub order: Option<Goal<'a>>,
    /// Rows that are surely beyond one of these radii are left out, and so are NULLs.
    pub within: Vec<(Goal<'a>, f64)>,
    /// Relaxes the order: about this many rows are reranked ahead of each one returned. The same
    /// rows come in the end, once each.
    pub candidates: Option<NonZeroU32>,
}

impl<'a> Request<'a> {
    /// Each goal with its radius, after the order's, which has none.
    fn goals(&self) -> impl Iterator<Item = (Goal<'a>, Option<f64>)> {
        let order = self.order.map(|goal| (goal, None));
        let within = self.within.iter().map(|&(goal, radius)| (goal, Some(radius)));
        order.into_iter().chain(within)
    }
}

/// A row with its exact distances: to [`Request::order`] first, then any that break ties.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    pub row: RowId,
    pub distances: Vec<f64>,
}

/// The last stage, which needs the rows themselves.
pub trait Rerank {
    /// The least batch worth asking for: more than 1 if single rows can keep several threads busy.
    fn least_batch(&self) -> usize;

    /// Returns those of `rows` that are visible and within every radius. A NULL has no distances.
    fn rerank(&mut self, rows: &[RowId]) -> Vec<Ranked>;
}

/// The work that a search has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub buckets: u64,
    pub signatures: u64,
    pub copies: u64,
}

/// The block of a row's entry, while its cells are still to be assigned.
type CellsAt = Option<NonZeroU32>;

/// Rows read from buckets, and not yet looked at more closely.
#[derive(Default)]
struct Found {
    graphs: Levels<(Candidate, CellsAt)>,
    nulls: Vec<RowId>,
}

impl Found {
    /// An infinite priority leaves a graph out.
    #[inline(always)]
    fn add(&mut self, priority: f64, candidate: Candidate, cells: CellsAt) {
        if candidate.copy == CopyPlace::NULL {
            self.nulls.push(candidate.row);
        } else if priority.is_finite() {
            self.graphs.push(priority, (candidate, cells));
        }
    }
}

/// The first stage, which depends on the hash.
enum Source {
    Sorted(Buckets),
    Fourier(Tables),
}

impl Source {
    /// `probes` must be those of `request`, so that its queries have been checked.
    fn new<P: Pages>(index: &Index<P>, request: &Request, probes: &[Probe]) -> Result<Self> {
        match &index.hash {
            Hash::Sorted(layout) => {
                let goals =
                    request.goals().zip(probes).map(|((goal, _), probe)| (goal, probe.limit));
                Buckets::new(index, layout, goals).map(Self::Sorted)
            }
            Hash::Fourier(fourier) => {
                let relaxed = request.candidates.and(request.order);
                let codes = relaxed.map(|goal| fourier.query_codes(goal.query));
                Tables::new(index, codes).map(Self::Fourier)
            }
        }
    }

    fn floor(&self) -> f64 {
        match self {
            Self::Sorted(buckets) => buckets.floor(),
            Self::Fourier(tables) => tables.floor(),
        }
    }
}

/// A search in progress. It holds no page between calls.
pub struct Search {
    probes: Vec<Probe>,
    /// What a priority of 1 is as a distance.
    unit: f64,
    wants_nulls: bool,
    budget: Budget,

    source: Source,
    found: Found,
    awaiting_rerank: Queue<(CellsAt, RowId)>,
    /// By the bits of their distances.
    ranked: BinaryHeap<Reverse<(Vec<u64>, RowId)>>,
    /// The rows that have been reranked, which a replaced bucket may offer again.
    seen: HashSet<RowId, foldhash::fast::RandomState>,

    counters: Counters,
    batch: Vec<(Candidate, CellsAt)>,
    /// How much of a copy to prefetch, judging by the last.
    copy_bytes: usize,
}

impl Search {
    /// Starts a search for the rows that the index has now. It may also find later ones.
    pub fn new<P: Pages>(index: &Index<P>, request: &Request) -> Result<Self> {
        let probes = Probe::all(index, request)?;
        let budget = Budget::new(request.order.and(request.candidates));
        Ok(Self {
            source: Source::new(index, request, &probes)?,
            probes,
            unit: request.order.map_or(1.0, |goal| goal.costs.unit()),
            wants_nulls: request.within.is_empty(),
            budget,
            found: Found::default(),
            awaiting_rerank: Queue::default(),
            ranked: BinaryHeap::new(),
            seen: HashSet::default(),
            counters: Counters::default(),
            batch: Vec::new(),
            copy_bytes: 0,
        })
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// The next row. It has passed through `rows`.
    pub fn next<P: Pages>(
        &mut self,
        index: &Index<P>,
        rows: &mut impl Rerank,
    ) -> Result<Option<Ranked>> {
        loop {
            index.pages.pause();
            let floors =
                [self.source.floor(), self.found.graphs.floor(), self.awaiting_rerank.floor()];
            let done = Work {
                signatures: self.counters.signatures,
                copies: self.counters.copies,
                reranks: self.seen.len() as u64,
            };
            let [bucket, copy, rerank] = match &self.source {
                Source::Sorted(_) => self.budget.within(done, floors),
                // Only admission is rationed: the nearest of the rows admitted comes next.
                Source::Fourier(tables) if tables.admitted() < self.budget.allowed() => floors,
                Source::Fourier(_) => [f64::INFINITY, floors[1], floors[2]],
            };
            let waiting = bucket.min(copy).min(rerank);
            if let Some(row) = self.take_settled(waiting * self.unit) {
                self.budget.raise();
                return Ok(Some(row));
            }

            // Among equal bounds the later stage goes first, so that ties need not all be read.
            if waiting.is_finite() {
                // Rows that take a thread each are gathered until there is one for every thread.
                let gather = copy.is_finite() && self.awaiting_rerank.len() < rows.least_batch();
                if rerank == waiting && !gather {
                    self.rerank(index, rows)?;
                } else if copy == waiting || rerank == waiting {
                    self.read_copies(index, copy)?;
                } else {
                    self.read_source(index)?;
                }
            } else if floors.iter().any(|floor| floor.is_finite()) {
                // Every candidate that the budget allowed was dead or beyond a radius.
                self.budget.raise();
            } else if let Some(row) = self.found.nulls.pop().filter(|_| self.wants_nulls) {
                self.awaiting_rerank.push(0.0, (None, row));
            } else {
                return Ok(None);
            }
        }
    }

    /// The nearest ranked row, unless one at the distance `waiting` might come before it.
    fn take_settled(&mut self, waiting: f64) -> Option<Ranked> {
        let settled = match self.ranked.peek()?.0.0[..] {
            [] => true,
            [only] => f64::from_bits(only) <= waiting,
            [first, ..] => f64::from_bits(first) < waiting,
        };
        let Reverse((bits, row)) = settled.then(|| self.ranked.pop())??;
        Some(Ranked { row, distances: bits.into_iter().map(f64::from_bits).collect() })
    }

    fn read_source<P: Pages>(&mut self, index: &Index<P>) -> Result<()> {
        let (found, counters) = (&mut self.found, &mut self.counters);
        match &mut self.source {
            Source::Sorted(buckets) => {
                buckets.read_next(index, self.budget.choice(), found, counters)
            }
            Source::Fourier(tables) => {
                tables.advance(index, self.budget.allowed(), found, counters)
            }
        }
    }

    fn read_copies<P: Pages>(&mut self, index: &Index<P>, priority: f64) -> Result<()> {
        let useful = self.probes.iter().any(Probe::reads_copies);
        self.batch.clear();
        for _ in 0..COPY_BATCH {
            let same_level = self.found.graphs.floor() == priority;
            let Some((candidate, cells)) = same_level.then(|| self.found.graphs.pop()).flatten()
            else {
                break;
            };
            if useful && candidate.copy.exists() {
                let start = usize::from(candidate.copy.offset);
                index.pages.prefetch(candidate.copy.block, start..start + self.copy_bytes);
                self.batch.push((candidate, cells));
            } else {
                self.awaiting_rerank.push(priority, (cells, candidate.row));
            }
        }

        self.counters.copies += self.batch.len() as u64;
        for &(Candidate { row, copy: place }, cells) in &self.batch {
            let (page, mut priority) = (index.pages.read(place.block)?, priority);
            if let Some(copy) = copies::find(&page, place.offset.into(), row, index.width) {
                self.copy_bytes = copy.codes.len().min(512) + 64;
                for probe in &mut self.probes {
                    priority = probe.raise_by_copy(priority, copy);
                }
            }
            self.awaiting_rerank.push(priority, (cells, row));
        }
        Ok(())
    }

    fn rerank<P: Pages>(&mut self, index: &Index<P>, rows: &mut impl Rerank) -> Result<()> {
        // Batches grow with the search, so that threads pay off and at most an eighth is wasted.
        let size = (self.seen.len() / 8).min(RERANK_BATCH).max(rows.least_batch());
        // Rows that other threads or a GPU will solve are not worth assigning here first.
        let (mut batch, is_serial) = (Vec::new(), rows.least_batch() == 1);
        while batch.len() < size
            && let Some((priority, (cells, row))) = self.awaiting_rerank.pop()
        {
            if let (Some(block), Source::Sorted(buckets)) = (cells, &mut self.source)
                && is_serial
                && buckets.assignments_pay()
            {
                index.pages.pause();
                let priority = buckets.raise_by_assignment(index, priority, row, block.get())?;
                self.awaiting_rerank.push(priority, (None, row));
                if batch.is_empty() {
                    return Ok(());
                }
            } else if self.seen.insert(row) {
                batch.push(row);
            }
        }
        batch.sort_unstable();
        for Ranked { row, distances } in rows.rerank(&batch) {
            self.ranked.push(Reverse((distances.into_iter().map(f64::to_bits).collect(), row)));
        }
        Ok(())
    }
}
