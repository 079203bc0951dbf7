//! The directory's upper level. Each of its pages has a *cover*: a region that holds those of all its
//! buckets, so that a search need not look at them until it gets that far.
//!
//! The cover is in the page's last slot, and changes with the others. In place of a bucket's first
//! page, that slot counts the times that rows have left for another directory page.

use super::directory::{self, Bucket, Downlink, NewDownlink, Region, Slot};
use super::entries::Geometry;
use super::open::Store;
use crate::error::{Result, ensure};
use crate::page::{Block, Kind, Page, Pages, chain};

/// Makes the cover of some regions of an index of this width. It gives the same bytes on every CPU.
pub type Cover = fn(width: usize, &[Region<&[u8]>]) -> Region;

/// Whether a page has enough slots to spare one.
pub(super) fn fit(geometry: Geometry) -> bool {
    directory::slots_in_a_page(geometry) >= 4
}

/// A directory page, as it was when its cover was read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct DirectoryPage {
    block: Block,
    /// A page that is moved to the end gets a new stamp, and counts its departures afresh.
    stamp: u32,
    departures: u32,
}

impl<P: Pages> Store<P> {
    pub fn has_covers(&self) -> bool {
        self.geometry.cover.is_some()
    }

    fn cover_slot(&self) -> Slot {
        Slot { block: 0, number: self.slots_per_page() as u16 }
    }

    fn stored_cover<'a>(&self, block: Block, page: &'a Page) -> (DirectoryPage, Region<&'a [u8]>) {
        let Downlink { bucket: Bucket { head: departures, .. }, region } =
            self.read_slot(page, self.cover_slot());
        (DirectoryPage { block, stamp: chain::stamp(page), departures }, region)
    }

    /// What a page's cover should be. An empty page needs none.
    fn true_cover(&self, page: &Page) -> Option<Region> {
        let cover = self.geometry.cover?;
        let regions: Vec<_> = self.listed(page, 0).map(|downlink| downlink.region).collect();
        (!regions.is_empty()).then(|| cover(self.width(), &regions))
    }

    /// Brings a page's cover up to date with its slots.
    pub(super) fn mend_cover(&self, page: &mut Page) {
        if let Some(region) = self.true_cover(page) {
            let head = self.stored_cover(0, page).0.departures;
            self.put_slot(page, self.cover_slot(), &NewDownlink { id: 0, head, region });
        }
    }

    /// Notes that rows are moving from this page to another.
    pub(super) fn count_departure(&self, page: &mut Page) {
        if self.has_covers() {
            let (DirectoryPage { departures, .. }, region) = self.stored_cover(0, page);
            let (head, region) = (departures.wrapping_add(1), region.to_owned());
            self.put_slot(page, self.cover_slot(), &NewDownlink { id: 0, head, region });
        }
    }

    /// Visits the cover of every page that has buckets, and perhaps some twice if a vacuum is
    /// running. The index must [have covers](Self::has_covers).
    pub fn read_covers(&self, mut visit: impl FnMut(DirectoryPage, Region<&[u8]>)) -> Result<()> {
        self.walk_directory(|block, page| {
            let (seen, cover) = self.stored_cover(block, page);
            visit(seen, cover);
        })
    }

    /// Visits a page's buckets, unless rows may have left it since its cover was read.
    pub(super) fn read_covered(
        &self,
        seen: DirectoryPage,
        visit: impl FnMut(Downlink),
    ) -> Result<bool> {
        let page = self.pages.read(seen.block)?;
        ensure(page.kind == Kind::DIRECTORY, seen.block, chain::OUT_OF_PLACE)?;
        let has_its_rows = self.stored_cover(seen.block, &page).0 == seen;
        if has_its_rows {
            self.listed(&page, seen.block).for_each(visit);
        }
        Ok(has_its_rows)
    }

    pub(crate) fn check_covers(&self) -> Result<()> {
        let mut wrong = None;
        self.walk_directory(|block, page| {
            if self
                .true_cover(page)
                .is_some_and(|cover| cover.borrowed() != self.stored_cover(block, page).1)
            {
                wrong = Some(block);
            }
        })?;
        ensure(wrong.is_none(), wrong.unwrap_or(0), "a cover is not that of its buckets' regions")
    }
}
