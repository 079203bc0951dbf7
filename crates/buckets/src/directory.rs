//! The directory: a chain of pages, from block 1, with a slot for each bucket.
//!
//! A page's body has three arrays: of [`Header`]s, of boxes and of centres. Scans read the first
//! two, and inserts the first and the last. A bucket keeps its slot for life, and directory pages
//! are never freed.

use std::collections::HashSet;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, from_bytes, from_bytes_mut};
use transport::signature::{BoundingBox, Layout, Signature};
use transport::{Rounding, Scale};

use crate::entries::EntrySlice;
use crate::error::ensure;
use crate::page::{BODY_BYTES, Kind, NO_BLOCK};
use crate::{Block, Index, Page, Pages, Result};

/// A place in the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub block: Block,
    pub number: u16,
}

impl Slot {
    /// This one is never vacated, so there is always a bucket to insert into.
    pub const FIRST: Self = Self {
        block: 1,
        number: 0,
    };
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
}

/// Where a slot's parts are in the body of its page.
struct Parts {
    header: Range<usize>,
    low: Range<usize>,
    high: Range<usize>,
    centre: Range<usize>,
}

fn slots_per_page(layout: Layout) -> u16 {
    (BODY_BYTES / (size_of::<Header>() + 3 * layout.bytes())) as u16
}

impl Parts {
    #[inline]
    fn of(layout: Layout, number: u16) -> Self {
        let (bytes, slots, number) = (
            layout.bytes(),
            usize::from(slots_per_page(layout)),
            usize::from(number),
        );
        let item =
            |start: usize, size: usize, at: usize| start + at * size..start + (at + 1) * size;
        let (boxes, centres) = (BODY_BYTES - 3 * slots * bytes, BODY_BYTES - slots * bytes);
        Self {
            header: item(0, size_of::<Header>(), number),
            low: item(boxes, bytes, 2 * number),
            high: item(boxes, bytes, 2 * number + 1),
            centre: item(centres, bytes, number),
        }
    }
}

/// The contents of a slot.
pub(crate) struct Listing<'a> {
    pub bucket: Bucket,
    pub bounds: BoundingBox<&'a [u8]>,
    pub centre: Signature<'a>,
}

impl<'a> Listing<'a> {
    #[inline]
    pub fn read(page: &'a Page, layout: Layout, slot: Slot) -> Self {
        let parts = Parts::of(layout, slot.number);
        let header: &Header = from_bytes(&page.body[parts.header]);
        Self {
            bucket: Bucket {
                id: header.id,
                head: header.head,
                slot,
            },
            bounds: BoundingBox {
                scale: header.box_scale,
                low: &page.body[parts.low],
                high: &page.body[parts.high],
            },
            centre: Signature {
                rounding: Rounding {
                    scale: header.centre_scale,
                    error: 0,
                },
                codes: &page.body[parts.centre],
            },
        }
    }
}

/// A bucket whose pages are written, and what its slot will say of it.
pub(crate) struct NewBucket {
    id: u64,
    head: Block,
    bounds: BoundingBox,
    centre: (Scale, Vec<u8>),
}

impl NewBucket {
    pub fn new(layout: Layout, id: u64, head: Block, entries: EntrySlice) -> Self {
        let mut mean = vec![0.0; layout.bytes()];
        let share = (entries.entries.len() as f64).recip();
        for signature in entries.signatures() {
            mean.iter_mut()
                .zip(layout.decode(signature))
                .for_each(|(mean, sum)| *mean += share * sum);
        }
        let mut codes = vec![0; layout.bytes()];
        let centre = (layout.encode(&mean, &mut codes).scale, codes);
        Self {
            id,
            head,
            bounds: layout.enclose(entries.signatures()),
            centre,
        }
    }

    pub fn write(&self, page: &mut Page, layout: Layout, slot: Slot) {
        let parts = Parts::of(layout, slot.number);
        let Self {
            id,
            head,
            centre: (centre_scale, ref centre),
            ..
        } = *self;
        *from_bytes_mut(&mut page.body[parts.header]) = Header {
            id,
            head,
            box_scale: self.bounds.scale,
            centre_scale,
        };
        page.body[parts.centre].copy_from_slice(centre);
        write_box(page, layout, slot, &self.bounds);
    }
}

pub(crate) fn write_box(page: &mut Page, layout: Layout, slot: Slot, bounds: &BoundingBox) {
    let parts = Parts::of(layout, slot.number);
    from_bytes_mut::<Header>(&mut page.body[parts.header]).box_scale = bounds.scale;
    page.body[parts.low].copy_from_slice(&bounds.low);
    page.body[parts.high].copy_from_slice(&bounds.high);
}

pub(crate) fn vacate(page: &mut Page, layout: Layout, slot: Slot) {
    page.body[Parts::of(layout, slot.number).header].fill(0);
}

/// All the slots of a page, vacant ones too.
fn listings(page: &Page, layout: Layout, block: Block) -> impl Iterator<Item = Listing<'_>> {
    (0..slots_per_page(layout))
        .map(move |number| Listing::read(page, layout, Slot { block, number }))
}

/// A vacant slot of a page.
pub(crate) fn vacancy(page: &Page, layout: Layout, block: Block) -> Option<Slot> {
    listings(page, layout, block)
        .find(|listing| listing.bucket.id == 0)
        .map(|listing| listing.bucket.slot)
}

const OUT_OF_PLACE: &str = "a directory page is missing or out of order";

impl<P: Pages> Index<P> {
    pub(crate) fn create_directory(&self) -> Result<()> {
        assert_eq!(self.pages.extend(), Slot::FIRST.block);
        let mut page = self.pages.lock(Slot::FIRST.block)?;
        self.pages
            .change([&mut page], |[page]| page.reset(Kind::DIRECTORY, 0));
        Ok(())
    }

    /// Visits the directory's pages from `block` on, until `visit` returns false. Returns the last.
    fn walk_directory(
        &self,
        mut block: Block,
        between_pages: impl Fn(),
        mut visit: impl FnMut(Block, &Page) -> bool,
    ) -> Result<Block> {
        let mut expected = (block == Slot::FIRST.block).then_some(0);
        loop {
            let page = self.pages.read(block)?;
            ensure(
                page.is(Kind::DIRECTORY, expected.unwrap_or(page.owner)),
                block,
                OUT_OF_PLACE,
            )?;
            self.pages.prefetch(page.next, 0..size_of::<Page>() * 2 / 3);
            if !visit(block, &page) || page.next == NO_BLOCK {
                return Ok(block);
            }
            (block, expected) = (page.next, Some(page.owner.wrapping_add(1)));
            drop(page);
            between_pages();
        }
    }

    /// Visits every bucket.
    pub(crate) fn read_directory(&self, mut visit: impl FnMut(Listing)) -> Result<()> {
        let mut any = false;
        let pause = || self.pages.pause();
        self.walk_directory(Slot::FIRST.block, pause, |block, page| {
            for listing in
                listings(page, self.layout, block).filter(|listing| listing.bucket.id != 0)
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
                    full = vacancy(page, self.layout, block).is_none();
                    full
                },
            )?;
            if !full {
                return Ok(block);
            }
            let mut last = self.pages.lock(block)?;
            if last.next == NO_BLOCK {
                let (added, mut page) = self.allocate();
                self.pages.change([&mut last, &mut page], |[last, page]| {
                    page.reset(Kind::DIRECTORY, last.owner.wrapping_add(1));
                    last.next = added;
                });
            }
        }
    }

    /// Checks the directory page of a bucket that the caller owns.
    pub(crate) fn listing<'a>(&self, page: &'a Page, bucket: Bucket) -> Result<Listing<'a>> {
        let listing = Listing::read(page, self.layout, bucket.slot);
        ensure(
            page.kind == Kind::DIRECTORY,
            bucket.slot.block,
            OUT_OF_PLACE,
        )?;
        ensure(
            listing.bucket == bucket,
            bucket.slot.block,
            "a bucket's slot is not its own",
        )?;
        Ok(listing)
    }
}

/// What a reader needs to reach every row while buckets are replaced around it.
#[derive(Default)]
pub(crate) struct Tour {
    known: HashSet<u64, foldhash::fast::RandomState>,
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
        let mut listed = None;
        index.read_directory(|listing| {
            listed = listed.or(gone.filter(|gone| gone.id == listing.bucket.id));
            if self.known.insert(listing.bucket.id) {
                visit(listing);
            }
        })?;
        listed.map_or(Ok(()), |bucket| Err(bucket.lost()))
    }

    pub fn has_seen(&self, bucket: u64) -> bool {
        self.known.contains(&bucket)
    }
}

impl Bucket {
    /// The error for a bucket that the directory lists though its pages are gone.
    pub fn lost(self) -> crate::Error {
        crate::Error::Damaged {
            block: self.head,
            fault: "a bucket has lost a page",
        }
    }
}
