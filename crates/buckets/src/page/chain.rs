//! The order of the directory's pages.
//!
//! A new bucket is never listed ahead of the one that it replaces, so as data drifts the early
//! pages fall empty. VACUUM moves those to the end, where they can be filled again. Each page has a
//! stamp, higher than any before it in the chain, and knows the stamp of the next. A reader that
//! finds another has been led to a page that has moved, and starts again.

use memory::MakeRoom;

use super::layout::{Block, Kind, NO_BLOCK, Page, Pages};
use super::space;
use crate::error::{Error, Result, ensure};

pub const OUT_OF_PLACE: &str = "a directory page is missing or out of order";

// A directory page's `owner` is its stamp and then the next page's, 32 bits each.
pub fn stamp(page: &Page) -> u32 {
    (page.owner >> 32) as u32
}

fn next_stamp(page: &Page) -> u32 {
    page.owner as u32
}

fn link(page: &mut Page, next: Block, next_stamp: u32) {
    (page.next, page.owner) = (next, u64::from(stamp(page)) << 32 | u64::from(next_stamp));
}

/// The stamp of a page that is to follow `last`.
fn stamp_after(last: &Page) -> Result<u32> {
    stamp(last).checked_add(1).ok_or(Error::Worn("directory pages"))
}

/// Makes `page`, at `block`, an empty page that follows `last`.
fn append(last: &mut Page, page: &mut Page, block: Block, new_stamp: u32) {
    page.reset(Kind::DIRECTORY, u64::from(new_stamp) << 32);
    link(last, block, new_stamp);
}

/// Visits the pages from `start` on, some perhaps twice, until `visit` returns false. Returns
/// the last one visited.
pub fn walk(
    pages: &impl Pages,
    start: Block,
    mut visit: impl FnMut(Block, &Page) -> bool,
) -> Result<Block> {
    let (mut block, mut expected, mut misled_by) = (start, None, None);
    loop {
        let page = pages.read(block)?;
        ensure(page.kind == Kind::DIRECTORY, block, OUT_OF_PLACE)?;
        if expected.is_some_and(|expected| expected != stamp(&page)) {
            // A move mends the link as it breaks it, so only damage misleads twice.
            ensure(misled_by != expected, block, OUT_OF_PLACE)?;
            (block, misled_by, expected) = (start, expected, None);
        } else {
            pages.prefetch_page(page.next);
            if !visit(block, &page) || page.next == NO_BLOCK {
                return Ok(block);
            }
            ensure(next_stamp(&page) > stamp(&page), block, OUT_OF_PLACE)?;
            (block, expected) = (page.next, Some(next_stamp(&page)));
        }
        drop(page);
        pages.pause();
    }
}

/// Adds an empty page after `block`, if that is still the last.
pub fn extend(pages: &impl Pages, block: Block) -> Result<()> {
    let mut last = pages.lock(block)?;
    if last.next == NO_BLOCK {
        let stamp = stamp_after(&last)?;
        let (added, mut page) = space::allocate(pages);
        pages.change([&mut last, &mut page], |[last, page]| append(last, page, added, stamp));
    }
    Ok(())
}

/// Moves to the end each empty page that is ahead of a page in use. Only VACUUM reorders pages,
/// so the order that it reads here still holds when it locks them.
pub fn recycle(
    pages: &impl Pages,
    first: Block,
    is_empty: impl Fn(Block, &Page) -> bool,
) -> Result<()> {
    let mut chain = Vec::new();
    let mut end = walk(pages, first, |block, page| {
        chain.make_room(1).push((block, is_empty(block, page)));
        true
    })?;
    let last_used = chain.iter().rposition(|&(_, empty)| !empty).unwrap_or(0);

    let mut before = first;
    for &(block, was_empty) in chain[..last_used].iter().skip(1) {
        pages.pause();
        if was_empty {
            let (mut previous, mut page) = (pages.lock(before)?, pages.lock(block)?);
            let mut last = pages.lock(end)?;
            if is_empty(block, &page)
                && last.next == NO_BLOCK
                && let Ok(stamp) = stamp_after(&last)
            {
                pages.change([&mut previous, &mut page, &mut last], |[previous, page, last]| {
                    link(previous, page.next, next_stamp(page));
                    append(last, page, block, stamp);
                });
                end = block;
                continue;
            }
        }
        before = block;
    }
    Ok(())
}
