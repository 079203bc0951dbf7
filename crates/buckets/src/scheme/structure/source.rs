//! The first step of a search: buckets by their regions, and rows by their keys.

use pulp::{Arch, Simd, WithSimd};

use super::region::{Summary, centre};
use super::screen::Screen;
use crate::error::Result;
use crate::page::Pages;
use crate::scheme::queue::Queue;
use crate::scheme::stage::{Candidate, Source};
use crate::store::{Bucket, DirectoryScan, Filter, OnPage, Store};

/// The entries that each candidate of an approximate search is chosen from.
const ENTRIES_PER_CANDIDATE: u64 = 2048;

pub struct Buckets {
    screen: Screen,
    directory: DirectoryScan,
    waiting: Queue<Bucket>,
    entries_read: u64,
}

impl Buckets {
    pub fn new<P: Pages>(store: &Store<P>, screen: Screen) -> Result<Self> {
        let (directory, waiting) = Default::default();
        let mut source = Self { screen, directory, waiting, entries_read: 0 };
        source.discover(store, None).map(|()| source)
    }

    fn discover<P: Pages>(&mut self, store: &Store<P>, gone: Option<Bucket>) -> Result<()> {
        self.directory.discover(store, gone, |downlink| {
            let graphs = Summary::of_region(&downlink.region);
            if self.screen.admits_some(&graphs) {
                let priority = self.screen.priority(&graphs, &centre(&downlink.region));
                self.waiting.push(priority, downlink.bucket);
            }
        })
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
        let ((_, bucket), screen) =
            (self.waiting.pop().expect("a bucket is waiting"), &self.screen);
        if let Some(&next) = self.waiting.peek() {
            store.prefetch_bucket(next);
        }
        let entries = store.read_bucket(bucket, filter, |_, entries| {
            Arch::new().dispatch(Sift { screen, entries, found });
        })?;
        let Some(entries) = entries else { return self.discover(store, Some(bucket)) };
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
