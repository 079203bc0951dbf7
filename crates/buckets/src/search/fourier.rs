//! The first stage of a search under the `fourier` hash: multi-probe of its tables.
//!
//! Codes bound nothing, so every row leaves here with priority 0. An exact search passes on all of
//! table 0. An approximate one admits rows by their least Hamming distance from the query in any
//! table, and among equals by the number of tables in which they are that near.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::queue::Queue;
use super::{Counters, Found};
use crate::copies::CopyPlace;
use crate::directory::{Bucket, Tour};
use crate::entries::Candidate;
use crate::fourier::keys::{self, Key};
use crate::{Index, Pages, Result, RowId};

/// The buckets not yet read, and the rows not yet admitted.
#[derive(Default)]
pub(super) struct Tables {
    /// The query's code in each table. None is exact.
    query: Option<Vec<u16>>,
    tour: Tour,
    /// By the least Hamming distance that they may hold.
    waiting: Queue<Bucket>,
    /// The Hamming distance being probed.
    radius: u16,
    sightings: HashMap<RowId, Sighting, foldhash::fast::RandomState>,
    /// How many of those rows are not yet released into `ready`.
    held: usize,
    /// The next to admit is last.
    ready: Vec<(u16, Candidate)>,
    admitted: u64,
}

/// A row's least Hamming distance so far, and the tables that have shown it.
struct Sighting {
    copy: CopyPlace,
    distance: u16,
    tables: u16,
    released: bool,
}

/// A Hamming distance from the query that no key from `low` to `high` is below.
fn least_distance(query: &[u16], low: Key, high: Key) -> u16 {
    let Some(code) = query.get(usize::from(low.table)).filter(|_| low.table == high.table) else {
        return 0;
    };
    // All codes in the range begin with the bits that its ends have in common.
    let varying = u16::BITS - (low.code ^ high.code).leading_zeros();
    (u32::from(code ^ low.code) >> varying).count_ones() as u16
}

impl Tables {
    pub fn new<P: Pages>(index: &Index<P>, query: Option<Vec<u16>>) -> Result<Self> {
        let mut tables = Self { query, ..Self::default() };
        tables.discover(index, None)?;
        Ok(tables)
    }

    /// No row that is still to come has a lower priority.
    pub fn floor(&self) -> f64 {
        if self.waiting.len() + self.held + self.ready.len() > 0 { 0.0 } else { f64::INFINITY }
    }

    /// The rows that an approximate search has passed on.
    pub fn admitted(&self) -> u64 {
        self.admitted
    }

    fn discover<P: Pages>(&mut self, index: &Index<P>, gone: Option<Bucket>) -> Result<()> {
        self.tour.discover(index, gone, |listing| {
            let (low, high) = keys::range(&listing.region);
            let distance = match &self.query {
                Some(query) => least_distance(query, low, high),
                None if low.table == 0 => 0,
                None => return,
            };
            self.waiting.push(distance.into(), listing.bucket);
        })
    }

    /// Takes one step, after which no more than `allowed` rows have been admitted.
    pub fn advance<P: Pages>(
        &mut self,
        index: &Index<P>,
        allowed: u64,
        found: &mut Found,
        counters: &mut Counters,
    ) -> Result<()> {
        if !self.ready.is_empty() {
            while self.admitted < allowed
                && let Some((_, candidate)) = self.ready.pop()
            {
                found.add(0.0, candidate, None);
                self.admitted += 1;
            }
        } else if self.waiting.floor() <= self.radius.into() {
            self.read_next(index, found, counters)?;
        } else {
            self.release();
            self.radius += 1;
        }
        Ok(())
    }

    fn read_next<P: Pages>(
        &mut self,
        index: &Index<P>,
        found: &mut Found,
        counters: &mut Counters,
    ) -> Result<()> {
        let (_, bucket) = self.waiting.pop().expect("a bucket is waiting");
        if let Some(next) = self.waiting.peek() {
            index.prefetch_page(next.head);
        }
        counters.buckets += 1;
        let whole = index.read_bucket(bucket, |_, page| {
            for entry in page {
                counters.signatures += 1;
                let (candidate, key) = (entry.header.candidate, Key::read(entry.codes));
                match &self.query {
                    Some(query) if candidate.copy != CopyPlace::NULL => {
                        self.sight(candidate, least_distance(query, key, key));
                    }
                    _ if key.table == 0 => found.add(0.0, candidate, None),
                    _ => {}
                }
            }
        })?;
        if whole { Ok(()) } else { self.discover(index, Some(bucket)) }
    }

    fn sight(&mut self, Candidate { row, copy }: Candidate, distance: u16) {
        let sighting = self.sightings.entry(row).or_insert_with(|| {
            self.held += 1;
            Sighting { copy, distance, tables: 0, released: false }
        });
        if distance < sighting.distance {
            (sighting.distance, sighting.tables) = (distance, 1);
        } else if distance == sighting.distance {
            sighting.tables = sighting.tables.saturating_add(1);
        }
    }

    /// Makes ready the rows within the radius, now that every bucket that reaches it has been read.
    fn release(&mut self) {
        for (&row, sighting) in &mut self.sightings {
            if !sighting.released && sighting.distance <= self.radius {
                sighting.released = true;
                let copy = sighting.copy;
                self.ready.push((sighting.tables, Candidate { row, copy }));
            }
        }
        self.held -= self.ready.len();
        self.ready.sort_unstable_by_key(|&(tables, candidate)| (tables, Reverse(candidate.row)));
    }
}
