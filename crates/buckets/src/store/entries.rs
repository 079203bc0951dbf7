//! A row's entry, and lists of entries on a page and in memory.
//!
//! From the start of a bucket page's body, each entry has a [`Header`], its ranks and its words. From
//! the end, each has its key, aligned for vector loads. A search reads the first part straight
//! through, and little of the second.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, from_bytes};
use memory::MakeRoom;

use super::covers::Cover;
use super::filter::Rank;
use crate::error::{Result, ensure};
use crate::page::{BODY_BYTES, Block, Page, Place};
use crate::row::RowId;

/// Four bytes of a scheme's.
pub type Word = [u16; 2];

/// The sizes of what a scheme stores. A slot with its region, and a centroid, must each fit a page,
/// and a bucket of the longest entries must fit 32.
#[derive(Clone, Copy, Default)]
pub struct Geometry {
    /// At least 1.
    pub key_bytes: usize,
    pub most_words: usize,
    pub region_bytes: usize,
    /// 0 if it has no centroids.
    pub centroid_bytes: usize,
    /// `None` if the directory is to be read whole.
    pub cover: Option<Cover>,
    /// The index's filter columns. A scheme leaves this 0, and the store sets it.
    pub columns: usize,
}

impl Geometry {
    /// The room that an entry takes, on a page or in memory.
    pub fn entry_bytes(self, words: usize) -> usize {
        size_of::<Header>()
            + self.columns * size_of::<Rank>()
            + words * size_of::<Word>()
            + self.key_bytes
    }

    /// The entries at which a bucket is full: whole pages of the shortest. Smaller buckets have
    /// tighter regions, but a longer directory.
    pub fn capacity(self) -> usize {
        let per_page = BODY_BYTES / Self { columns: 0, ..self }.entry_bytes(0);
        (224 / per_page).clamp(1, 16) * per_page
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    pub row: RowId,
    pub payload: Place,
    /// The scheme's, to go with the key.
    pub tag: Word,
    pub words: u16,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub header: &'a Header,
    /// What decides its bucket.
    pub key: &'a [u8],
    /// What else a search should find without reading the payload.
    pub words: &'a [Word],
    /// One for each filter column.
    pub ranks: &'a [Rank],
}

/// The entries of a page. If it is damaged, they end early.
pub struct OnPage<'a> {
    unread: &'a [u8],
    geometry: Geometry,
    left: u16,
}

impl<'a> Iterator for OnPage<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let left = self.left.checked_sub(1)?;
        let (header, rest) = self.unread.split_at_checked(size_of::<Header>())?;
        let header: &Header = from_bytes(header);
        let words = Some(usize::from(header.words)).filter(|&n| n <= self.geometry.most_words)?;
        let rank_bytes = self.geometry.columns * size_of::<Rank>();
        let (both, rest) = rest.split_at_checked(rank_bytes + words * size_of::<Word>())?;
        let (ranks, words) = both.split_at(rank_bytes);
        let (unread, key) = rest.split_at(rest.len().checked_sub(self.geometry.key_bytes)?);
        (self.unread, self.left) = (unread, left);
        Some(Entry { header, key, words: cast_slice(words), ranks: cast_slice(ranks) })
    }
}

impl<'a> OnPage<'a> {
    #[inline(always)]
    pub(super) fn new(page: &'a Page, geometry: Geometry) -> Self {
        Self { unread: &page.body, geometry, left: page.count }
    }

    /// Passes the entries that are left, and checks that the page has all that it claims. Returns
    /// the room in it.
    pub(super) fn finish(mut self, block: Block) -> Result<usize> {
        self.by_ref().for_each(drop);
        ensure(self.left == 0, block, "the entries overrun their page").map(|()| self.unread.len())
    }
}

/// Adds entries to a page that has `room`, which must be enough.
pub(super) fn append<'a>(
    page: &mut Page,
    mut room: usize,
    entries: impl IntoIterator<Item = Entry<'a>>,
) {
    for Entry { header, key, words, ranks } in entries {
        let end = BODY_BYTES - usize::from(page.count) * key.len();
        page.body[end - key.len()..end].copy_from_slice(key);
        for part in [bytes_of(header), cast_slice(ranks), cast_slice(words)] {
            page.body[end - room..][..part.len()].copy_from_slice(part);
            room -= part.len();
        }
        (room, page.count) = (room - key.len(), page.count + 1);
    }
}

/// A list of entries in memory.
#[derive(Default)]
pub struct Entries {
    /// Each with the position of its first word.
    headers: Vec<(Header, usize)>,
    words: Vec<Word>,
    keys: Vec<u8>,
    key_bytes: usize,
    ranks: Vec<Rank>,
    columns: usize,
}

impl Entries {
    /// The memory that each takes beyond [`Geometry::entry_bytes`], with room for a list of them.
    pub(crate) const OVERHEAD: usize = 24;

    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.headers.len()
    }

    /// Every position in the list.
    pub fn all(&self) -> Vec<u32> {
        memory::collect(0..self.len() as u32)
    }

    pub fn get(&self, at: u32) -> Entry<'_> {
        let (header, first) = &self.headers[at as usize];
        let key = &self.keys[at as usize * self.key_bytes..][..self.key_bytes];
        let ranks = &self.ranks[at as usize * self.columns..][..self.columns];
        Entry { header, key, words: &self.words[*first..][..header.words.into()], ranks }
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len() as u32).map(|at| self.get(at))
    }

    pub(crate) fn push(&mut self, Entry { header, key, words, ranks }: Entry) {
        self.headers.make_room(1).push((*header, self.words.len()));
        self.words.make_room(words.len()).extend_from_slice(words);
        self.keys.make_room(key.len()).extend_from_slice(key);
        self.ranks.make_room(ranks.len()).extend_from_slice(ranks);
        (self.key_bytes, self.columns) = (key.len(), ranks.len());
    }

    /// The entries at these positions.
    pub(crate) fn select(&self, positions: &[u32]) -> Self {
        let mut selected = Self::default();
        positions.iter().for_each(|&at| selected.push(self.get(at)));
        selected
    }
}
