//! The pages that hold 8-bit copies.
//!
//! A page's body is a run of records, each a [`Header`] and its codes, or a hole. Records never
//! move, so an entry points straight at one, and each names its row, so VACUUM needs no other list.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use ndarray::ArrayView2;
use transport::Rounding;
use transport::copy::{self, ByteMatrix};

use crate::error::ensure;
use crate::page::{BODY_BYTES, Kind, NO_BLOCK};
use crate::space::WHOLE_PAGE;
use crate::{Block, Index, Page, Pages, Result, RowId};

/// Where a row's copy is, or why it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, packed(2))]
pub(crate) struct CopyPlace {
    pub offset: u16,
    pub block: Block,
}

impl CopyPlace {
    /// The copy would not fit a page.
    pub const TOO_LARGE: Self = Self { offset: 0, block: NO_BLOCK };
    pub const NULL: Self = Self { offset: 1, block: NO_BLOCK };

    pub fn exists(self) -> bool {
        self.block != NO_BLOCK
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    row: RowId,
    /// The bytes from this header to the next. A few at the end may be unused.
    length: u16,
    /// 0 in a hole.
    nodes: u16,
    signed: u16,
    rounding: Rounding,
}

const HEADER_BYTES: usize = size_of::<Header>();

impl Header {
    fn read(page: &Page, offset: usize) -> Option<Self> {
        page.body.get(offset..offset + HEADER_BYTES).map(pod_read_unaligned)
    }

    fn write(self, page: &mut Page, offset: usize) {
        page.body[offset..][..HEADER_BYTES].copy_from_slice(bytes_of(&self));
    }

    fn hole(length: usize) -> Self {
        Self { length: length as u16, ..Self::zeroed() }
    }

    fn room(self) -> usize {
        if self.nodes == 0 { self.length.into() } else { 0 }
    }
}

/// Whether a graph of this shape gets a copy.
pub(crate) fn fits((nodes, width): (usize, usize)) -> bool {
    HEADER_BYTES + nodes * copy::row_bytes(width) <= BODY_BYTES
}

/// The copy of `row`, if it is still at `offset`.
#[inline]
pub(crate) fn find(page: &Page, offset: usize, row: RowId, width: usize) -> Option<ByteMatrix<'_>> {
    let header = Header::read(page, offset)?;
    let bytes = usize::from(header.nodes) * copy::row_bytes(width);
    let codes = page.body[offset + HEADER_BYTES..].get(..bytes)?;
    let found = page.kind == Kind::COPIES && header.row == row && header.nodes > 0;
    found.then_some(ByteMatrix { rounding: header.rounding, signed: header.signed != 0, codes })
}

/// The records of a page, holes too, with their offsets.
pub(crate) struct Records(Vec<(usize, Header)>);

impl Records {
    pub fn of(page: &Page, block: Block) -> Result<Self> {
        let (mut records, mut offset) = (Vec::with_capacity(32), 0);
        while let Some(header) = Header::read(page, offset) {
            ensure(usize::from(header.length) >= HEADER_BYTES, block, "a copy is too short")?;
            records.push((offset, header));
            offset += usize::from(header.length);
        }
        ensure(offset == BODY_BYTES, block, "the copies do not fill their page")?;
        Ok(Self(records))
    }

    fn empty() -> Self {
        Self(vec![(0, Header::hole(BODY_BYTES))])
    }

    /// The largest hole.
    fn room(&self) -> usize {
        self.0.iter().map(|(_, header)| header.room()).max().unwrap_or(0)
    }
}

impl<P: Pages> Index<P> {
    /// Stores the copy of a row's graph. `recent` is the page that the caller used last.
    pub(crate) fn store_copy(
        &self,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
        recent: &mut Option<Block>,
    ) -> Result<CopyPlace> {
        let Some(graph) = graph.filter(|graph| fits(graph.dim())) else {
            return Ok(if graph.is_some() { CopyPlace::TOO_LARGE } else { CopyPlace::NULL });
        };
        let mut codes = Vec::new();
        let ByteMatrix { rounding, signed, .. } = copy::encode(graph, &mut codes);
        let needed = HEADER_BYTES + codes.len();

        loop {
            let known = recent.take().or_else(|| self.pages.find_room(needed));
            let block = known.unwrap_or_else(|| self.pages.extend());
            let mut page = self.pages.lock(block)?;
            let fresh = page.kind == Kind::FREE;
            let records = match page.kind {
                Kind::FREE => Records::empty(),
                Kind::COPIES => Records::of(&page, block)?,
                _ => Records(Vec::new()),
            };
            let Some(&(offset, hole)) = records.0.iter().find(|(_, h)| h.room() >= needed) else {
                drop(page);
                self.pages.note_room(block, records.room());
                self.pages.pause();
                continue;
            };

            let spare = Some(hole.room() - needed).filter(|&spare| spare >= HEADER_BYTES);
            self.pages.change([&mut page], |[page]| {
                if fresh {
                    page.reset(Kind::COPIES, 0);
                }
                let length = hole.length - spare.unwrap_or(0) as u16;
                Header {
                    row,
                    length,
                    nodes: graph.nrows() as u16,
                    signed: signed.into(),
                    rounding,
                }
                .write(page, offset);
                page.body[offset + HEADER_BYTES..][..codes.len()].copy_from_slice(&codes);
                if let Some(spare) = spare {
                    Header::hole(spare).write(page, offset + needed);
                }
            });
            drop(page);
            if fresh {
                self.pages.note_room(block, spare.unwrap_or(0));
            }
            *recent = Some(block);
            return Ok(CopyPlace { offset: offset as u16, block });
        }
    }

    /// Turns the copies of dead rows into holes, and frees the page if none is left. Returns the
    /// room in the page.
    pub(crate) fn vacuum_copies(
        &self,
        block: Block,
        page: &mut P::Exclusive<'_>,
        is_dead: &mut dyn FnMut(RowId) -> bool,
    ) -> Result<usize> {
        let mut records = Records::of(page, block)?;
        let mut changed = false;
        for (_, header) in &mut records.0 {
            if header.nodes > 0 && is_dead(header.row) {
                *header = Header::hole(header.length.into());
                changed = true;
            }
        }
        records.0.dedup_by(|(_, later), (_, earlier)| {
            let both_holes = earlier.nodes == 0 && later.nodes == 0;
            earlier.length += if both_holes { later.length } else { 0 };
            both_holes
        });
        let emptied = records.room() == BODY_BYTES;
        if changed {
            self.pages.change([page], |[page]| {
                records.0.iter().for_each(|&(offset, header)| header.write(page, offset));
                if emptied {
                    page.kind = Kind::FREE;
                }
            });
        }
        Ok(if emptied { WHOLE_PAGE } else { records.room() })
    }
}
