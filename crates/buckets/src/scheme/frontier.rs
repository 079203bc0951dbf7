//! The buckets that a search has yet to read, and the directory pages that it has yet to open.

use super::queue::Queue;
use crate::error::Result;
use crate::page::Pages;
use crate::store::{Bucket, DirectoryPage, DirectoryScan, Downlink, Region, Store};

/// The buckets that are asked of the disk ahead of their turn: three levels of the queue's heap.
const READ_AHEAD: usize = 7;

/// Gives a bound for all the rows of a region, which is infinite if none is wanted, and what orders
/// buckets of equal bounds.
pub trait Rank<Key>: FnMut(&Region<&[u8]>) -> (f64, Key) {}

impl<Key, F: FnMut(&Region<&[u8]>) -> (f64, Key)> Rank<Key> for F {}

pub struct Frontier<Key> {
    directory: DirectoryScan,
    pages: Queue<DirectoryPage>,
    buckets: Queue<(Key, Bucket)>,
}

impl<Key: Ord> Frontier<Key> {
    /// Covers are used only if the ranks `are_bounds`.
    pub fn new<P: Pages>(
        store: &Store<P>,
        are_bounds: bool,
        mut rank: impl Rank<Key>,
    ) -> Result<Self> {
        let (directory, pages, buckets) = Default::default();
        let mut frontier = Self { directory, pages, buckets };
        match are_bounds && store.has_covers() {
            true => store.read_covers(|page, cover| frontier.pages.push(rank(&cover).0, page))?,
            false => frontier.discover(store, None, rank)?,
        }
        Ok(frontier)
    }

    /// No row that waits has a lower bound. Infinite if there is none.
    pub fn floor(&self) -> f64 {
        self.pages.floor().min(self.buckets.floor())
    }

    /// Takes the first bucket, unless a page comes before it, which is then opened instead.
    pub fn pop<P: Pages>(
        &mut self,
        store: &Store<P>,
        mut rank: impl Rank<Key>,
    ) -> Result<Option<(f64, Key, Bucket)>> {
        if self.pages.floor() <= self.buckets.floor()
            && let Some((_, page)) = self.pages.pop()
        {
            if !self
                .directory
                .open(store, page, |link| enqueue(&mut self.buckets, link, &mut rank))?
            {
                self.discover(store, None, rank)?;
            }
            return Ok(None);
        }
        store.read_buckets_ahead(self.buckets.some_first(READ_AHEAD).map(|&(_, bucket)| bucket));
        let first = self.buckets.pop();
        if let Some(&(_, next)) = self.buckets.peek() {
            store.prefetch_bucket(next);
        }
        Ok(first.map(|(bound, (key, bucket))| (bound, key, bucket)))
    }

    /// Has a bucket wait again.
    pub fn push(&mut self, bound: f64, key: Key, bucket: Bucket) {
        self.buckets.push(bound, (key, bucket));
    }

    /// Takes up every bucket that has not been met yet. Call it with each that turns out to be `gone`.
    pub fn discover<P: Pages>(
        &mut self,
        store: &Store<P>,
        gone: Option<Bucket>,
        mut rank: impl Rank<Key>,
    ) -> Result<()> {
        self.pages = Queue::default();
        self.directory.discover(store, gone, |link| enqueue(&mut self.buckets, link, &mut rank))
    }
}

fn enqueue<Key: Ord>(buckets: &mut Queue<(Key, Bucket)>, link: Downlink, mut rank: impl Rank<Key>) {
    let (bound, key) = rank(&link.region);
    buckets.push(bound, (key, link.bucket));
}
