//! The first two stages of a search: buckets by their boxes, and rows by their signatures.

use super::probe::Probe;
use super::queue::Queue;
use super::{Counters, Found};
use crate::bucket::capacity;
use crate::directory::{Bucket, Tour};
use crate::{Index, Pages, Result};

/// The buckets not yet read.
#[derive(Default)]
pub(super) struct Buckets {
    tour: Tour,
    /// By their bounds, and among equal ones by the bits of the distance to their centres.
    waiting: Queue<(u64, Bucket)>,
    priorities: Vec<f64>,
}

impl Buckets {
    pub fn new<P: Pages>(
        index: &Index<P>,
        probes: &mut [Probe],
        found: &mut Found,
    ) -> Result<Self> {
        let mut buckets = Self::default();
        buckets.discover(index, probes, None)?;
        found
            .graphs
            .expect(buckets.waiting.len() * capacity(&index.layout));
        Ok(buckets)
    }

    /// No row of a waiting bucket has a lower priority.
    pub fn floor(&self) -> f64 {
        self.waiting.floor()
    }

    fn discover<P: Pages>(
        &mut self,
        index: &Index<P>,
        probes: &mut [Probe],
        gone: Option<Bucket>,
    ) -> Result<()> {
        self.tour.discover(index, gone, |listing| {
            let (mut priority, mut to_centre) = (0.0, 0.0);
            for probe in probes.iter_mut().rev() {
                let bound;
                (bound, to_centre) = probe.signatures.bound_region(&listing.region);
                priority = probe.limit.raise(priority, bound);
            }
            self.waiting
                .push(priority, (to_centre.to_bits(), listing.bucket));
        })
    }

    /// Reads the first waiting bucket.
    pub fn read_next<P: Pages>(
        &mut self,
        index: &Index<P>,
        probes: &mut [Probe],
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
            let Some((last, others)) = probes.split_last_mut() else {
                return page
                    .entries
                    .iter()
                    .for_each(|entry| found.add(priority, entry.candidate));
            };
            self.priorities.clear();
            self.priorities.resize(page.entries.len(), priority);
            for Probe {
                signatures, limit, ..
            } in others
            {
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
        if whole {
            Ok(())
        } else {
            self.discover(index, probes, Some(bucket))
        }
    }
}
