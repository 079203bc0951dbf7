//! Allocating and freeing whole pages.
//!
//! A page is free if it says so. The free-space map is only a hint, which VACUUM repairs.

use super::layout::{BODY_BYTES, Block, Kind, NO_BLOCK, Page, Pages};
use crate::error::Result;

/// The room noted for a free page: more than a page in use can have.
pub const WHOLE_PAGE: usize = BODY_BYTES + 8;

/// A free page, locked. It stays free until the caller changes it.
pub fn allocate<P: Pages>(pages: &P) -> (Block, P::Exclusive<'_>) {
    loop {
        let known = pages.find_room(WHOLE_PAGE).inspect(|&block| pages.note_room(block, 0));
        let block = known.unwrap_or_else(|| pages.extend());
        if let Some(page) = pages.try_lock(block).filter(|page| page.kind == Kind::FREE) {
            return (block, page);
        }
    }
}

/// Adds an empty page, while nobody else is using the index.
pub fn create(pages: &impl Pages, kind: Kind, owner: u64) -> Result<Block> {
    let block = pages.extend();
    pages.change([&mut pages.lock(block)?], |[page]| page.reset(kind, owner));
    Ok(block)
}

/// Frees the pages of a chain from `block` on, for as long as they are still the caller's.
pub fn free_chain(
    pages: &impl Pages,
    mut block: Block,
    is_own: impl Fn(&Page) -> bool,
) -> Result<()> {
    while block != NO_BLOCK {
        let mut page = pages.lock(block)?;
        if !is_own(&page) {
            break;
        }
        // The body is left as it is, to keep the WAL record small.
        pages.change([&mut page], |[page]| page.kind = Kind::FREE);
        let next = page.next;
        drop(page);
        pages.note_room(block, WHOLE_PAGE);
        block = next;
    }
    Ok(())
}
