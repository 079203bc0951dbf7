//! The search: a cascade of lower bounds, from a bucket's box to the exact distance.
//!
//! Whatever has the lowest bound moves one stage on. A row is returned once its exact distance is
//! no larger than every bound still waiting, so rows come in order for as long as they are asked
//! for, and no work is done for rows that are not.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use ndarray::ArrayView2;
use transport::{Costs, Isa, check_pair, copy, signature};

use crate::copies::{self, CopyPlace};
use crate::directory::{Bucket, Tour};
use crate::entries::Candidate;
use crate::levels::Levels;
use crate::{Index, Pages, Result, RowId};

/// Copies read at once.
const COPY_BATCH: usize = 16;
/// The most rows reranked at once.
const RERANK_BATCH: usize = 512;
/// A larger query skips the copies, since it would be rounded and kept once for each scale.
const MAX_ROUNDED_QUERY: usize = 1 << 16;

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

/// The bounds for one goal.
struct Probe {
    signatures: signature::Probe,
    copies: Option<copy::Probe>,
    unit: f64,
    /// None for the goal that orders the rows.
    radius: Option<f64>,
}

impl Probe {
    fn new<P>(index: &Index<P>, Goal { query, costs }: Goal, radius: Option<f64>) -> Result<Self> {
        check_pair((1, index.width), query.dim())?;
        let isa = Isa::default();
        let small = query.nrows() * copy::row_bytes(index.width) <= MAX_ROUNDED_QUERY;
        Ok(Self {
            signatures: signature::Probe::new(isa, index.layout, index.layout.sums(query), costs),
            copies: small.then(|| copy::Probe::new(isa, query, costs)),
            unit: costs.unit(),
            radius,
        })
    }

    /// A priority after this probe has found `bound`. Infinity means that the row is left out.
    #[inline(always)]
    fn raise(&self, priority: f64, bound: f64) -> f64 {
        match self.radius {
            None if bound > priority => bound,
            Some(radius) if bound * self.unit > radius => f64::INFINITY,
            _ => priority,
        }
    }
}

/// A heap whose least priority comes first. Priorities are not negative, so their bits sort.
type Queue<T> = BinaryHeap<Reverse<(u64, T)>>;

fn enqueue<T: Ord>(queue: &mut Queue<T>, priority: f64, item: T) {
    if priority.is_finite() {
        queue.push(Reverse((priority.to_bits(), item)));
    }
}

fn floor<T>(queue: &Queue<T>) -> f64 {
    queue
        .peek()
        .map_or(f64::INFINITY, |least| f64::from_bits(least.0.0))
}

/// A search in progress. It holds no page between calls.
#[derive(Default)]
pub struct Search {
    probes: Vec<Probe>,
    /// What a priority of 1 is as a distance.
    unit: f64,
    tour: Tour,
    buckets: Queue<Bucket>,
    awaiting_copy: Levels<Candidate>,
    awaiting_rerank: Queue<RowId>,
    /// By the bits of their distances.
    ranked: BinaryHeap<Reverse<(Vec<u64>, RowId)>>,
    nulls: Vec<RowId>,
    /// The rows that have been reranked or returned, which a replaced bucket may offer again.
    seen: HashSet<RowId, foldhash::fast::RandomState>,
    counters: Counters,
    /// How much of a copy to prefetch, judging by the last.
    copy_bytes: usize,
    candidates: Vec<Candidate>,
    priorities: Vec<f64>,
    bounds: Vec<f64>,
}

impl Search {
    /// Starts a search for the rows that the index has now. It may also find later ones.
    pub fn new<P: Pages>(index: &Index<P>, request: &Request) -> Result<Self> {
        let order = request
            .order
            .iter()
            .map(|&goal| Probe::new(index, goal, None));
        let within = request
            .within
            .iter()
            .map(|&(goal, radius)| Probe::new(index, goal, Some(radius)));
        let probes = order.chain(within).collect::<Result<_>>()?;
        let unit = request.order.map_or(1.0, |goal| goal.costs.unit());
        let mut search = Self {
            probes,
            unit,
            ..Self::default()
        };
        search.discover(index, None)?;
        Ok(search)
    }

    /// The work done since the last call.
    pub fn take_counters(&mut self) -> Counters {
        std::mem::take(&mut self.counters)
    }

    /// The next row. It has passed through `rows`.
    pub fn next<P: Pages>(
        &mut self,
        index: &Index<P>,
        rows: &mut impl Rerank,
    ) -> Result<Option<Ranked>> {
        loop {
            index.pages.pause();
            let (bucket, copy) = (floor(&self.buckets), self.awaiting_copy.floor());
            let rerank = floor(&self.awaiting_rerank);
            let waiting = bucket.min(copy).min(rerank);
            if let Some(row) = self.take_settled(waiting * self.unit) {
                return Ok(Some(row));
            }
            // Among equal bounds the later stage goes first, so that ties need not all be read.
            if waiting == f64::INFINITY {
                let Some(row) = self.nulls.pop() else {
                    return Ok(None);
                };
                enqueue(&mut self.awaiting_rerank, 0.0, row);
            } else if rerank == waiting {
                self.rerank(rows);
            } else if copy == waiting {
                self.read_copies(index, copy)?;
            } else {
                self.read_bucket(index, bucket)?;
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
        Some(Ranked {
            row,
            distances: bits.into_iter().map(f64::from_bits).collect(),
        })
    }

    fn discover<P: Pages>(&mut self, index: &Index<P>, gone: Option<Bucket>) -> Result<()> {
        self.tour.discover(index, gone, |listing| {
            let priority = self.probes.iter_mut().fold(0.0, |priority, probe| {
                let bound = probe.signatures.bound_box(&listing.bounds);
                probe.raise(priority, bound)
            });
            enqueue(&mut self.buckets, priority, listing.bucket);
        })
    }

    fn read_bucket<P: Pages>(&mut self, index: &Index<P>, priority: f64) -> Result<()> {
        let Reverse((_, bucket)) = self.buckets.pop().expect("a bucket is waiting");
        let wants_nulls = self.probes.iter().all(|probe| probe.radius.is_none());
        self.counters.buckets += 1;
        if let Some(Reverse((_, next))) = self.buckets.peek() {
            index.prefetch_signatures(next.head);
        }
        let whole = index.read_bucket(bucket, |page| {
            self.counters.signatures += page.entries.len() as u64;
            self.priorities.clear();
            self.priorities.resize(page.entries.len(), priority);
            for probe in &mut self.probes {
                self.bounds.clear();
                probe
                    .signatures
                    .bound_signatures(page.signatures(), &mut self.bounds);
                for (priority, &bound) in self.priorities.iter_mut().zip(&self.bounds) {
                    *priority = probe.raise(*priority, bound);
                }
            }
            for (entry, &priority) in page.entries.iter().zip(&self.priorities) {
                if entry.candidate.copy == CopyPlace::NULL {
                    self.nulls
                        .extend(wants_nulls.then_some(entry.candidate.row));
                } else if priority.is_finite() {
                    self.awaiting_copy.push(priority, entry.candidate);
                }
            }
        })?;
        if whole {
            Ok(())
        } else {
            self.discover(index, Some(bucket))
        }
    }

    fn read_copies<P: Pages>(&mut self, index: &Index<P>, priority: f64) -> Result<()> {
        self.candidates.clear();
        self.awaiting_copy.take(COPY_BATCH, &mut self.candidates);
        let useful = self.probes.iter().any(|probe| probe.copies.is_some());
        for candidate in self
            .candidates
            .extract_if(.., |candidate| !(useful && candidate.copy.exists()))
        {
            enqueue(&mut self.awaiting_rerank, priority, candidate.row);
        }

        for candidate in &self.candidates {
            let start = usize::from(candidate.copy.offset);
            index
                .pages
                .prefetch(candidate.copy.block, start..start + self.copy_bytes);
        }
        self.counters.copies += self.candidates.len() as u64;
        for &Candidate { row, copy: place } in &self.candidates {
            let (page, mut priority) = (index.pages.read(place.block)?, priority);
            if let Some(copy) = copies::find(&page, place.offset.into(), row, index.width) {
                self.copy_bytes = copy.codes.len().min(1024) + 64;
                for probe in &mut self.probes {
                    let bound = probe.copies.as_mut().map_or(0.0, |probe| probe.bound(copy));
                    priority = probe.raise(priority, bound);
                }
            }
            enqueue(&mut self.awaiting_rerank, priority, row);
        }
        Ok(())
    }

    fn rerank(&mut self, rows: &mut impl Rerank) {
        // Batches grow with the search, so that threads pay off and at most an eighth is wasted.
        let size = (self.seen.len() / 8)
            .min(RERANK_BATCH)
            .max(rows.least_batch());
        let waiting = std::iter::from_fn(|| self.awaiting_rerank.pop()).take(size);
        let mut batch: Vec<_> = waiting
            .map(|least| least.0.1)
            .filter(|&row| self.seen.insert(row))
            .collect();
        batch.sort_unstable();
        for Ranked { row, distances } in rows.rerank(&batch) {
            self.ranked.push(Reverse((
                distances.into_iter().map(f64::to_bits).collect(),
                row,
            )));
        }
    }
}
