//! A row's entry, and lists of entries on a page and in memory.
//!
//! A signature page has an array of [`Entry`] at the start of its body and an array of their codes
//! at the end, where each is aligned for vector loads.

use std::fmt;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use transport::Rounding;
use transport::signature::Signature;

use crate::copies::CopyPlace;
use crate::hash::Hash;
use crate::page::BODY_BYTES;
use crate::{Block, Page};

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

/// All of an entry but its codes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    pub candidate: Candidate,
    pub rounding: Rounding,
}

/// The entries that fit a page.
pub(crate) fn per_page(hash: &Hash) -> usize {
    BODY_BYTES / (size_of::<Entry>() + hash.bytes())
}

/// A borrowed list of entries.
#[derive(Clone, Copy)]
pub(crate) struct EntrySlice<'a> {
    pub entries: &'a [Entry],
    codes: &'a [u8],
    bytes: usize,
}

impl<'a> EntrySlice<'a> {
    /// The entries of a page whose count has been checked.
    pub fn of(page: &'a Page, hash: &Hash) -> Self {
        let (count, bytes) = (usize::from(page.count), hash.bytes());
        let entries = cast_slice(&page.body[..count * size_of::<Entry>()]);
        Self { entries, codes: &page.body[codes_start(hash)..][..count * bytes], bytes }
    }

    pub fn get(self, at: usize) -> (Entry, &'a [u8]) {
        (self.entries[at], &self.codes[at * self.bytes..][..self.bytes])
    }

    pub fn signature(self, at: usize) -> Signature<'a> {
        let (Entry { rounding, .. }, codes) = self.get(at);
        Signature { rounding, codes }
    }

    pub fn iter(self) -> impl Iterator<Item = (Entry, &'a [u8])> {
        self.entries.iter().copied().zip(self.codes.chunks_exact(self.bytes))
    }

    #[inline(always)]
    pub fn signatures(self) -> impl Iterator<Item = Signature<'a>> {
        self.iter().map(|(Entry { rounding, .. }, codes)| Signature { rounding, codes })
    }
}

/// Every position in a list.
pub(crate) fn all_of(entries: EntrySlice) -> Vec<u32> {
    (0..entries.entries.len() as u32).collect()
}

fn codes_start(hash: &Hash) -> usize {
    BODY_BYTES - per_page(hash) * hash.bytes()
}

/// Adds an entry to a page that has room.
pub(crate) fn append(page: &mut Page, hash: &Hash, (entry, codes): (Entry, &[u8])) {
    let at = usize::from(page.count);
    let (entries, all_codes) = page.body.split_at_mut(codes_start(hash));
    cast_slice_mut(&mut entries[..per_page(hash) * size_of::<Entry>()])[at] = entry;
    all_codes[at * codes.len()..][..codes.len()].copy_from_slice(codes);
    page.count += 1;
}

/// Removes an entry from a page, and puts the last one in its place.
pub(crate) fn swap_remove(page: &mut Page, hash: &Hash, at: usize) {
    page.count -= 1;
    let last = usize::from(page.count);
    for (start, size) in [(0, size_of::<Entry>()), (codes_start(hash), hash.bytes())] {
        page.body[start..].copy_within(last * size..(last + 1) * size, at * size);
    }
}

/// A list of entries in memory.
pub(crate) struct Entries {
    entries: Vec<Entry>,
    codes: Vec<u8>,
    bytes: usize,
}

impl Entries {
    pub fn new(hash: &Hash) -> Self {
        Self { entries: Vec::new(), codes: Vec::new(), bytes: hash.bytes() }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(&mut self, (entry, codes): (Entry, &[u8])) {
        self.entries.push(entry);
        self.codes.extend_from_slice(codes);
    }

    pub fn extend<'a>(&mut self, entries: impl Iterator<Item = (Entry, &'a [u8])>) {
        entries.for_each(|entry| self.push(entry));
    }

    pub fn as_slice(&self) -> EntrySlice<'_> {
        EntrySlice { entries: &self.entries, codes: &self.codes, bytes: self.bytes }
    }

    /// The entries at these positions.
    pub fn select(&self, positions: &[u32]) -> Self {
        let mut selected = Self { entries: Vec::new(), codes: Vec::new(), bytes: self.bytes };
        selected.extend(positions.iter().map(|&at| self.as_slice().get(at as usize)));
        selected
    }
}
