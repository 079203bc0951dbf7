//! The metapage.

use bytemuck::{Pod, Zeroable, from_bytes, from_bytes_mut};

use super::format2;
use crate::error::{Error, Result, ensure};
use crate::page::{Block, Kind, Page, Pages};

/// A stored structure, here or in `transport`, changes only under a new one of the [`FEATURES`].
pub const FORMAT_VERSION: u32 = 3;

/// A record's size is in bytes, and it may be continued on another page.
pub const LONG_RECORDS: u32 = 1;
/// Entries have the ranks of [`Meta::columns`] filter columns.
pub const FILTER_COLUMNS: u32 = 2;
/// The last slot of a directory page holds its cover, if the scheme makes them and they fit.
pub const COVERS: u32 = 4;
/// All that this release knows. An index that has another is refused.
pub const FEATURES: u32 = LONG_RECORDS | FILTER_COLUMNS | COVERS;

pub const MAGIC: [u8; 4] = *b"grph";
pub const META_BLOCK: Block = 0;

/// What an index's operator class needs to make its scheme.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    /// The type's modifier, if it has one.
    pub width: u64,
    pub scheme: u64,
    pub parameters: [u64; 32],
}

/// The start of the metapage's body. The rest is zeros, so fields can be added.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Meta {
    pub magic: [u8; 4],
    pub version: u32,
    pub width: u64,
    /// Differs between builds, so that a cache can tell that it belongs to an earlier one.
    pub nonce: u64,
    /// No bucket has had this id or a higher one.
    pub next_bucket: u64,
    pub scheme: u64,
    pub parameters: [u64; 32],
    pub class: u32,
    pub features: u32,
    /// The first page of each chain, or 0 if there is none.
    pub directory: Block,
    pub centroids: Block,
    pub columns: u64,
}

impl Meta {
    pub fn read(pages: &impl Pages) -> Result<Self> {
        let page = pages.read(META_BLOCK)?;
        let meta = *Self::of(&page);
        ensure(page.kind == Kind::META && meta.magic == MAGIC, META_BLOCK, "it is not a metapage")?;
        Ok(meta)
    }

    /// Checks that this release can read the index, as one of `class` with so many filter columns.
    pub fn checked(self, class: u32, columns: usize) -> Result<Self> {
        if self.version != FORMAT_VERSION && self.version != 2 {
            return Err(Error::Unknown("format version", self.version));
        }
        if self.features & !FEATURES != 0 {
            return Err(Error::Unknown("feature", (self.features & !FEATURES).ilog2()));
        }
        ensure(self.class == class, META_BLOCK, "it was built for another operator class")?;
        // Without long records, every record is taken for a matrix.
        let has_units = self.features & LONG_RECORDS != 0 || class == format2::CLASS;
        ensure(has_units, META_BLOCK, "its records have no unit of size")?;
        ensure(self.columns == columns as u64, META_BLOCK, "it was built for other columns")?;
        Ok(self)
    }

    pub fn settings(&self) -> Settings {
        Settings { width: self.width, scheme: self.scheme, parameters: self.parameters }
    }

    pub fn set(&mut self, Settings { width, scheme, parameters }: Settings) {
        (self.width, self.scheme, self.parameters) = (width, scheme, parameters);
    }

    pub fn of(page: &Page) -> &Self {
        from_bytes(&page.body[..size_of::<Self>()])
    }

    pub fn of_mut(page: &mut Page) -> &mut Self {
        from_bytes_mut(&mut page.body[..size_of::<Self>()])
    }
}
