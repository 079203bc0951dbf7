//! The first step of a search: buckets by their regions, and rows by their codes and signatures.
//!
//! Most rows of a bucket are too far away ever to be wanted. So only those under a threshold get
//! every bound and are queued. The bucket waits again, at the least bound among the others, and is
//! read a second time if the search gets that far.

use bytemuck::cast_slice;
use transport::Isa;
use transport::signature::{Layout, SignatureQuery};

use super::codebook::Tables;
use super::levels::Levels;
use super::stored::{signature, unpack};
use crate::error::Result;
use crate::page::{Pages, Place};
use crate::scheme::frontier::{Frontier, Rank};
use crate::scheme::matrix::{BATCH, Goal, Query, Role};
use crate::scheme::stage::{Candidate, Source};
use crate::store::{Entry, Filter, Region, Store};

/// The threshold is at the bound of this many queued rows, and more as the search goes on.
const ROWS_AHEAD: u64 = 160;
const AHEAD_PER_TAKEN: u64 = 3;

/// For each candidate of an approximate search, the entries that it is chosen from, and the rows
/// that are queued. Queueing a row has its price, and few searches take all that they may.
const ENTRIES_PER_CANDIDATE: u64 = 512;
const QUEUED_PER_CANDIDATE: u64 = 3;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Waiting {
    /// The bits of the distance to its centre, which orders buckets of equal bounds.
    to_centre: u64,
    /// The bits of the threshold up to which its rows have been queued.
    done: Option<u64>,
}

pub struct Buckets {
    /// One for each of the `tables`.
    signatures: Vec<SignatureQuery>,
    tables: Tables,
    /// The buckets not yet read to their end, and the rows read and not yet passed on.
    buckets: Frontier<Waiting>,
    rows: Levels<Candidate>,
    entries_read: u64,
}

impl Buckets {
    pub fn new<P: Pages>(
        store: &Store<P>,
        layout: &Layout,
        query: &Query,
        tables: Tables,
    ) -> Result<Self> {
        let prepare = |(goal, _): (&Goal, _)| {
            store.pages.pause();
            SignatureQuery::new(Isa::default(), layout, layout.sums(goal.query.view()), goal.costs)
        };
        let mut signatures = memory::collect(query.goals().map(prepare));
        let buckets = Frontier::new(store, true, rank(&mut signatures, &tables))?;
        Ok(Self { signatures, tables, buckets, rows: Levels::default(), entries_read: 0 })
    }

    fn bucket_floor(&self, allowed: u64) -> f64 {
        let may_read = self.entries_read / ENTRIES_PER_CANDIDATE < allowed;
        if may_read { self.buckets.floor() } else { f64::INFINITY }
    }

    /// Reads the first waiting bucket, and queues at least those among the `wanted` nearest rows.
    fn read_next<P: Pages>(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        wanted: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let first = self.buckets.pop(store, rank(&mut self.signatures, &self.tables))?;
        let Some((floor, waiting, bucket)) = first else { return Ok(()) };
        let ahead = ROWS_AHEAD.max(wanted) + AHEAD_PER_TAKEN * self.rows.taken();
        let threshold = self.rows.ceiling_of_first(ahead).max(floor * 1.1).min(f64::MAX);
        let mut cut = Cut { threshold, beyond: f64::INFINITY };
        let done = waiting.done.map_or(f64::NEG_INFINITY, f64::from_bits);

        let entries = store.read_bucket(bucket, filter, |_, entries| {
            for (bound, entry) in cut.near(&mut self.signatures, &mut self.tables, entries) {
                let candidate = Candidate::new(entry);
                if bound > done && candidate.payload == Place::NULL {
                    found(0.0, candidate);
                } else if bound > done {
                    self.rows.push(bound.max(floor), candidate);
                }
            }
        })?;
        let Some(entries) = entries else {
            return self.buckets.discover(
                store,
                Some(bucket),
                rank(&mut self.signatures, &self.tables),
            );
        };
        if waiting.done.is_none() {
            self.entries_read += entries;
            store.count_bucket(entries);
        }
        self.buckets.push(
            cut.beyond,
            Waiting { done: Some(threshold.to_bits()), ..waiting },
            bucket,
        );
        Ok(())
    }
}

fn rank(signatures: &mut [SignatureQuery], tables: &Tables) -> impl Rank<Waiting> {
    move |region: &Region<&[u8]>| {
        let (region, mut bound, mut to_centre) = (unpack(region), 0.0, 0.0);
        for (query, (_, role)) in signatures.iter_mut().zip(&**tables).rev() {
            let found;
            (found, to_centre) = query.bound_region(&region);
            bound = role.raise(bound, found);
        }
        (bound, Waiting { to_centre: to_centre.to_bits(), done: None })
    }
}

impl<P: Pages> Source<P> for Buckets {
    fn floor(&self, allowed: u64) -> f64 {
        self.bucket_floor(allowed).min(self.rows.floor())
    }

    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        allowed: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let floor = self.rows.floor();
        if self.bucket_floor(allowed) < floor {
            let wanted = allowed.checked_mul(QUEUED_PER_CANDIDATE).unwrap_or(0);
            return self.read_next(store, filter, wanted, found);
        }
        let level = std::iter::from_fn(|| (self.rows.floor() == floor).then(|| self.rows.pop())?);
        level.take(BATCH).for_each(|candidate| found(floor, candidate));
        Ok(())
    }
}

/// Divides the entries of a bucket at a threshold.
struct Cut {
    threshold: f64,
    /// The least bound that has been turned away.
    beyond: f64,
}

impl Cut {
    /// The entries under the threshold, with their highest bounds. The cheapest bound comes first.
    #[inline(always)]
    fn near<'a>(
        &mut self,
        signatures: &mut [SignatureQuery],
        tables: &mut Tables,
        entries: impl Iterator<Item = Entry<'a>>,
    ) -> Vec<(f64, Entry<'a>)> {
        let mut near = Vec::with_capacity(16);
        // Forgetting the ranks leaves the loop two more registers.
        let entries = entries.map(|entry| Entry { ranks: &[], ..entry });
        match tables.first_mut() {
            Some((Some(table), role)) => {
                let limit = match *role {
                    Role::Order => self.threshold,
                    Role::Ball { unit, radius } => radius / unit * (1.0 + 1e-12),
                };
                let graphs = entries.map(|entry| (entry, cast_slice(entry.words)));
                let beyond = table.sift(
                    graphs,
                    limit,
                    #[inline(always)]
                    |entry, found| near.push((role.raise(0.0, found), entry)),
                );
                if let Role::Order = role {
                    self.beyond = self.beyond.min(beyond);
                }
            }
            _ => near.extend(entries.map(|entry| (0.0, entry))),
        }
        for (query, (table, role)) in signatures.iter_mut().zip(&**tables) {
            let raise = |bound: &mut f64, found| *bound = role.raise(*bound, found);
            if let Some(table) = table {
                table.bound_quickly(
                    near.iter_mut().map(|(bound, e)| (bound, cast_slice(e.words))),
                    raise,
                );
                near.retain(|&(bound, _)| self.admits(bound));
            }
            query.bound_signatures(near.iter_mut().map(|(bound, e)| (bound, signature(*e))), raise);
            near.retain(|&(bound, _)| self.admits(bound));
            if let Some(table) = table {
                table.bound_closely(
                    near.iter_mut().map(|(bound, e)| (bound, cast_slice(e.words))),
                    raise,
                );
                near.retain(|&(bound, _)| self.admits(bound));
            }
        }
        near
    }

    #[inline(always)]
    fn admits(&mut self, bound: f64) -> bool {
        let within = bound <= self.threshold;
        if !within && bound < self.beyond {
            self.beyond = bound;
        }
        within
    }
}
