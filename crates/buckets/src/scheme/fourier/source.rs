//! The first step of an exact search, and of an approximate one in the plain form: multi-probe.
//!
//! Codes bound nothing, so every row leaves here with the bound 0. An exact search passes on all of
//! table 0. An approximate one admits rows by their least Hamming distance from the query in any
//! table, and among equals by the number of tables in which they are that near.

use std::cmp::Reverse;
use std::collections::HashMap;

use memory::MakeRoom;

use super::keys::{self, Key};
use crate::error::Result;
use crate::page::{Pages, Place};
use crate::row::RowId;
use crate::scheme::queue::Queue;
use crate::scheme::stage::{Candidate, Source};
use crate::store::{Bucket, DirectoryScan, Filter, Store};

/// The buckets not yet read, and the rows not yet admitted.
#[derive(Default)]
pub struct Tables {
    /// The query's code in each table. None is exact.
    query: Option<Vec<u16>>,
    directory: DirectoryScan,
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
    candidate: Candidate,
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
    pub fn new<P: Pages>(store: &Store<P>, query: Option<Vec<u16>>) -> Result<Self> {
        let mut tables = Self { query, ..Self::default() };
        tables.discover(store, None)?;
        Ok(tables)
    }

    fn discover<P: Pages>(&mut self, store: &Store<P>, gone: Option<Bucket>) -> Result<()> {
        self.directory.discover(store, gone, |downlink| {
            let (low, high) = keys::range(&downlink.region);
            let distance = match &self.query {
                Some(query) => least_distance(query, low, high),
                None if low.table == 0 => 0,
                None => return,
            };
            self.waiting.push(distance.into(), downlink.bucket);
        })
    }

    fn read_next<P: Pages>(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let (_, bucket) = self.waiting.pop().expect("a bucket is waiting");
        if let Some(&next) = self.waiting.peek() {
            store.prefetch_bucket(next);
        }
        let entries = store.read_bucket(bucket, filter, |_, page| {
            for entry in page {
                let (candidate, key) = (Candidate::new(entry), Key::read(entry.key));
                match &self.query {
                    Some(query) if candidate.payload != Place::NULL => {
                        self.sight(candidate, least_distance(query, key, key));
                    }
                    _ if key.table == 0 => found(0.0, candidate),
                    _ => {}
                }
            }
        })?;
        let Some(entries) = entries else { return self.discover(store, Some(bucket)) };
        store.count_bucket(entries);
        Ok(())
    }

    fn sight(&mut self, candidate: Candidate, distance: u16) {
        let sighting = self.sightings.make_room(1).entry(candidate.row).or_insert_with(|| {
            self.held += 1;
            Sighting { candidate, distance, tables: 0, released: false }
        });
        if distance < sighting.distance {
            (sighting.distance, sighting.tables) = (distance, 1);
        } else if distance == sighting.distance {
            sighting.tables = sighting.tables.saturating_add(1);
        }
    }

    /// Makes ready the rows within the radius, now that every bucket that reaches it has been read.
    fn release(&mut self) {
        for sighting in self.sightings.values_mut() {
            if !sighting.released && sighting.distance <= self.radius {
                sighting.released = true;
                self.ready.make_room(1).push((sighting.tables, sighting.candidate));
            }
        }
        self.held -= self.ready.len();
        self.ready.sort_unstable_by_key(|&(tables, candidate)| (tables, Reverse(candidate.row)));
    }
}

impl<P: Pages> Source<P> for Tables {
    fn floor(&self, allowed: u64) -> f64 {
        let has_more = self.waiting.len() + self.held + self.ready.len() > 0;
        if has_more && self.admitted < allowed { 0.0 } else { f64::INFINITY }
    }

    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        allowed: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        if !self.ready.is_empty() {
            while self.admitted < allowed
                && let Some((_, candidate)) = self.ready.pop()
            {
                found(0.0, candidate);
                self.admitted += 1;
            }
        } else if self.waiting.floor() <= self.radius.into() {
            self.read_next(store, filter, found)?;
        } else {
            self.release();
            self.radius += 1;
        }
        Ok(())
    }
}
