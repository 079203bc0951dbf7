//! The pages that hold the centres of node cells, and the choice of new ones.
//!
//! They are a chain from block 2 that only ever grows at its end, so a cell's number is its
//! position. A page's `owner` is the number of its first cell. A centre is stored before any entry
//! that names it.
//!
//! Nothing is trained. A node that is being stored becomes a centre with a chance in proportion to
//! its distance from the one that it would get, for as long as the index's size allows more.

use std::hash::BuildHasher;

use bytemuck::{cast_slice, cast_slice_mut};
use foldhash::fast::FixedState;
use ndarray::ArrayView2;
use transport::Isa;
use transport::cells::{self, Codebook, NodeCell, Table, TableBuilder, record_floats};

use crate::error::ensure;
use crate::page::{BODY_BYTES, Kind, NO_BLOCK};
use crate::{Block, Goal, Index, Page, Pages, Result, RowId};

/// The cells gained each time that the index doubles, from the size of so many nodes. Every search
/// compares its query with them all.
const CELLS_PER_DOUBLING: f64 = 720.0;
const FIRST_NODES: f64 = 2200.0;

/// With so many cells still allowed, a node at the usual distance is sure to become one.
const CERTAIN_AT: f32 = 2048.0;

/// The cells that an index of so many nodes may have. Their pages stay under a quarter of it.
fn allowed_cells(nodes: usize, width: usize) -> usize {
    let for_size = CELLS_PER_DOUBLING * (1.0 + nodes as f64 / FIRST_NODES).log2();
    (for_size as usize * 64 / width.max(64)).min(nodes / 16).min(Codebook::MAX_CELLS)
}

/// How far the chain has been read.
#[derive(Clone, Copy, PartialEq)]
struct Cursor {
    block: Block,
    /// The number of the page's first cell, and how many of its cells have been read.
    first: usize,
    read: usize,
}

impl Cursor {
    /// Cell 0, the origin, is not stored.
    const START: Self = Self { block: 2, first: 1, read: 0 };
}

impl<P: Pages> Index<P> {
    pub(crate) fn create_codebook(&self) -> Result<()> {
        let Cursor { block, first, .. } = Cursor::START;
        assert_eq!(self.pages.extend(), block);
        let mut page = self.pages.lock(block)?;
        self.pages.change([&mut page], |[page]| page.reset(Kind::CENTRES, first as u64));
        Ok(())
    }

    fn centres_per_page(&self) -> usize {
        BODY_BYTES / size_of::<f32>() / record_floats(self.width)
    }

    /// The records of a page that are after `cursor`.
    fn unread<'a>(&self, page: &'a Page, cursor: Cursor) -> Result<&'a [f32]> {
        let (count, most) = (usize::from(page.count), self.centres_per_page());
        let sound = page.is(Kind::CENTRES, cursor.first as u64)
            && (cursor.read..=most).contains(&count)
            && (page.next == NO_BLOCK || count == most)
            && cursor.first + count <= Codebook::MAX_CELLS;
        ensure(sound, cursor.block, "a page of centres is missing or out of order")?;
        let floats = record_floats(self.width);
        Ok(&cast_slice(&page.body)[cursor.read * floats..count * floats])
    }

    /// Visits the records after `cursor` page by page, until `visit` returns false.
    fn read_centres(
        &self,
        cursor: &mut Cursor,
        mut visit: impl FnMut(Block, &[f32]) -> Result<bool>,
    ) -> Result<()> {
        loop {
            let page = self.pages.read(cursor.block)?;
            self.prefetch_page(page.next);
            let more = visit(cursor.block, self.unread(&page, *cursor)?)?;
            cursor.read = page.count.into();
            if !more || page.next == NO_BLOCK {
                return Ok(());
            }
            *cursor = Cursor { block: page.next, first: cursor.first + cursor.read, read: 0 };
            drop(page);
            self.pages.pause();
        }
    }

    /// The costs of a query against the centres that there are now.
    pub(crate) fn cell_table(&self, Goal { query, costs }: Goal) -> Result<Option<Table>> {
        let mut builder = None;
        self.read_centres(&mut { Cursor::START }, |_, records| {
            builder =
                builder.take().or_else(|| TableBuilder::new(Isa::default(), query, costs, records));
            Ok(builder.as_mut().map(|builder| builder.add(records)).is_some())
        })?;
        Ok(builder.map(TableBuilder::finish))
    }
}

/// A process's copy of the codebook. It may lack the latest centres.
pub(crate) struct Coder {
    pub codebook: Codebook,
    cursor: Cursor,
    /// The graphs encoded here, and their nodes.
    graphs: usize,
    nodes: usize,
    /// The cells that the index's size allowed when it was last measured.
    allowed: usize,
    /// A moving mean of the distances from nodes to their centres.
    usual_gap: f32,
}

impl Coder {
    pub fn read<P: Pages>(index: &Index<P>) -> Result<Self> {
        let codebook = Codebook::new(Isa::default(), index.width);
        let mut coder = Self {
            codebook,
            cursor: Cursor::START,
            graphs: 0,
            nodes: 0,
            allowed: 0,
            usual_gap: 0.0,
        };
        coder.catch_up(index)?;
        Ok(coder)
    }

    fn catch_up<P: Pages>(&mut self, index: &Index<P>) -> Result<()> {
        index.read_centres(&mut self.cursor, |block, records| {
            for record in records.chunks_exact(record_floats(index.width)) {
                ensure(Codebook::is_sound(record), block, "a centre does not have its sums")?;
                self.codebook.add(record);
            }
            Ok(true)
        })
    }

    /// The cells of a graph's nodes; none if it has too many. A build has `unwritten` bytes of
    /// entries that are not yet in the index.
    pub fn encode<P: Pages>(
        &mut self,
        index: &Index<P>,
        row: RowId,
        graph: ArrayView2<f32>,
        unwritten: usize,
    ) -> Result<Vec<NodeCell>> {
        if graph.nrows() > cells::MAX_NODES {
            return Ok(Vec::new());
        }
        (self.graphs, self.nodes) = (self.graphs + 1, self.nodes + graph.nrows());
        if self.graphs % 16 == 1 {
            // A node takes a byte for each value in its copy, its cell, and a share of the rest.
            let share = (index.hash.bytes() + 32) * self.graphs / self.nodes;
            let bytes = index.pages.count() as usize * BODY_BYTES + unwritten;
            let nodes = bytes / (index.width + size_of::<NodeCell>() + share);
            self.allowed = allowed_cells(nodes, index.width);
        }

        let graph = graph.as_standard_layout();
        let nodes = graph.as_slice().expect("standard layout").chunks_exact(index.width);
        let mut cells = Vec::with_capacity(nodes.len());
        for (number, node) in nodes.enumerate() {
            let mut cell = self.codebook.encode(node);
            let vacancies = self.allowed.saturating_sub(self.codebook.cells());
            if vacancies > 0 && self.is_drawn(cell, vacancies, (row, number)) {
                self.open(index, node)?;
                cell = self.codebook.encode(node);
            }
            cells.push(cell);
        }
        Ok(cells)
    }

    fn is_drawn(&mut self, cell: NodeCell, vacancies: usize, seed: (RowId, usize)) -> bool {
        let Some(gap) = cell.gap() else { return false };
        self.usual_gap += if self.usual_gap == 0.0 { gap } else { (gap - self.usual_gap) / 256.0 };
        let draw = FixedState::default().hash_one(seed) as u32 as f32 / u32::MAX as f32;
        draw * self.usual_gap * CERTAIN_AT < gap * vacancies as f32
    }

    /// Makes a node a centre, unless other writers have added some first.
    fn open<P: Pages>(&mut self, index: &Index<P>, node: &[f32]) -> Result<()> {
        let Some(record) = cells::record(node) else { return Ok(()) };
        let (pages, Cursor { block, first, read }) = (&index.pages, self.cursor);
        let append = |page: &mut Page| {
            let start = usize::from(page.count) * record.len();
            cast_slice_mut(&mut page.body)[start..start + record.len()].copy_from_slice(&record);
            page.count += 1;
        };
        let mut last = pages.lock(block)?;
        if index.unread(&last, self.cursor)?.is_empty() && last.next == NO_BLOCK {
            if read < index.centres_per_page() {
                pages.change([&mut last], |[last]| append(last));
            } else {
                let (block, mut page) = index.allocate();
                pages.change([&mut last, &mut page], |[last, page]| {
                    last.next = block;
                    page.reset(Kind::CENTRES, (first + read) as u64);
                    append(page);
                });
            }
        }
        drop(last);
        self.catch_up(index)
    }
}
