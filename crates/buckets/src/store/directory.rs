//! The directory: a [chain](crate::page::chain) of pages with a slot for each bucket's downlink.
//!
//! A page's body has an array of [`Header`]s at its start, and at its end an array of the bodies of
//! the buckets' regions. A bucket keeps its slot for life, and directory pages are never freed.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, from_bytes, from_bytes_mut};
use memory::MakeRoom;

use super::covers::DirectoryPage;
use super::entries::Geometry;
use super::open::Store;
use crate::error::{Error, Result, ensure};
use crate::page::{BODY_BYTES, Block, Kind, Page, Pages, chain};

/// A place in the directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Slot {
    pub block: Block,
    pub number: u16,
}

/// A bucket as the directory once showed it. It may have been replaced since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bucket {
    pub(crate) id: u64,
    pub(crate) head: Block,
    pub(crate) slot: Slot,
}

impl Bucket {
    /// The error for a bucket that the directory lists though its pages are gone.
    pub(crate) fn lost(self) -> Error {
        Error::Damaged { block: self.head, fault: "a bucket has lost a page" }
    }
}

/// What a scheme says of all the entries of a bucket.
#[derive(Clone, Default, PartialEq)]
pub struct Region<Body = Vec<u8>> {
    pub header: [u8; 12],
    /// Of [`Geometry::region_bytes`](super::Geometry).
    pub body: Body,
}

impl Region {
    pub fn borrowed(&self) -> Region<&[u8]> {
        Region { header: self.header, body: &self.body }
    }
}

impl Region<&[u8]> {
    pub fn to_owned(&self) -> Region {
        Region { header: self.header, body: self.body.to_vec() }
    }
}

/// The contents of a slot.
pub struct Downlink<'a> {
    pub bucket: Bucket,
    pub region: Region<&'a [u8]>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    /// 0 in a vacant slot.
    id: u64,
    head: Block,
    region: [u8; 12],
}

/// A bucket whose pages are written, and what its downlink will say of it.
pub(crate) struct NewDownlink {
    pub id: u64,
    pub head: Block,
    pub region: Region,
}

impl NewDownlink {
    pub fn in_slot(&self, slot: Slot) -> Bucket {
        Bucket { id: self.id, head: self.head, slot }
    }
}

pub(super) fn slots_in_a_page(geometry: Geometry) -> usize {
    BODY_BYTES / (size_of::<Header>() + geometry.region_bytes)
}

impl<P: Pages> Store<P> {
    /// This one is never vacated, so there is always a bucket to insert into.
    pub(crate) fn first_slot(&self) -> Slot {
        Slot { block: self.meta.directory, number: 0 }
    }

    /// Those that are for buckets.
    pub(crate) fn slots_per_page(&self) -> usize {
        slots_in_a_page(self.geometry) - usize::from(self.has_covers())
    }

    /// Where a slot's header and the body of its region are in its page.
    #[inline]
    fn parts(&self, number: u16) -> (Range<usize>, Range<usize>) {
        let (header, body, number) =
            (size_of::<Header>(), self.geometry.region_bytes, usize::from(number));
        let start = BODY_BYTES - (slots_in_a_page(self.geometry) - number) * body;
        (number * header..(number + 1) * header, start..start + body)
    }

    #[inline]
    pub(super) fn read_slot<'a>(&self, page: &'a Page, slot: Slot) -> Downlink<'a> {
        let (header, body) = self.parts(slot.number);
        let Header { id, head, region } = *from_bytes(&page.body[header]);
        let region = Region { header: region, body: &page.body[body] };
        Downlink { bucket: Bucket { id, head, slot }, region }
    }

    /// `None` vacates the slot.
    pub(super) fn write_slot(&self, page: &mut Page, slot: Slot, downlink: Option<&NewDownlink>) {
        match downlink {
            Some(downlink) => self.put_slot(page, slot, downlink),
            None => page.body[self.parts(slot.number).0].fill(0),
        }
        self.mend_cover(page);
    }

    pub(super) fn put_slot(&self, page: &mut Page, slot: Slot, downlink: &NewDownlink) {
        let ((header, body), &NewDownlink { id, head, ref region }) =
            (self.parts(slot.number), downlink);
        *from_bytes_mut(&mut page.body[header]) = Header { id, head, region: region.header };
        page.body[body].copy_from_slice(&region.body);
    }

    /// All the slots of a page, vacant ones too.
    fn slots<'a>(&self, page: &'a Page, block: Block) -> impl Iterator<Item = Downlink<'a>> {
        (0..self.slots_per_page() as u16)
            .map(move |number| self.read_slot(page, Slot { block, number }))
    }

    pub(super) fn listed<'a>(
        &self,
        page: &'a Page,
        block: Block,
    ) -> impl Iterator<Item = Downlink<'a>> {
        self.slots(page, block).filter(|slot| slot.bucket.id != 0)
    }

    pub(super) fn vacancy(&self, page: &Page, block: Block) -> Option<Slot> {
        self.slots(page, block)
            .map(|slot| slot.bucket)
            .find(|bucket| bucket.id == 0)
            .map(|b| b.slot)
    }

    /// Visits every page that has buckets, and perhaps some twice if a vacuum is running.
    pub(super) fn walk_directory(&self, mut visit: impl FnMut(Block, &Page)) -> Result<()> {
        let mut any = false;
        chain::walk(&self.pages, self.meta.directory, |block, page| {
            if self.listed(page, block).next().is_some() {
                any = true;
                visit(block, page);
            }
            true
        })?;
        ensure(any, self.meta.directory, "the directory lists no bucket")
    }

    /// Visits every bucket, and perhaps some twice if a vacuum is running.
    pub fn read_directory(&self, mut visit: impl FnMut(Downlink)) -> Result<()> {
        self.walk_directory(|block, page| self.listed(page, block).for_each(&mut visit))
    }

    /// The buckets of one directory page.
    pub(crate) fn buckets_on(&self, block: Block) -> Result<Vec<Bucket>> {
        let page = self.pages.read(block)?;
        ensure(page.kind == Kind::DIRECTORY, block, chain::OUT_OF_PLACE)?;
        Ok(self.listed(&page, block).map(|downlink| downlink.bucket).collect())
    }

    /// Visits whichever bucket has the slot of one that is `gone`, or else another of its page.
    /// Returns false if there is none.
    pub(crate) fn read_heir(&self, gone: Bucket, visit: impl FnOnce(Downlink)) -> Result<bool> {
        let page = self.pages.read(gone.slot.block)?;
        ensure(page.kind == Kind::DIRECTORY, gone.slot.block, chain::OUT_OF_PLACE)?;
        let heir = match self.read_slot(&page, gone.slot) {
            heir if heir.bucket == gone => return Err(gone.lost()),
            heir if heir.bucket.id != 0 => Some(heir),
            _ => self.listed(&page, gone.slot.block).next(),
        };
        Ok(heir.map(visit).is_some())
    }

    /// The first directory page from `block` on that had so many vacant `slots`, which is added if
    /// need be. The way there may be long, so the caller must hold no lock.
    pub(crate) fn page_with_room(&self, mut block: Block, slots: usize) -> Result<Block> {
        loop {
            let mut full = true;
            block = chain::walk(&self.pages, block, |block, page| {
                full = self.listed(page, block).count() + slots > self.slots_per_page();
                full
            })?;
            if !full {
                return Ok(block);
            }
            chain::extend(&self.pages, block)?;
        }
    }

    /// Makes the directory's empty pages available to later splits.
    pub(crate) fn vacuum_directory(&self) -> Result<()> {
        chain::recycle(&self.pages, self.meta.directory, |block, page| {
            self.listed(page, block).next().is_none()
        })
    }

    /// Checks the directory page of a bucket that the caller owns.
    pub(super) fn downlink<'a>(&self, page: &'a Page, bucket: Bucket) -> Result<Downlink<'a>> {
        let downlink = self.read_slot(page, bucket.slot);
        ensure(page.kind == Kind::DIRECTORY, bucket.slot.block, chain::OUT_OF_PLACE)?;
        ensure(downlink.bucket == bucket, bucket.slot.block, "a bucket's slot is not its own")?;
        Ok(downlink)
    }
}

/// What a reader needs to reach every row while buckets are replaced around it.
#[derive(Default)]
pub struct DirectoryScan {
    /// The ids of the buckets visited. Most scans never look one up, so they are sorted only then.
    known: Vec<u64>,
}

impl DirectoryScan {
    /// Visits the buckets that no earlier call has. Call it at the start, and again with each
    /// bucket that turns out to be `gone`.
    pub fn discover<P: Pages>(
        &mut self,
        store: &Store<P>,
        gone: Option<Bucket>,
        mut visit: impl FnMut(Downlink),
    ) -> Result<()> {
        let (mut listed, earlier) = (None, self.known.len());
        self.known.sort_unstable();
        store.read_directory(|downlink| {
            listed = listed.or(gone.filter(|gone| gone.id == downlink.bucket.id));
            if self.known[..earlier].binary_search(&downlink.bucket.id).is_err() {
                self.known.make_room(1).push(downlink.bucket.id);
                visit(downlink);
            }
        })?;
        listed.map_or(Ok(()), |bucket| Err(bucket.lost()))
    }

    /// Visits the buckets of a page whose cover has been read, and returns true. Or it finds that
    /// rows have left the page, and the caller must [discover](Self::discover) all buckets instead.
    pub fn open<P: Pages>(
        &mut self,
        store: &Store<P>,
        page: DirectoryPage,
        mut visit: impl FnMut(Downlink),
    ) -> Result<bool> {
        store.read_covered(page, |downlink| {
            self.known.make_room(1).push(downlink.bucket.id);
            visit(downlink);
        })
    }

    /// The ids of the buckets visited, in order.
    pub(crate) fn into_seen(mut self) -> Vec<u64> {
        self.known.sort_unstable();
        self.known
    }
}
