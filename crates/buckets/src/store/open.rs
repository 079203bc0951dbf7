//! An open store: its metapage, its bucket ids and its payloads.

use std::cell::Cell;

use bytemuck::Zeroable;

use super::entries::Geometry;
use super::filter::MAX_COLUMNS;
use super::meta::{
    COVERS, FEATURES, FORMAT_VERSION, LONG_RECORDS, MAGIC, META_BLOCK, Meta, Settings,
};
use super::{covers, format2};
use crate::error::{Error, Result, ensure};
use crate::page::records::{self, Units};
use crate::page::{Block, Kind, Pages, Place, space};
use crate::row::RowId;

/// The most pages that a bucket can have.
pub const CHAIN_LIMIT: u64 = 64;
/// Buckets have lower ids, so that an id and a position fit a page's `owner`.
pub const ID_LIMIT: u64 = u64::MAX / CHAIN_LIMIT;
/// The id of the first centroid stored. Centroid 0 is the origin.
pub const FIRST_CENTROID: usize = 1;

/// What searches have read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub buckets: u64,
    pub entries: u64,
    pub payloads: u64,
}

/// An index's pages, with the facts that never change after its build.
pub struct Store<P> {
    pub pages: P,
    pub(crate) meta: Meta,
    pub(crate) geometry: Geometry,
    units: Units,
    pub counters: Cell<Counters>,
}

impl<P: Pages> Store<P> {
    /// Reads the metapage of an index of `class`, with so many filter columns.
    pub(crate) fn read_meta(pages: &P, class: u32, columns: usize) -> Result<Meta> {
        format2::complete(Meta::read(pages)?).checked(class, columns)
    }

    pub(crate) fn new(pages: P, meta: Meta, geometry: Geometry) -> Self {
        let units = match meta.features & LONG_RECORDS {
            0 => format2::record_units(&meta),
            _ => Units { first: 0, each: 1 },
        };
        let cover = geometry.cover.filter(|_| meta.features & COVERS != 0 && covers::fit(geometry));
        let geometry = Geometry { columns: meta.columns as usize, cover, ..geometry };
        Self { pages, meta, geometry, units, counters: Cell::default() }
    }

    /// Writes an index with no bucket to empty storage.
    pub(crate) fn create(pages: P, class: u32, geometry: Geometry, nonce: u64) -> Result<Self> {
        assert!(geometry.columns <= MAX_COLUMNS);
        assert_eq!(space::create(&pages, Kind::META, 0)?, META_BLOCK);
        let (magic, version, features) = (MAGIC, FORMAT_VERSION, FEATURES);
        let mut meta =
            Meta { magic, version, nonce, next_bucket: 1, class, features, ..Meta::zeroed() };
        meta.columns = geometry.columns as u64;
        meta.directory = space::create(&pages, Kind::DIRECTORY, 0)?;
        if geometry.centroid_bytes > 0 {
            meta.centroids = space::create(&pages, Kind::CENTROIDS, FIRST_CENTROID as u64)?;
        }
        Ok(Self::new(pages, meta, geometry))
    }

    /// Writes the metapage of an index that has no bucket yet.
    pub(crate) fn write_meta(&mut self, settings: Settings) -> Result<()> {
        self.meta.set(settings);
        let mut page = self.pages.lock(META_BLOCK)?;
        self.pages.change([&mut page], |[page]| *Meta::of_mut(page) = self.meta);
        Ok(())
    }

    pub fn format_version(&self) -> u32 {
        self.meta.version
    }

    pub fn width(&self) -> usize {
        self.meta.width as usize
    }

    /// Notes that a search has read a bucket of so many entries.
    pub fn count_bucket(&self, entries: u64) {
        self.counters.update(|c| Counters {
            buckets: c.buckets + 1,
            entries: c.entries + entries,
            ..c
        });
    }

    pub(crate) fn next_bucket_id(&self) -> Result<u64> {
        Ok(Meta::of(&*self.pages.read(META_BLOCK)?).next_bucket)
    }

    pub(super) fn take_bucket_id(&self) -> Result<u64> {
        let mut page = self.pages.lock(META_BLOCK)?;
        let id = Meta::of(&page).next_bucket;
        ensure((1..=ID_LIMIT).contains(&id), META_BLOCK, "the next bucket's id is out of range")?;
        if id == ID_LIMIT {
            return Err(Error::Worn("buckets"));
        }
        self.pages.change([&mut page], |[page]| Meta::of_mut(page).next_bucket = id + 1);
        Ok(id)
    }

    /// Passes a row's payload to `visit`, if it has one. That of a dead row may be any bytes.
    #[inline]
    pub fn read_payload<T>(
        &self,
        row: RowId,
        place: Place,
        visit: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        self.counters
            .update(|c| Counters { payloads: c.payloads + u64::from(place.exists()), ..c });
        records::read(&self.pages, self.units, (row, place), visit)
    }

    /// Advises that about so many bytes of a payload will be read soon.
    #[inline]
    pub fn prefetch_payload(&self, place: Place, bytes: usize) {
        if place.exists() {
            self.pages.read_ahead([place.block]);
            self.pages
                .prefetch(place.block, place.offset.into()..usize::from(place.offset) + bytes);
        }
    }

    /// All of a payload, or nothing if it is too long for this index's format.
    pub(crate) fn storable<'a>(&self, payload: &'a [u8]) -> &'a [u8] {
        let fits =
            self.meta.features & LONG_RECORDS != 0 || payload.len() <= records::MOST_IN_A_PAGE;
        if fits { payload } else { &[] }
    }

    /// `recent` is the page that the caller used last.
    pub(crate) fn write_payload(
        &self,
        row: RowId,
        payload: &[u8],
        recent: &mut Option<Block>,
    ) -> Result<Place> {
        records::write(&self.pages, self.units, (row, self.storable(payload)), recent)
    }
}
