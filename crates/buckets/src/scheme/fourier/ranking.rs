//! The first step of an approximate search in the learned form.
//!
//! It reads every entry, and then admits rows by the cost of their codes. That cost is an estimate
//! and bounds nothing, so every row leaves here with the bound 0.

use memory::MakeRoom;

use super::learned::CodeCosts;
use crate::error::Result;
use crate::page::{Pages, Place};
use crate::scheme::queue::Queue;
use crate::scheme::stage::{Candidate, Source};
use crate::store::{Bucket, DirectoryScan, Filter, Store};

/// The most rows admitted in one step, between which a search can be cancelled.
const AT_ONCE: u64 = 4096;

pub(super) struct Ranking {
    costs: CodeCosts,
    directory: DirectoryScan,
    unread: Vec<Bucket>,
    /// The rows not yet admitted, by cost.
    held: Queue<Candidate>,
    admitted: u64,
}

impl Ranking {
    pub fn new<P: Pages>(store: &Store<P>, costs: CodeCosts) -> Result<Self> {
        let (directory, held) = Default::default();
        let mut ranking = Self { costs, directory, unread: Vec::new(), held, admitted: 0 };
        ranking.discover(store, None)?;
        Ok(ranking)
    }

    fn discover<P: Pages>(&mut self, store: &Store<P>, gone: Option<Bucket>) -> Result<()> {
        self.directory.discover(store, gone, |link| self.unread.make_room(1).push(link.bucket))
    }
}

impl<P: Pages> Source<P> for Ranking {
    fn floor(&self, allowed: u64) -> f64 {
        let has_more = self.unread.len() + self.held.len() > 0;
        if has_more && self.admitted < allowed { 0.0 } else { f64::INFINITY }
    }

    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        allowed: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let Some(bucket) = self.unread.pop() else {
            let end = allowed.min(self.admitted + AT_ONCE);
            while self.admitted < end
                && let Some((_, candidate)) = self.held.pop()
            {
                found(0.0, candidate);
                self.admitted += 1;
            }
            return Ok(());
        };
        if let Some(&next) = self.unread.last() {
            store.prefetch_bucket(next);
        }
        let entries = store.read_bucket(bucket, filter, |_, page| {
            for entry in page {
                match Candidate::new(entry) {
                    null if null.payload == Place::NULL => found(0.0, null),
                    candidate => self.held.push(self.costs.of(entry.words), candidate),
                }
            }
        })?;
        let Some(entries) = entries else { return self.discover(store, Some(bucket)) };
        store.count_bucket(entries);
        Ok(())
    }
}
