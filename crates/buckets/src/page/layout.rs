//! The header that all pages share, and what the index asks of their storage.

use std::ops::{Deref, Range};

use bytemuck::{Pod, Zeroable};

use crate::error::Result;

/// The number of a page.
pub type Block = u32;

/// Ends a chain. Block 0 is the metapage, to which nothing points.
pub(crate) const NO_BLOCK: Block = 0;

pub(crate) const BODY_BYTES: usize = 8152;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Kind(u16);

impl Kind {
    /// So a page of zeros, as a crash leaves at the end of the file, is free.
    pub const FREE: Self = Self(0);
    pub const META: Self = Self(1);
    pub const DIRECTORY: Self = Self(2);
    pub const ENTRIES: Self = Self(3);
    pub const RECORDS: Self = Self(4);
    pub const CENTROIDS: Self = Self(5);
}

/// What follows PostgreSQL's own header in an 8 kB page. Fields are in the machine's byte order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Page {
    pub(crate) kind: Kind,
    /// The entries or the centroids on it.
    pub(crate) count: u16,
    pub(crate) next: Block,
    /// Its bucket and position, a directory page's stamps, or the id of its first centroid.
    pub(crate) owner: u64,
    pub(crate) body: [u8; BODY_BYTES],
}

impl Page {
    pub(crate) fn reset(&mut self, kind: Kind, owner: u64) {
        *self = Self { kind, owner, ..Self::zeroed() };
    }
}

/// A growing array of pages with locks, atomic changes and a lossy map of free space.
///
/// Asking for a page that does not exist, or that the caller has locked already, is
/// [`Error::Damaged`](crate::Error::Damaged): only a bad pointer leads there.
pub trait Pages {
    type Shared<'a>: Deref<Target = Page>
    where
        Self: 'a;
    type Exclusive<'a>: Deref<Target = Page>
    where
        Self: 'a;

    fn count(&self) -> Block;

    fn read(&self, block: Block) -> Result<Self::Shared<'_>>;

    /// Advises that these bytes of a page, if it exists, will be read soon.
    fn prefetch(&self, _block: Block, _bytes: Range<usize>) {}

    /// Advises that those of these pages that exist may be read before long, which matters only
    /// if they are on a disk.
    fn read_ahead(&self, _blocks: impl IntoIterator<Item = Block>) {}

    /// Prepares to read through a page. The CPU's own prefetcher does best once it has been started
    /// in each 4 kB of it.
    fn prefetch_page(&self, block: Block) {
        if block != NO_BLOCK {
            self.prefetch(block, 0..512);
            self.prefetch(block, 4096..4352);
        }
    }

    fn lock(&self, block: Block) -> Result<Self::Exclusive<'_>>;

    /// Locks a page only if it exists and nobody, the caller included, holds it.
    fn try_lock(&self, block: Block) -> Option<Self::Exclusive<'_>>;

    /// Adds a page of zeros, unlocked.
    fn extend(&self) -> Block;

    /// Edits up to four pages. Readers, standbys and crash recovery see all of it or none.
    fn change<const N: usize>(
        &self,
        pages: [&mut Self::Exclusive<'_>; N],
        edit: impl FnOnce([&mut Page; N]),
    );

    /// Remembers, perhaps, that a page has room for `bytes`.
    fn note_room(&self, block: Block, bytes: usize);

    /// A page last noted to have room for `bytes`.
    fn find_room(&self, bytes: usize) -> Option<Block>;

    /// Called often, with no lock held. It may sleep, or cancel the work by unwinding.
    fn pause(&self);
}
