//! Strings of bytes that belong to rows.
//!
//! A page's body is a run of records, each a [`Header`] and its bytes, or a hole. Records never
//! move, so an entry points straight at one, and each names its row, so VACUUM needs no other list.
//! A string too long for a page is cut into records, of which each but the last begins with the
//! place of the next.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use memory::MakeRoom;

use super::layout::{BODY_BYTES, Block, Kind, NO_BLOCK, Page, Pages};
use super::space::WHOLE_PAGE;
use crate::error::{Result, ensure};
use crate::row::RowId;

/// Where a string begins, or why a row has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C, packed(2))]
pub struct Place {
    pub(crate) offset: u16,
    pub(crate) block: Block,
}

impl Place {
    pub const EMPTY: Self = Self { offset: 0, block: NO_BLOCK };
    /// The row's value is NULL.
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
    /// Of its part of the string, in [`Units`], and perhaps [`CONTINUED`]. 0 in a hole.
    size: u16,
}

const HEADER_BYTES: usize = size_of::<Header>();
const CONTINUED: u16 = 1 << 15;
const LEAST_LENGTH: usize = 16;
/// The longest string that takes a single record.
pub const MOST_IN_A_PAGE: usize = BODY_BYTES - HEADER_BYTES;

/// A record of size n has `first + n * each` bytes.
#[derive(Clone, Copy)]
pub struct Units {
    pub first: usize,
    pub each: usize,
}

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
        if self.size == 0 { self.length.into() } else { 0 }
    }
}

/// The records of a page, holes too, with their offsets.
pub struct Records(Vec<(usize, Header)>);

impl Records {
    pub fn of(page: &Page, block: Block) -> Result<Self> {
        let (mut records, mut offset) = (Vec::with_capacity(32), 0);
        while let Some(header) = Header::read(page, offset) {
            ensure(usize::from(header.length) >= LEAST_LENGTH, block, "a record is too short")?;
            records.push((offset, header));
            offset += usize::from(header.length);
        }
        ensure(offset == BODY_BYTES, block, "the records do not fill their page")?;
        Ok(Self(records))
    }

    /// The largest hole.
    fn room(&self) -> usize {
        self.0.iter().map(|(_, header)| header.room()).max().unwrap_or(0)
    }
}

/// The bytes of a record and the place of the next, if `row` still has one at `offset`.
#[inline]
fn find(page: &Page, offset: usize, row: RowId, units: Units) -> Option<(&[u8], Place)> {
    let is_own = |header: &Header| header.row == row && header.size > 0;
    let header =
        Header::read(page, offset).filter(is_own).filter(|_| page.kind == Kind::RECORDS)?;
    let (mut bytes, mut next) = (&page.body[offset + HEADER_BYTES..], Place::EMPTY);
    if header.size & CONTINUED != 0 {
        next = pod_read_unaligned(bytes.split_off(..size_of::<Place>())?);
    }
    Some((bytes.get(..units.first + usize::from(header.size & !CONTINUED) * units.each)?, next))
}

/// Passes the string of `row` to `visit`, unless it is gone. The string of a dead row may have
/// given way to any other bytes.
#[inline]
pub fn read<T>(
    pages: &impl Pages,
    units: Units,
    (row, mut place): (RowId, Place),
    visit: impl FnOnce(&[u8]) -> T,
) -> Result<Option<T>> {
    let (mut whole, mut parts) = (Vec::new(), 0);
    while place.exists() {
        let page = pages.read(place.block)?;
        let Some((bytes, next)) = find(&page, place.offset.into(), row, units) else { break };
        if !next.exists() && whole.is_empty() {
            return Ok(Some(visit(bytes)));
        }
        whole.make_room(bytes.len()).extend_from_slice(bytes);
        drop(page);
        if !next.exists() {
            return Ok(Some(visit(&whole)));
        }
        // Each part but the last fills a page, so more parts than pages are a circle. Counting the
        // pages takes a system call, so it is seldom done.
        parts += 1;
        let is_circle = parts % 256 == 0 && parts > pages.count();
        place = if is_circle { Place::EMPTY } else { next };
        pages.pause();
    }
    Ok(None)
}

/// Stores a string of `row`, last part first. `recent` is the page that the caller used last.
pub fn write(
    pages: &impl Pages,
    units: Units,
    (row, bytes): (RowId, &[u8]),
    recent: &mut Option<Block>,
) -> Result<Place> {
    let link = if bytes.len() > MOST_IN_A_PAGE { size_of::<Place>() } else { 0 };
    bytes.chunks(MOST_IN_A_PAGE - link).rev().try_fold(Place::EMPTY, |next, part| {
        pages.pause();
        let size = ((part.len() - units.first) / units.each) as u16;
        let (size, link) =
            if next.exists() { (size | CONTINUED, bytes_of(&next)) } else { (size, &[][..]) };
        add(pages, Header { row, length: 0, size }, &[link, part].concat(), recent)
    })
}

fn add(
    pages: &impl Pages,
    header: Header,
    bytes: &[u8],
    recent: &mut Option<Block>,
) -> Result<Place> {
    let needed = LEAST_LENGTH.max(HEADER_BYTES + bytes.len());
    loop {
        let known = recent.take().or_else(|| pages.find_room(needed));
        let block = known.unwrap_or_else(|| pages.extend());
        let mut page = pages.lock(block)?;
        let fresh = page.kind == Kind::FREE;
        let records = match page.kind {
            Kind::FREE => Records(vec![(0, Header::hole(BODY_BYTES))]),
            Kind::RECORDS => Records::of(&page, block)?,
            _ => Records(Vec::new()),
        };
        let Some(&(offset, hole)) = records.0.iter().find(|(_, h)| h.room() >= needed) else {
            drop(page);
            pages.note_room(block, records.room());
            pages.pause();
            continue;
        };

        let spare = Some(hole.room() - needed).filter(|&spare| spare >= LEAST_LENGTH);
        pages.change([&mut page], |[page]| {
            if fresh {
                page.reset(Kind::RECORDS, 0);
            }
            Header { length: hole.length - spare.unwrap_or(0) as u16, ..header }
                .write(page, offset);
            page.body[offset + HEADER_BYTES..][..bytes.len()].copy_from_slice(bytes);
            if let Some(spare) = spare {
                Header::hole(spare).write(page, offset + needed);
            }
        });
        drop(page);
        if fresh {
            pages.note_room(block, spare.unwrap_or(0));
        }
        *recent = Some(block);
        return Ok(Place { offset: offset as u16, block });
    }
}

/// Turns the records of dead rows into holes, and frees the page if none is left. Returns the room
/// in the page.
pub fn vacuum<P: Pages>(
    pages: &P,
    (block, page): (Block, &mut P::Exclusive<'_>),
    is_dead: &mut dyn FnMut(RowId) -> bool,
) -> Result<usize> {
    let (mut records, mut changed) = (Records::of(page, block)?, false);
    for (_, header) in &mut records.0 {
        if header.size > 0 && is_dead(header.row) {
            (*header, changed) = (Header::hole(header.length.into()), true);
        }
    }
    records.0.dedup_by(|(_, later), (_, earlier)| {
        let both_holes = earlier.size == 0 && later.size == 0;
        earlier.length += if both_holes { later.length } else { 0 };
        both_holes
    });
    let emptied = records.room() == BODY_BYTES;
    if changed {
        pages.change([page], |[page]| {
            records.0.iter().for_each(|&(offset, header)| header.write(page, offset));
            if emptied {
                page.kind = Kind::FREE;
            }
        });
    }
    Ok(if emptied { WHOLE_PAGE } else { records.room() })
}
