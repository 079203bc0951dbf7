//! The first stages of a search: buckets by their regions, and rows by their cells and signatures.
//!
//! Most rows of a bucket are too far away ever to be wanted. So only those within a horizon get
//! every bound and are queued. The bucket waits again, at the least bound among the others, and is
//! read a second time if the search gets that far.

use std::num::NonZeroU32;

use transport::cells::Table;
use transport::signature::{self, Layout};
use transport::{Isa, Workspace};

use super::probe::Limit;
use super::queue::Queue;
use super::{Counters, Found, Goal};
use crate::directory::{Bucket, Tour};
use crate::entries::{self, Entry};
use crate::{Block, Index, Pages, Result, RowId};

/// The horizon is at the priority of this many queued rows, and more as the search goes on.
const ROWS_AHEAD: u64 = 320;
const AHEAD_PER_TAKEN: u64 = 3;

/// Assigning cells is given up when this credit runs out. It costs 1, and earns
/// [`REWARD`] when it raises a bound, since that mostly saves fetching the row.
const CREDIT: u32 = 64;
const REWARD: u32 = 3;

/// The bounds of entries for one goal.
struct Probe {
    signatures: signature::Probe,
    cells: Option<Table>,
    limit: Limit,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    /// The bits of the distance to its centre, which orders buckets of equal bounds.
    to_centre: u64,
    bucket: Bucket,
    /// The bits of the horizon up to which its rows have been queued.
    done: Option<u64>,
}

/// The buckets not yet read to their end.
#[derive(Default)]
pub(super) struct Buckets {
    probes: Vec<Probe>,
    tour: Tour,
    waiting: Queue<Waiting>,
    workspace: Workspace,
    credit: u32,
}

impl Buckets {
    pub fn new<'a, P: Pages>(
        index: &Index<P>,
        layout: &Layout,
        goals: impl Iterator<Item = (Goal<'a>, Limit)>,
    ) -> Result<Self> {
        let probes = goals.map(|(goal, limit)| {
            let sums = layout.sums(goal.query);
            let signatures = signature::Probe::new(Isa::default(), layout, sums, goal.costs);
            Ok(Probe { signatures, cells: index.cell_table(goal)?, limit })
        });
        let probes: Vec<_> = probes.collect::<Result<_>>()?;
        let credit = if probes.iter().any(|probe| probe.cells.is_some()) { CREDIT } else { 0 };
        let mut buckets = Self { probes, credit, ..Self::default() };
        buckets.discover(index, None)?;
        Ok(buckets)
    }

    /// No row of a waiting bucket has a lower priority.
    pub fn floor(&self) -> f64 {
        self.waiting.floor()
    }

    fn discover<P: Pages>(&mut self, index: &Index<P>, gone: Option<Bucket>) -> Result<()> {
        self.tour.discover(index, gone, |listing| {
            let (mut priority, mut to_centre) = (0.0, 0.0);
            for probe in self.probes.iter_mut().rev() {
                let bound;
                (bound, to_centre) = probe.signatures.bound_region(&listing.region);
                priority = probe.limit.raise(priority, bound);
            }
            let to_centre = to_centre.to_bits();
            self.waiting.push(priority, Waiting { to_centre, bucket: listing.bucket, done: None });
        })
    }

    /// Reads the first waiting bucket, and queues at least those among the `wanted` nearest rows.
    pub fn read_next<P: Pages>(
        &mut self,
        index: &Index<P>,
        wanted: u64,
        found: &mut Found,
        counters: &mut Counters,
    ) -> Result<()> {
        let (priority, waiting) = self.waiting.pop().expect("a bucket is waiting");
        if let Some(next) = self.waiting.peek() {
            index.prefetch_page(next.bucket.head);
        }
        let ahead = ROWS_AHEAD.max(wanted) + AHEAD_PER_TAKEN * found.graphs.taken();
        let horizon = found.graphs.ceiling_of_first(ahead).max(priority * 1.1).min(f64::MAX);
        let mut sieve = Sieve { horizon, beyond: f64::INFINITY };
        let done = waiting.done.map_or(f64::NEG_INFINITY, f64::from_bits);

        let is_new = u64::from(waiting.done.is_none());
        counters.buckets += is_new;
        let whole = index.read_bucket(waiting.bucket, |block, entries| {
            counters.signatures += is_new * entries.left();
            for (bound, entry) in sieve.sift(&mut self.probes, entries) {
                if bound > done {
                    let cells = NonZeroU32::new(block).filter(|_| !entry.cells.is_empty());
                    found.add(bound.max(priority), entry.header.candidate, cells);
                }
            }
        })?;
        if !whole {
            return self.discover(index, Some(waiting.bucket));
        }
        self.waiting.push(sieve.beyond, Waiting { done: Some(horizon.to_bits()), ..waiting });
        Ok(())
    }

    pub fn assignments_pay(&self) -> bool {
        self.credit > 0
    }

    /// A row's priority after the assignment of its cells, which were last seen in `block`.
    pub fn raise_by_assignment<P: Pages>(
        &mut self,
        index: &Index<P>,
        before: f64,
        row: RowId,
        block: Block,
    ) -> Result<f64> {
        let (page, mut priority) = (index.pages.read(block)?, before);
        let graph = entries::cells_of(&page, &index.hash, row).unwrap_or_default();
        for Probe { cells, limit, .. } in &self.probes {
            if let Some(table) = cells.as_ref().filter(|_| !graph.is_empty()) {
                priority =
                    limit.raise(priority, table.bound_by_assignment(graph, &mut self.workspace));
            }
        }
        let earned = if priority > 1.02 * before { REWARD } else { 0 };
        self.credit = (self.credit + earned).saturating_sub(1).min(CREDIT);
        Ok(priority)
    }
}

struct Sieve {
    horizon: f64,
    /// The least priority that has been turned away.
    beyond: f64,
}

impl Sieve {
    /// The entries within the horizon, with their highest bounds. The cheapest bound comes first.
    #[inline(always)]
    fn sift<'a>(
        &mut self,
        probes: &mut [Probe],
        entries: impl Iterator<Item = Entry<'a>>,
    ) -> Vec<(f64, Entry<'a>)> {
        let mut near = Vec::new();
        match probes.first() {
            Some(Probe { cells: Some(table), limit, .. }) => table.bound_quickly(
                entries.map(|entry| (entry, entry.cells)),
                #[inline(always)]
                |entry, bound| {
                    let priority = limit.raise(0.0, bound);
                    if self.admits(priority) {
                        near.push((priority, entry));
                    }
                },
            ),
            _ => near.extend(entries.map(|entry| (0.0, entry))),
        }
        for Probe { signatures, cells, limit } in probes {
            let raise = |priority: &mut f64, bound| *priority = limit.raise(*priority, bound);
            let items = near.iter_mut().map(|(priority, entry)| (priority, entry.signature()));
            signatures.bound_signatures(items, raise);
            near.retain(|&(priority, _)| self.admits(priority));
            if let Some(table) = cells {
                let items = near.iter_mut().map(|(priority, entry)| (priority, entry.cells));
                table.bound_closely(items, raise);
                near.retain(|&(priority, _)| self.admits(priority));
            }
        }
        near
    }

    #[inline(always)]
    fn admits(&mut self, priority: f64) -> bool {
        let within = priority <= self.horizon;
        if !within && priority < self.beyond {
            self.beyond = priority;
        }
        within
    }
}
