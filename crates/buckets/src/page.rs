//! The header that all pages share, and what the index asks of their storage.

use std::ops::{Deref, Range};

use bytemuck::{Pod, Zeroable};

use crate::Result;

/// The number of a page.
pub type Block = u32;

/// Ends a chain. Block 0 is the metapage, to which nothing points.
pub(crate) const NO_BLOCK: Block = 0;

pub(crate) const BODY_BYTES: usize = 8152;

/// The most pages that a bucket can have.
pub(crate) const CHAIN_LIMIT: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Kind(u16);

impl Kind {
    /// So a page of zeros, as a crash leaves at the end of the file, is free.
    pub const FREE: Self = Self(0);
    pub const META: Self = Self(1);
    pub const DIRECTORY: Self = Self(2);
    pub const SIGNATURES: Self = Self(3);
    pub const COPIES: Self = Self(4);
    pub const CENTRES: Self = Self(5);
}

/// What follows PostgreSQL's own header in an 8 kB page. Fields are in the machine's byte order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Page {
    pub(crate) kind: Kind,
    /// The entries on a signature page, or the centres on a page of them.
    pub(crate) count: u16,
    pub(crate) next: Block,
    /// A signature page's bucket and position, a directory page's stamps, or the number of the first centre.
    pub(crate) owner: u64,
    pub(crate) body: [u8; BODY_BYTES],
}

impl Page {
    pub(crate) fn reset(&mut self, kind: Kind, owner: u64) {
        *self = Self { kind, owner, ..Self::zeroed() };
    }

    pub(crate) fn is(&self, kind: Kind, owner: u64) -> bool {
        self.kind == kind && self.owner == owner
    }

    /// Makes this an empty signature page, at `position` in the chain of a bucket.
    pub(crate) fn reset_in_bucket(&mut self, id: u64, position: usize) {
        self.reset(Kind::SIGNATURES, id * CHAIN_LIMIT + position as u64);
    }

    /// The id of a signature page's bucket.
    pub(crate) fn bucket(&self) -> Option<u64> {
        (self.kind == Kind::SIGNATURES).then_some(self.owner / CHAIN_LIMIT)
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
