//! The order of the directory's pages.
//!
//! A new bucket is never listed ahead of the one that it replaces, so as data drifts the early
//! pages fall empty. VACUUM moves those to the end, where they can be filled again. Each page has a
//! stamp, higher than any before it in the chain, and knows the stamp of the next. A reader that
//! finds another has been led to a page that has moved, and starts again.

use crate::directory::Slot;
use crate::error::ensure;
use crate::page::{Kind, NO_BLOCK};
use crate::{Block, Index, Page, Pages, Result};

pub(crate) const OUT_OF_PLACE: &str = "a directory page is missing or out of order";

// A directory page's `owner` is its stamp and then the next page's, 32 bits each.
fn stamp(page: &Page) -> u32 {
    (page.owner >> 32) as u32
}

fn next_stamp(page: &Page) -> u32 {
    page.owner as u32
}

fn link(page: &mut Page, next: Block, next_stamp: u32) {
    (page.next, page.owner) = (next, u64::from(stamp(page)) << 32 | u64::from(next_stamp));
}

/// Makes `page`, at `block`, an empty page that follows `last`.
fn append(last: &mut Page, page: &mut Page, block: Block) {
    let new_stamp = stamp(last).wrapping_add(1);
    page.reset(Kind::DIRECTORY, u64::from(new_stamp) << 32);
    link(last, block, new_stamp);
}

impl<P: Pages> Index<P> {
    pub(crate) fn create_directory(&self) -> Result<()> {
        assert_eq!(self.pages.extend(), Slot::FIRST.block);
        let mut page = self.pages.lock(Slot::FIRST.block)?;
        self.pages.change([&mut page], |[page]| page.reset(Kind::DIRECTORY, 0));
        Ok(())
    }

    /// Visits the pages from `start` on, some perhaps twice, until `visit` returns false. Returns
    /// the last one visited.
    pub(crate) fn walk_directory(
        &self,
        start: Block,
        between_pages: impl Fn(),
        mut visit: impl FnMut(Block, &Page) -> bool,
    ) -> Result<Block> {
        let (mut block, mut expected, mut misled_by) = (start, None, None);
        loop {
            let page = self.pages.read(block)?;
            ensure(page.kind == Kind::DIRECTORY, block, OUT_OF_PLACE)?;
            if expected.is_some_and(|expected| expected != stamp(&page)) {
                // A move mends the link as it breaks it, so only damage misleads twice.
                ensure(misled_by != expected, block, OUT_OF_PLACE)?;
                (block, misled_by, expected) = (start, expected, None);
            } else {
                self.prefetch_page(page.next);
                if !visit(block, &page) || page.next == NO_BLOCK {
                    return Ok(block);
                }
                ensure(next_stamp(&page) > stamp(&page), block, OUT_OF_PLACE)?;
                (block, expected) = (page.next, Some(next_stamp(&page)));
            }
            drop(page);
            between_pages();
        }
    }

    /// Adds an empty page after `block`, if that is still the last.
    pub(crate) fn extend_directory(&self, block: Block) -> Result<()> {
        let mut last = self.pages.lock(block)?;
        if last.next == NO_BLOCK {
            let (added, mut page) = self.allocate();
            self.pages.change([&mut last, &mut page], |[last, page]| append(last, page, added));
        }
        Ok(())
    }

    /// Moves to the end each empty page that is ahead of a page in use. Only VACUUM reorders pages,
    /// so the order that it reads here still holds when it locks them.
    pub(crate) fn recycle_directory(&self, is_empty: impl Fn(Block, &Page) -> bool) -> Result<()> {
        let (mut chain, pause) = (Vec::new(), || self.pages.pause());
        let mut end = self.walk_directory(Slot::FIRST.block, pause, |block, page| {
            chain.push((block, is_empty(block, page)));
            true
        })?;
        let last_used = chain.iter().rposition(|&(_, empty)| !empty).unwrap_or(0);

        let mut before = Slot::FIRST.block;
        for &(block, was_empty) in chain[..last_used].iter().skip(1) {
            pause();
            if was_empty {
                let (mut previous, mut page) = (self.pages.lock(before)?, self.pages.lock(block)?);
                let mut last = self.pages.lock(end)?;
                if is_empty(block, &page) && last.next == NO_BLOCK {
                    self.pages.change(
                        [&mut previous, &mut page, &mut last],
                        |[previous, page, last]| {
                            link(previous, page.next, next_stamp(page));
                            append(last, page, block);
                        },
                    );
                    end = block;
                    continue;
                }
            }
            before = block;
        }
        Ok(())
    }
}
