//! The first step of a search: buckets by their regions, and rows by their keys.

use pulp::{Arch, Simd, WithSimd};

use super::region::{Summary, centre};
use super::screen::Screen;
use crate::error::Result;
use crate::page::Pages;
use crate::scheme::frontier::{Frontier, Rank};
use crate::scheme::stage::{Candidate, Source};
use crate::store::{Filter, OnPage, Region, Store};

/// The entries that each candidate of an approximate search is chosen from.
const ENTRIES_PER_CANDIDATE: u64 = 2048;

pub struct Buckets {
    screen: Screen,
    waiting: Frontier<()>,
    entries_read: u64,
}

impl Buckets {
    pub fn new<P: Pages>(store: &Store<P>, screen: Screen) -> Result<Self> {
        let waiting = Frontier::new(store, !screen.is_approximate(), rank(&screen))?;
        Ok(Self { screen, waiting, entries_read: 0 })
    }
}

fn rank(screen: &Screen) -> impl Rank<()> {
    |region: &Region<&[u8]>| match Summary::of_region(region) {
        graphs if screen.admits_some(&graphs) => (screen.priority(&graphs, &centre(region)), ()),
        _ => (f64::INFINITY, ()),
    }
}

impl<P: Pages> Source<P> for Buckets {
    fn floor(&self, allowed: u64) -> f64 {
        match self.waiting.floor() {
            _ if self.entries_read / ENTRIES_PER_CANDIDATE >= allowed => f64::INFINITY,
            // A bucket's rank says little of its best row's, so all that may be are read first.
            ..f64::INFINITY if self.screen.is_approximate() => 0.0,
            floor => floor,
        }
    }

    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        _: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let screen = &self.screen;
        let Some((_, (), bucket)) = self.waiting.pop(store, rank(screen))? else { return Ok(()) };
        let entries = store.read_bucket(bucket, filter, |_, entries| {
            Arch::new().dispatch(Sift { screen, entries, found });
        })?;
        let Some(entries) = entries else {
            return self.waiting.discover(store, Some(bucket), rank(screen));
        };
        self.entries_read += entries;
        store.count_bucket(entries);
        Ok(())
    }
}

/// The reading of one page, with the widest vectors.
struct Sift<'a, 'page> {
    screen: &'a Screen,
    entries: &'a mut OnPage<'page>,
    found: &'a mut dyn FnMut(f64, Candidate),
}

impl WithSimd for Sift<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for entry in self.entries {
            let graph = Summary::of_key(entry.key);
            if self.screen.admits(&graph) {
                (self.found)(self.screen.priority(&graph, &graph.bits), Candidate::new(entry));
            }
        }
    }
}
