//! Turning a row into its entries, for a build or an insert.

use ndarray::ArrayView2;
use transport::cells::NodeCell;

use crate::codebook::Coder;
use crate::entries::{Candidate, Entry, Header};
use crate::hash::{Hash, Hashed};
use crate::{Block, Index, Pages, Result, RowId};

/// What is worth keeping from one row to the next.
#[derive(Default)]
pub(crate) struct Encoder {
    /// The index's own, kept because its first use may be costly.
    hash: Option<Hash>,
    coder: Option<Coder>,
    copy_page: Option<Block>,
    /// The bytes of the entries that a build holds back.
    pub unwritten: usize,
}

pub(crate) struct Encoded {
    header: Header,
    cells: Vec<NodeCell>,
    pub hashed: Hashed,
}

impl Encoded {
    pub fn entries(&self, hash: &Hash) -> impl Iterator<Item = Entry<'_>> + use<'_> {
        let codes = self.hashed.codes.chunks_exact(hash.bytes());
        codes.map(|codes| Entry { header: &self.header, cells: &self.cells, codes })
    }
}

impl Encoder {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.coder.as_ref().map_or(0, |coder| coder.codebook.bytes())
    }

    /// Stores a row's copy, and any centres that it gives.
    pub fn encode<P: Pages>(
        &mut self,
        index: &Index<P>,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
    ) -> Result<Encoded> {
        let mut cells = Vec::new();
        if let Some(graph) = graph {
            index.admit(graph.dim())?;
            if let Hash::Sorted(_) = index.hash {
                let coder = self.coder.take().map_or_else(|| Coder::read(index), Ok)?;
                cells = self.coder.insert(coder).encode(index, row, graph, self.unwritten)?;
            }
        }
        // A build may yet change the hash after a NULL, whose entry does not depend on it.
        let hash = match graph {
            Some(_) => self.hash.get_or_insert_with(|| index.hash.clone()),
            None => &index.hash,
        };
        let (hashed, copy) = (hash.of(graph), index.store_copy(row, graph, &mut self.copy_page)?);
        let candidate = Candidate { row, copy };
        let header = Header { candidate, rounding: hashed.rounding, cells: cells.len() as u16 };
        Ok(Encoded { header, cells, hashed })
    }
}
