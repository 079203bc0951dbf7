//! The directory: a chain of pages, from block 1, with a slot for each bucket.
//!
//! A page's body has an array of [`Header`]s at its start, and at its end an array of the buckets'
//! centres and boxes. A bucket keeps its slot for life, and directory pages are never freed.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, from_bytes, from_bytes_mut};
use transport::Scale;
use transport::signature::Region;

use crate::chain::OUT_OF_PLACE;
use crate::error::ensure;
use crate::hash::Hash;
use crate::page::{BODY_BYTES, Kind};
use crate::{Block, Index, Page, Pages, Result};

/// A place in the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub block: Block,
    pub number: u16,
}

impl Slot {
    /// This one is never vacated, so there is always a bucket to insert into.
    pub const FIRST: Self = Self { block: 1, number: 0 };
}

/// A bucket as the directory once showed it. It may have been replaced since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bucket {
    pub id: u64,
    pub head: Block,
    pub slot: Slot,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// 0 in a vacant slot.
    id: u64,
    head: Block,
    box_scale: Scale,
    centre_scale: Scale,
    radius: f64,
}

fn slots_per_page(hash: &Hash) -> u16 {
    (BODY_BYTES / (size_of::<Header>() + 3 * hash.bytes())) as u16
}

/// Where a slot's header and its codes are in the body of its page.
#[inline]
fn parts(hash: &Hash, number: u16) -> (Range<usize>, Range<usize>) {
    let (header, codes, number) = (size_of::<Header>(), 3 * hash.bytes(), usize::from(number));
    let start = BODY_BYTES - (usize::from(slots_per_page(hash)) - number) * codes;
    (number * header..(number + 1) * header, start..start + codes)
}

/// The contents of a slot.
pub(crate) struct Listing<'a> {
    pub bucket: Bucket,
    pub region: Region<&'a [u8]>,
}

impl<'a> Listing<'a> {
    #[inline]
    pub fn read(page: &'a Page, hash: &Hash, slot: Slot) -> Self {
        let (header, codes) = parts(hash, slot.number);
        let Header { id, head, box_scale, centre_scale, radius } = *from_bytes(&page.body[header]);
        let (centre, sides) = page.body[codes].split_at(hash.bytes());
        let (low, high) = sides.split_at(hash.bytes());
        Self {
            bucket: Bucket { id, head, slot },
            region: Region { box_scale, low, high, centre_scale, centre, radius },
        }
    }
}

/// A bucket whose pages are written, and what its slot will say of it.
pub(crate) struct NewListing {
    pub id: u64,
    pub head: Block,
    pub region: Region,
}

impl NewListing {
    pub fn write(&self, page: &mut Page, hash: &Hash, slot: Slot) {
        let (header, codes) = parts(hash, slot.number);
        let Region { box_scale, ref low, ref high, centre_scale, ref centre, radius } = self.region;
        *from_bytes_mut(&mut page.body[header]) =
            Header { id: self.id, head: self.head, box_scale, centre_scale, radius };
        page.body[codes].copy_from_slice(&[&centre[..], low, high].concat());
    }
}

pub(crate) fn vacate(page: &mut Page, hash: &Hash, slot: Slot) {
    page.body[parts(hash, slot.number).0].fill(0);
}

/// All the slots of a page, vacant ones too.
fn listings<'a>(page: &'a Page, hash: &Hash, block: Block) -> impl Iterator<Item = Listing<'a>> {
    (0..slots_per_page(hash)).map(move |number| Listing::read(page, hash, Slot { block, number }))
}

/// A vacant slot of a page.
pub(crate) fn vacancy(page: &Page, hash: &Hash, block: Block) -> Option<Slot> {
    listings(page, hash, block)
        .find(|listing| listing.bucket.id == 0)
        .map(|listing| listing.bucket.slot)
}

impl<P: Pages> Index<P> {
    /// Visits every bucket, and perhaps some twice if a vacuum is running.
    pub(crate) fn read_directory(&self, mut visit: impl FnMut(Listing)) -> Result<()> {
        let mut any = false;
        let pause = || self.pages.pause();
        self.walk_directory(Slot::FIRST.block, pause, |block, page| {
            for listing in
                listings(page, &self.hash, block).filter(|listing| listing.bucket.id != 0)
            {
                any = true;
                visit(listing);
            }
            true
        })?;
        ensure(any, Slot::FIRST.block, "the directory lists no bucket")
    }

    /// The first directory page from `block` on that had a vacancy, which is added if need be.
    pub(crate) fn page_with_vacancy(&self, mut block: Block) -> Result<Block> {
        loop {
            let mut full = true;
            block = self.walk_directory(
                block,
                || (),
                |block, page| {
                    full = vacancy(page, &self.hash, block).is_none();
                    full
                },
            )?;
            if !full {
                return Ok(block);
            }
            self.extend_directory(block)?;
        }
    }

    /// Makes the directory's empty pages available to later splits.
    pub(crate) fn vacuum_directory(&self) -> Result<()> {
        self.recycle_directory(|block, page| {
            listings(page, &self.hash, block).all(|listing| listing.bucket.id == 0)
        })
    }

    /// Checks the directory page of a bucket that the caller owns.
    pub(crate) fn listing<'a>(&self, page: &'a Page, bucket: Bucket) -> Result<Listing<'a>> {
        let listing = Listing::read(page, &self.hash, bucket.slot);
        ensure(page.kind == Kind::DIRECTORY, bucket.slot.block, OUT_OF_PLACE)?;
        ensure(listing.bucket == bucket, bucket.slot.block, "a bucket's slot is not its own")?;
        Ok(listing)
    }
}

/// What a reader needs to reach every row while buckets are replaced around it.
#[derive(Default)]
pub(crate) struct Tour {
    /// The ids of the buckets visited. Most tours never look one up, so they are sorted only then.
    known: Vec<u64>,
}

impl Tour {
    /// Visits the buckets that no earlier call has. Call it at the start, and again with each
    /// bucket that turns out to be `gone`.
    pub fn discover<P: Pages>(
        &mut self,
        index: &Index<P>,
        gone: Option<Bucket>,
        mut visit: impl FnMut(Listing),
    ) -> Result<()> {
        let (mut listed, earlier) = (None, self.known.len());
        self.known.sort_unstable();
        index.read_directory(|listing| {
            listed = listed.or(gone.filter(|gone| gone.id == listing.bucket.id));
            if self.known[..earlier].binary_search(&listing.bucket.id).is_err() {
                self.known.push(listing.bucket.id);
                visit(listing);
            }
        })?;
        listed.map_or(Ok(()), |bucket| Err(bucket.lost()))
    }

    /// The ids of the buckets visited, in order.
    pub fn into_seen(mut self) -> Vec<u64> {
        self.known.sort_unstable();
        self.known
    }
}

impl Bucket {
    /// The error for a bucket that the directory lists though its pages are gone.
    pub fn lost(self) -> crate::Error {
        crate::Error::Damaged { block: self.head, fault: "a bucket has lost a page" }
    }
}
