//! Removing dead rows, and freeing the pages that an interrupted split left behind.

use crate::directory::Tour;
use crate::page::Kind;
use crate::space::WHOLE_PAGE;
use crate::{Block, Index, Pages, Result, RowId};

/// The outcome of a vacuum. Rows that a split moves meanwhile may be counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vacuumed {
    pub rows_removed: u64,
    pub rows_left: u64,
    pub free_pages: Block,
}

impl<P: Pages> Index<P> {
    /// Removes every trace of the rows that `is_dead`, which is asked about each row at least once.
    /// Inserts and searches may go on meanwhile.
    pub fn vacuum(&self, is_dead: &mut dyn FnMut(RowId) -> bool) -> Result<Vacuumed> {
        let mut outcome = Vacuumed::default();
        // A split that took a lower id owns a listed bucket, so the tour waits for it to end, and
        // then sees its buckets or their heirs. Those that the tour does not see are never listed
        // again, and their pages can go.
        let first_unsettled = self.next_bucket_id()?;
        let seen = self.vacuum_buckets(is_dead, &mut outcome)?.into_seen();
        let is_orphan = |id| id < first_unsettled && seen.binary_search(&id).is_err();
        self.vacuum_directory()?;

        for block in 0..self.pages.count() {
            self.pages.pause();
            let mut page = self.pages.lock(block)?;
            let room = match page.kind {
                Kind::FREE => WHOLE_PAGE,
                Kind::COPIES => self.vacuum_copies(block, &mut page, is_dead)?,
                _ if page.bucket().is_some_and(is_orphan) => {
                    self.pages.change([&mut page], |[page]| page.kind = Kind::FREE);
                    WHOLE_PAGE
                }
                _ => 0,
            };
            drop(page);
            self.pages.note_room(block, room);
            outcome.free_pages += Block::from(room == WHOLE_PAGE);
        }
        Ok(outcome)
    }

    fn vacuum_buckets(
        &self,
        is_dead: &mut dyn FnMut(RowId) -> bool,
        outcome: &mut Vacuumed,
    ) -> Result<Tour> {
        let (mut tour, mut waiting) = (Tour::default(), Vec::new());
        tour.discover(self, None, |listing| waiting.push(listing.bucket))?;
        while let Some(bucket) = waiting.pop() {
            self.pages.pause();
            let Some(mut owned) = self.own_bucket(bucket)? else {
                tour.discover(self, Some(bucket), |listing| waiting.push(listing.bucket))?;
                continue;
            };
            let entries = owned.entries()?;
            let numbered = (0..).zip(entries.iter());
            let live: Vec<u32> = numbered
                .filter(|(_, entry)| !is_dead(entry.header.candidate.row))
                .map(|(at, _)| at)
                .collect();
            let rows_left = self.hash.rows(live.iter().map(|&at| entries.get(at)));
            outcome.rows_left += rows_left;
            outcome.rows_removed += self.hash.rows(entries.iter()) - rows_left;
            if live.len() < entries.len() {
                owned.retain(&live)?;
            }
        }
        Ok(tour)
    }
}
