//! An open index, and its metapage.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, from_bytes, from_bytes_mut};
use transport::signature::Layout;

use crate::error::ensure;
use crate::fourier::{Fourier, Parameters};
use crate::hash::Hash;
use crate::page::{CHAIN_LIMIT, Kind, NO_BLOCK};
use crate::{Block, Error, Page, Pages, Result};

/// Raise this with any change to a stored structure, here or in `transport`.
pub const FORMAT_VERSION: u32 = 2;

/// The widest matrices that an index takes: a directory slot must fit a page.
pub const MAX_WIDTH: usize = 1024;

const MAGIC: [u8; 4] = *b"grph";
const META_BLOCK: Block = 0;

/// The values of [`Meta::hash`].
const SORTED: u64 = 0;
const FOURIER: u64 = 1;

/// The start of the metapage's body. The rest is zeros, so fields can be added.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Meta {
    magic: [u8; 4],
    version: u32,
    width: u64,
    nonce: u64,
    /// No bucket has had this id or a higher one.
    next_bucket: u64,
    hash: u64,
    fourier: Parameters,
}

impl Meta {
    /// The width must have been checked.
    fn hash(&self) -> Result<Hash> {
        if self.hash == SORTED {
            return Ok(Hash::Sorted(Layout::new(self.width as usize)));
        }
        ensure(self.hash == FOURIER, META_BLOCK, "the hash is of no known kind")?;
        ensure(self.fourier.are_valid(), META_BLOCK, "a parameter of the hash is out of range")?;
        Ok(Hash::Fourier(Arc::new(Fourier::new(self.fourier))))
    }

    fn of(page: &Page) -> &Self {
        from_bytes(&page.body[..size_of::<Self>()])
    }

    fn of_mut(page: &mut Page) -> &mut Self {
        from_bytes_mut(&mut page.body[..size_of::<Self>()])
    }
}

/// An index's pages, with the facts that never change after its build.
pub struct Index<P> {
    pub(crate) pages: P,
    pub(crate) width: usize,
    pub(crate) hash: Hash,
    /// Differs between builds, so that a cache can tell that it belongs to an earlier one.
    pub(crate) nonce: u64,
}

impl<P: Pages> Index<P> {
    pub fn open(pages: P) -> Result<Self> {
        let (kind, meta) = pages.read(META_BLOCK).map(|page| (page.kind, *Meta::of(&page)))?;
        ensure(kind == Kind::META && meta.magic == MAGIC, META_BLOCK, "it is not a metapage")?;
        if meta.version != FORMAT_VERSION {
            return Err(Error::UnknownVersion(meta.version));
        }
        let in_range = (1..=MAX_WIDTH as u64).contains(&meta.width);
        ensure(in_range, META_BLOCK, "the width is out of range")?;
        let width = meta.width as usize;
        Ok(Self { pages, width, hash: meta.hash()?, nonce: meta.nonce })
    }

    /// Writes the metapage to empty storage.
    pub(crate) fn create(pages: P, width: usize, nonce: u64) -> Result<Self> {
        let meta = Meta {
            magic: MAGIC,
            version: FORMAT_VERSION,
            width: width as u64,
            nonce,
            next_bucket: 1,
            hash: SORTED,
            fourier: Parameters::zeroed(),
        };
        assert_eq!(pages.extend(), META_BLOCK);
        pages.change([&mut pages.lock(META_BLOCK)?], |[page]| {
            page.reset(Kind::META, 0);
            *Meta::of_mut(page) = meta;
        });
        Self::open(pages)
    }

    /// Gives the `fourier` hash to an index that has no bucket yet.
    pub(crate) fn use_fourier(&mut self, parameters: Parameters) -> Result<()> {
        let mut page = self.pages.lock(META_BLOCK)?;
        self.pages.change([&mut page], |[page]| {
            let meta = Meta::of_mut(page);
            (meta.hash, meta.fourier) = (FOURIER, parameters);
        });
        self.hash = Meta::of(&page).hash()?;
        Ok(())
    }

    pub fn hash_name(&self) -> &'static str {
        match self.hash {
            Hash::Sorted(_) => "sorted",
            Hash::Fourier(_) => "fourier",
        }
    }

    pub fn pages(&self) -> &P {
        &self.pages
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Checks that the index can hold, or be searched for, a matrix of this (nodes, width).
    pub fn admit(&self, (nodes, width): (usize, usize)) -> Result<()> {
        if width != self.width {
            return Err(Error::WrongWidth { index: self.width, matrix: width });
        }
        Ok(transport::check_pair((nodes, width), (1, width))?)
    }

    /// Prepares to read through a page. The CPU's own prefetcher does best once it has been started
    /// in each 4 kB of it.
    pub(crate) fn prefetch_page(&self, block: Block) {
        if block != NO_BLOCK {
            self.pages.prefetch(block, 0..512);
            self.pages.prefetch(block, 4096..4352);
        }
    }

    pub(crate) fn next_bucket_id(&self) -> Result<u64> {
        Ok(Meta::of(&*self.pages.read(META_BLOCK)?).next_bucket)
    }

    pub(crate) fn take_bucket_id(&self) -> Result<u64> {
        let mut page = self.pages.lock(META_BLOCK)?;
        let id = Meta::of(&page).next_bucket;
        let in_range = (1..u64::MAX / CHAIN_LIMIT).contains(&id);
        ensure(in_range, META_BLOCK, "the next bucket's id is out of range")?;
        self.pages.change([&mut page], |[page]| Meta::of_mut(page).next_bucket = id + 1);
        Ok(id)
    }
}
