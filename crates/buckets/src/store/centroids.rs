//! The centroids: a chain of pages of equal records, to which entries refer by position.
//!
//! It only ever grows at its end. A page's `owner` is the id of its first centroid.

use super::open::{FIRST_CENTROID, Store};
use crate::error::{Result, ensure};
use crate::page::{BODY_BYTES, Block, Kind, NO_BLOCK, Page, Pages, space};

/// An id is 16 bits.
const MOST_CENTROIDS: usize = 1 << 16;

/// How far the chain has been read.
#[derive(Clone, Copy)]
pub struct CentroidCursor {
    block: Block,
    /// The id of the page's first centroid, and how many of its centroids have been read.
    first: usize,
    read: usize,
}

/// Is given records of centroids, in order, with the page that they are on. It returns whether to go on.
type Visit<'a> = &'a mut dyn FnMut(Block, &[u8]) -> Result<bool>;

/// Where a coder puts the centroids that it draws.
pub trait Centroids {
    /// The size of the index, or `None` in a build, whose coder is given every row.
    fn index_bytes(&self) -> Option<usize>;

    /// Adds a centroid at `cursor`, unless others have added some first, and visits what is new.
    fn add(&mut self, cursor: &mut CentroidCursor, record: &[u8], visit: Visit) -> Result<()>;
}

impl<P: Pages> Centroids for &Store<P> {
    fn index_bytes(&self) -> Option<usize> {
        Some(self.pages.count() as usize * BODY_BYTES)
    }

    fn add(&mut self, cursor: &mut CentroidCursor, record: &[u8], visit: Visit) -> Result<()> {
        self.add_centroid(*cursor, record)?;
        self.read_centroids(cursor, visit)
    }
}

/// The centroids that a build has yet to store. It is alone, so their numbers are already certain.
#[derive(Default)]
pub(crate) struct Drawn(pub Vec<Vec<u8>>);

impl Centroids for Drawn {
    fn index_bytes(&self) -> Option<usize> {
        None
    }

    fn add(&mut self, _: &mut CentroidCursor, record: &[u8], visit: Visit) -> Result<()> {
        self.0.push(memory::copied(record));
        visit(NO_BLOCK, record).map(drop)
    }
}

impl<P: Pages> Store<P> {
    pub fn first_centroid(&self) -> CentroidCursor {
        CentroidCursor { block: self.meta.centroids, first: FIRST_CENTROID, read: 0 }
    }

    /// The records of a page that are after `cursor`.
    fn unread<'a>(&self, page: &'a Page, cursor: CentroidCursor) -> Result<&'a [u8]> {
        let (count, bytes) = (usize::from(page.count), self.geometry.centroid_bytes);
        let sound = (page.kind, page.owner) == (Kind::CENTROIDS, cursor.first as u64)
            && (cursor.read..=BODY_BYTES / bytes).contains(&count)
            && (page.next == NO_BLOCK || count == BODY_BYTES / bytes)
            && cursor.first + count <= MOST_CENTROIDS;
        ensure(sound, cursor.block, "a page of centroids is missing or out of order")?;
        Ok(&page.body[cursor.read * bytes..count * bytes])
    }

    /// Visits the records after `cursor` page by page, until `visit` returns false.
    pub fn read_centroids(
        &self,
        cursor: &mut CentroidCursor,
        mut visit: impl FnMut(Block, &[u8]) -> Result<bool>,
    ) -> Result<()> {
        loop {
            let page = self.pages.read(cursor.block)?;
            self.pages.prefetch_page(page.next);
            let more = visit(cursor.block, self.unread(&page, *cursor)?)?;
            cursor.read = page.count.into();
            if !more || page.next == NO_BLOCK {
                return Ok(());
            }
            *cursor =
                CentroidCursor { block: page.next, first: cursor.first + cursor.read, read: 0 };
            drop(page);
            self.pages.pause();
        }
    }

    /// Adds a centroid at `cursor`, unless other writers have added some first.
    fn add_centroid(&self, cursor: CentroidCursor, record: &[u8]) -> Result<()> {
        let append = |page: &mut Page| {
            page.body[usize::from(page.count) * record.len()..][..record.len()]
                .copy_from_slice(record);
            page.count += 1;
        };
        let mut last = self.pages.lock(cursor.block)?;
        if !self.unread(&last, cursor)?.is_empty() || last.next != NO_BLOCK {
            return Ok(());
        }
        if cursor.read < BODY_BYTES / record.len() {
            self.pages.change([&mut last], |[last]| append(last));
        } else {
            let (block, mut page) = space::allocate(&self.pages);
            self.pages.change([&mut last, &mut page], |[last, page]| {
                last.next = block;
                page.reset(Kind::CENTROIDS, (cursor.first + cursor.read) as u64);
                append(page);
            });
        }
        Ok(())
    }
}
