//! The centroids of node codes: reading them, and choosing new ones.
//!
//! Nothing is trained. A node that is being stored becomes a centroid with a chance in proportion to
//! its distance from the one that it would get, for as long as the index's size allows more.

use std::hash::BuildHasher;

use bytemuck::{cast, cast_slice};
use foldhash::fast::FixedState;
use transport::Isa;
use transport::codes::{self, Codebook, LookupTable, LookupTableBuilder, NodeCode, record_floats};

use crate::error::{Result, ensure};
use crate::page::{Block, Pages};
use crate::row::RowId;
use crate::scheme::matrix::{Goal, Matrix, Role};
use crate::scheme::traits::Coder;
use crate::store::{CentroidCursor, Centroids, Store, Word};

/// The centroids gained each time that the index doubles, from the size of so many nodes. Every
/// search compares its query with them all.
const PER_DOUBLING: f64 = 720.0;
const FIRST_NODES: f64 = 2200.0;

/// With so many still allowed, a node at the usual distance is sure to become one.
const CERTAIN_AT: f32 = 2048.0;

/// The centroids that an index of so many nodes may have. Their pages stay under a quarter of it.
fn allowed_centroids(nodes: usize, width: usize) -> usize {
    let for_size = PER_DOUBLING * (1.0 + nodes as f64 / FIRST_NODES).log2();
    (for_size as usize * 64 / width.max(64)).min(nodes / 16).min(Codebook::MAX_CENTROIDS)
}

/// The lookup table of each goal of a search, if it can have one.
pub type Tables = Box<[(Option<LookupTable>, Role)]>;

/// The costs of a query against the centroids that there are now.
pub fn lookup_table<P: Pages>(store: &Store<P>, goal: &Goal) -> Result<Option<LookupTable>> {
    store.pages.pause();
    let mut builder = None;
    store.read_centroids(&mut store.first_centroid(), |_, records| {
        let (query, records) = (goal.query.view(), cast_slice(records));
        builder = builder
            .take()
            .or_else(|| LookupTableBuilder::new(Isa::default(), query, goal.costs, records));
        Ok(builder.as_mut().map(|builder| builder.add(records)).is_some())
    })?;
    Ok(builder.map(LookupTableBuilder::finish))
}

/// A process's copy of the codebook. It may lack the latest centroids.
pub struct NodeCoder {
    codebook: Codebook,
    cursor: CentroidCursor,
    /// What a row takes in the index, beyond what its nodes do.
    row_bytes: usize,
    /// The graphs encoded here, and their nodes.
    graphs: usize,
    nodes: usize,
    /// The centroids that the index's size allowed when it was last measured.
    allowed: usize,
    /// A moving mean of the distances from nodes to their centroids.
    usual_gap: f32,
}

impl NodeCoder {
    pub fn read<P: Pages>(store: &Store<P>) -> Result<Self> {
        let (width, mut cursor) = (store.width(), store.first_centroid());
        let mut codebook = Codebook::new(Isa::default(), width);
        store.read_centroids(&mut cursor, take_up(&mut codebook, width))?;
        // A row also has the header of its payload.
        let row_bytes = store.geometry.entry_bytes(0) + 14;
        Ok(Self { codebook, cursor, row_bytes, graphs: 0, nodes: 0, allowed: 0, usual_gap: 0.0 })
    }

    fn is_drawn(&mut self, code: NodeCode, vacancies: usize, seed: (RowId, usize)) -> bool {
        let Some(gap) = code.gap() else { return false };
        self.usual_gap += if self.usual_gap == 0.0 { gap } else { (gap - self.usual_gap) / 256.0 };
        let draw = FixedState::default().hash_one(seed) as u32 as f32 / u32::MAX as f32;
        draw * self.usual_gap * CERTAIN_AT < gap * vacancies as f32
    }
}

/// What adds stored centroids to a codebook.
fn take_up(codebook: &mut Codebook, width: usize) -> impl FnMut(Block, &[u8]) -> Result<bool> {
    move |block, records| {
        for record in cast_slice(records).chunks_exact(record_floats(width)) {
            ensure(Codebook::is_sound(record), block, "a centroid does not have its sums")?;
            codebook.add(record);
        }
        Ok(true)
    }
}

/// The nodes of a graph that get codes: all of them, or none if it has too many.
fn coded_nodes(graph: &Matrix) -> impl ExactSizeIterator<Item = &[f32]> {
    let values = graph.as_slice().expect("a matrix is stored row by row");
    (if graph.nrows() <= codes::MAX_NODES { values } else { &[] }).chunks_exact(graph.ncols())
}

impl Coder<Matrix> for NodeCoder {
    fn encode(
        &mut self,
        centroids: &mut dyn Centroids,
        row: RowId,
        graph: &Matrix,
    ) -> Result<Vec<Word>> {
        let width = graph.ncols();
        let mut words = Vec::with_capacity(coded_nodes(graph).len());
        if coded_nodes(graph).len() == 0 {
            return Ok(words);
        }
        (self.graphs, self.nodes) = (self.graphs + 1, self.nodes + graph.nrows());
        if self.graphs % 16 == 1 {
            // A node takes a byte for each value in its payload, its code, and a share of the rest.
            let each = width + size_of::<NodeCode>() + self.row_bytes * self.graphs / self.nodes;
            let nodes = centroids.index_bytes().map_or(self.nodes, |bytes| bytes / each);
            self.allowed = allowed_centroids(nodes, width);
        }
        for (number, node) in coded_nodes(graph).enumerate() {
            let mut code = self.codebook.encode(node);
            let vacancies = self.allowed.saturating_sub(self.codebook.count());
            if vacancies > 0
                && self.is_drawn(code, vacancies, (row, number))
                && let Some(record) = codes::record(node)
            {
                centroids.add(
                    &mut self.cursor,
                    cast_slice(&record),
                    &mut take_up(&mut self.codebook, width),
                )?;
                code = self.codebook.encode(node);
            }
            words.push(cast(code));
        }
        Ok(words)
    }

    fn describes(&self, words: &[Word], graph: &Matrix) -> bool {
        let mut nodes = coded_nodes(graph).zip(words);
        words.len() == coded_nodes(graph).len()
            && nodes.all(|(node, &word)| self.codebook.describes(cast(word), node))
    }

    fn bytes(&self) -> usize {
        self.codebook.bytes()
    }
}
