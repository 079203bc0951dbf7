//! A row's entry, and lists of entries on a page and in memory.
//!
//! From the start of a signature page's body, each entry has a [`Header`] and its node cells. From
//! the end, each has its codes, aligned for vector loads. A search reads the first part straight
//! through, and little of the second.

use std::fmt;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, from_bytes};
use transport::Rounding;
use transport::cells::{MAX_NODES, NodeCell};
use transport::signature::Signature;

use crate::copies::CopyPlace;
use crate::error::ensure;
use crate::hash::Hash;
use crate::page::{BODY_BYTES, Kind};
use crate::{Block, Page, Result};

/// Where a row is in its table, laid out as PostgreSQL's `ItemPointerData`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct RowId(pub [u16; 3]);

impl fmt::Display for RowId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [high, low, offset] = self.0.map(Block::from);
        write!(out, "({},{offset})", high << 16 | low)
    }
}

/// A row and its copy.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Candidate {
    pub row: RowId,
    pub copy: CopyPlace,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Header {
    pub candidate: Candidate,
    pub rounding: Rounding,
    /// How many node cells follow: one for each node, or none.
    pub cells: u16,
}

#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub header: &'a Header,
    pub cells: &'a [NodeCell],
    pub codes: &'a [u8],
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn signature(self) -> Signature<'a> {
        Signature { rounding: self.header.rounding, codes: self.codes }
    }

    /// The room that it takes, on a page or in memory.
    pub fn bytes(self) -> usize {
        size_of::<Header>() + size_of_val(self.cells) + self.codes.len()
    }
}

/// The entries that fit a page if they have no cells.
pub(crate) fn most_per_page(hash: &Hash) -> usize {
    BODY_BYTES / (size_of::<Header>() + hash.bytes())
}

/// The entries of a page. If it is damaged, they end early.
pub(crate) struct OnPage<'a> {
    unread: &'a [u8],
    code_bytes: usize,
    left: u16,
}

#[inline(always)]
pub(crate) fn on_page<'a>(page: &'a Page, hash: &Hash) -> OnPage<'a> {
    OnPage { unread: &page.body, code_bytes: hash.bytes(), left: page.count }
}

impl<'a> Iterator for OnPage<'a> {
    type Item = Entry<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Entry<'a>> {
        let left = self.left.checked_sub(1)?;
        let (header, rest) = self.unread.split_at_checked(size_of::<Header>())?;
        let header: &Header = from_bytes(header);
        let cells = Some(usize::from(header.cells)).filter(|&cells| cells <= MAX_NODES)?;
        let (cells, rest) = rest.split_at_checked(cells * size_of::<NodeCell>())?;
        let (unread, codes) = rest.split_at(rest.len().checked_sub(self.code_bytes)?);
        (self.unread, self.left) = (unread, left);
        Some(Entry { header, cells: cast_slice(cells), codes })
    }
}

impl OnPage<'_> {
    pub fn left(&self) -> u64 {
        self.left.into()
    }
    /// Passes the entries that are left, and checks that the page has all that it claims.
    pub fn finish(mut self, block: Block) -> Result<()> {
        self.by_ref().for_each(drop);
        ensure(self.left == 0, block, "the entries overrun their page")
    }
}

/// The cells of `row`, if its entry is still on a page where it once was.
pub(crate) fn cells_of<'a>(page: &'a Page, hash: &Hash, row: RowId) -> Option<&'a [NodeCell]> {
    let mut entries = (page.kind == Kind::SIGNATURES).then(|| on_page(page, hash))?;
    entries.find(|entry| entry.header.candidate.row == row).map(|entry| entry.cells)
}

pub(crate) fn room(page: &Page, hash: &Hash) -> usize {
    BODY_BYTES - on_page(page, hash).map(Entry::bytes).sum::<usize>()
}

/// Adds entries to a page that has room for them.
pub(crate) fn append<'a>(
    page: &mut Page,
    hash: &Hash,
    entries: impl IntoIterator<Item = Entry<'a>>,
) {
    let mut end = BODY_BYTES - on_page(page, hash).count() * hash.bytes();
    let mut start = end - room(page, hash);
    for Entry { header, cells, codes } in entries {
        for part in [bytes_of(header), cast_slice(cells)] {
            page.body[start..][..part.len()].copy_from_slice(part);
            start += part.len();
        }
        end -= codes.len();
        page.body[end..][..codes.len()].copy_from_slice(codes);
        page.count += 1;
    }
}

/// Removes the entries of a page at the positions that are not to be kept.
pub(crate) fn retain(page: &mut Page, hash: &Hash, keep: impl Fn(usize) -> bool) {
    let before = *page;
    page.count = 0;
    let kept = on_page(&before, hash).enumerate().filter(|&(at, _)| keep(at));
    append(page, hash, kept.map(|(_, entry)| entry));
}

/// A list of entries in memory.
pub(crate) struct Entries {
    /// Each with the position of its first cell.
    headers: Vec<(Header, usize)>,
    cells: Vec<NodeCell>,
    codes: Vec<u8>,
    code_bytes: usize,
}

impl Entries {
    pub fn new(hash: &Hash) -> Self {
        Self { headers: Vec::new(), cells: Vec::new(), codes: Vec::new(), code_bytes: hash.bytes() }
    }

    pub fn len(&self) -> usize {
        self.headers.len()
    }

    /// Every position in the list.
    pub fn all(&self) -> Vec<u32> {
        (0..self.len() as u32).collect()
    }

    pub fn get(&self, at: u32) -> Entry<'_> {
        let (header, first) = &self.headers[at as usize];
        let codes = &self.codes[at as usize * self.code_bytes..][..self.code_bytes];
        Entry { header, cells: &self.cells[*first..][..header.cells.into()], codes }
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.len() as u32).map(|at| self.get(at))
    }

    pub fn push(&mut self, entry: Entry) {
        self.headers.push((*entry.header, self.cells.len()));
        self.cells.extend_from_slice(entry.cells);
        self.codes.extend_from_slice(entry.codes);
    }

    pub fn extend<'a>(&mut self, entries: impl Iterator<Item = Entry<'a>>) {
        entries.for_each(|entry| self.push(entry));
    }

    /// The entries at these positions.
    pub fn select(&self, positions: &[u32]) -> Self {
        let (headers, cells, codes) = Default::default();
        let mut selected = Self { headers, cells, codes, code_bytes: self.code_bytes };
        selected.extend(positions.iter().map(|&at| self.get(at)));
        selected
    }
}
