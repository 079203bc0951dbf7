//! The first two stages of a search: buckets by their regions, and rows by their signatures.

use transport::Isa;
use transport::signature::{self, Layout};

use super::probe::Limit;
use super::queue::Queue;
use super::{Counters, Found, Goal};
use crate::bucket::capacity;
use crate::directory::{Bucket, Tour};
use crate::{Index, Pages, Result};

/// The bounds of signatures for one goal.
struct Probe {
    signatures: signature::Probe,
    limit: Limit,
}

/// The buckets not yet read.
#[derive(Default)]
pub(super) struct Buckets {
    probes: Vec<Probe>,
    tour: Tour,
    /// By their bounds, and among equal ones by the bits of the distance to their centres.
    waiting: Queue<(u64, Bucket)>,
    priorities: Vec<f64>,
}

impl Buckets {
    pub fn new<'a, P: Pages>(
        index: &Index<P>,
        layout: &Layout,
        goals: impl Iterator<Item = (Goal<'a>, Limit)>,
        found: &mut Found,
    ) -> Result<Self> {
        let probes = goals.map(|(Goal { query, costs }, limit)| Probe {
            signatures: signature::Probe::new(Isa::default(), layout, layout.sums(query), costs),
            limit,
        });
        let mut buckets = Self { probes: probes.collect(), ..Self::default() };
        buckets.discover(index, None)?;
        found.graphs.expect(buckets.waiting.len() * capacity(&index.hash));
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
            self.waiting.push(priority, (to_centre.to_bits(), listing.bucket));
        })
    }

    /// Reads the first waiting bucket.
    pub fn read_next<P: Pages>(
        &mut self,
        index: &Index<P>,
        found: &mut Found,
        counters: &mut Counters,
    ) -> Result<()> {
        let (priority, (_, bucket)) = self.waiting.pop().expect("a bucket is waiting");
        if let Some((_, next)) = self.waiting.peek() {
            index.prefetch_page(next.head);
        }
        counters.buckets += 1;
        let whole = index.read_bucket(bucket, |page| {
            counters.signatures += page.entries.len() as u64;
            // The last probe, which is usually the only one, queues the rows as it goes.
            let Some((last, others)) = self.probes.split_last_mut() else {
                return page.entries.iter().for_each(|entry| found.add(priority, entry.candidate));
            };
            self.priorities.clear();
            self.priorities.resize(page.entries.len(), priority);
            for Probe { signatures, limit } in others {
                let mut priorities = self.priorities.iter_mut();
                signatures.bound_signatures(page.signatures(), |bound| {
                    priorities
                        .next()
                        .into_iter()
                        .for_each(|priority| *priority = limit.raise(*priority, bound));
                });
            }
            let mut rows = page.entries.iter().zip(&self.priorities);
            last.signatures.bound_signatures(
                page.signatures(),
                #[inline(always)]
                |bound| {
                    if let Some((entry, &priority)) = rows.next() {
                        found.add(last.limit.raise(priority, bound), entry.candidate);
                    }
                },
            );
        })?;
        if whole { Ok(()) } else { self.discover(index, Some(bucket)) }
    }
}
