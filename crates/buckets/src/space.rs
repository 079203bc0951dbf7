//! Allocating and freeing whole pages.
//!
//! A page is free if it says so. The free-space map is only a hint, which VACUUM repairs.

use crate::page::{BODY_BYTES, Kind};
use crate::{Block, Index, Pages, Result};

/// The room noted for a free page: more than a page in use can have.
pub(crate) const WHOLE_PAGE: usize = BODY_BYTES + 8;

impl<P: Pages> Index<P> {
    /// A free page, locked. It stays free until the caller changes it.
    pub(crate) fn allocate(&self) -> (Block, P::Exclusive<'_>) {
        loop {
            let known = self.pages.find_room(WHOLE_PAGE);
            let block = known.inspect(|&block| self.pages.note_room(block, 0));
            let block = block.unwrap_or_else(|| self.pages.extend());
            if let Some(page) = self.pages.try_lock(block).filter(|page| page.kind == Kind::FREE) {
                return (block, page);
            }
        }
    }

    /// Frees a page of a bucket that is not in the directory, unless somebody else has.
    pub(crate) fn free_page_of(&self, bucket: u64, block: Block) -> Result<()> {
        let mut page = self.pages.lock(block)?;
        if page.bucket() == Some(bucket) {
            // The body is left as it is, to keep the WAL record small.
            self.pages.change([&mut page], |[page]| page.kind = Kind::FREE);
            drop(page);
            self.pages.note_room(block, WHOLE_PAGE);
        }
        Ok(())
    }
}
