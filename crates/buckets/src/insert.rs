//! Adding a row to a live index.

use ndarray::ArrayView2;

use crate::entries::{Candidate, Entry};
use crate::hash::{Hash, Hashed};
use crate::routes::Routes;
use crate::{Block, Index, Pages, Result, RowId};

/// What one process remembers between its inserts into one index. Any of it may be out of date.
#[derive(Default)]
pub struct Writer {
    nonce: u64,
    /// The index's own, kept because its first use may be costly.
    hash: Option<Hash>,
    routes: Option<Routes>,
    copy_page: Option<Block>,
}

impl<P: Pages> Index<P> {
    /// Stores a row's copy. Returns what its entries share, and their codes.
    pub(crate) fn encode(
        &self,
        hash: &Hash,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
        copy_page: &mut Option<Block>,
    ) -> Result<(Entry, Hashed)> {
        if let Some(graph) = graph {
            self.admit(graph.dim())?;
        }
        let (hashed, copy) = (hash.of(graph), self.store_copy(row, graph, copy_page)?);
        let entry = Entry { candidate: Candidate { row, copy }, rounding: hashed.rounding };
        Ok((entry, hashed))
    }
}

impl Writer {
    /// Adds a row's entries one by one. If that is cut short, the row is dead and VACUUM removes them.
    pub fn insert<P: Pages>(
        &mut self,
        index: &Index<P>,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
    ) -> Result<()> {
        if self.nonce != index.nonce {
            *self = Self { nonce: index.nonce, ..Self::default() };
        }
        let hash = self.hash.get_or_insert_with(|| index.hash.clone());
        let (entry, hashed) = index.encode(hash, row, graph, &mut self.copy_page)?;
        let mut entries = hashed.codes.chunks_exact(index.hash.bytes());
        entries.try_for_each(|codes| self.add(index, &hashed, (entry, codes)))
    }

    /// Adds an entry to its bucket, which splits if it is full.
    fn add<P: Pages>(
        &mut self,
        index: &Index<P>,
        row: &Hashed,
        entry: (Entry, &[u8]),
    ) -> Result<()> {
        let mut gone = None;
        let mut owned = loop {
            let routes = match &self.routes {
                Some(routes) => routes,
                None => self.routes.insert(Routes::read(index)?),
            };
            let bucket = routes.choose(row, entry.1);
            if gone == Some(bucket) {
                return Err(bucket.lost());
            }
            match index.own_bucket(bucket)? {
                Some(owned) => break owned,
                None => gone = Some(bucket),
            }
            // Every new bucket replaces an old one, so this is how others' splits are learned.
            self.routes = None;
            index.pages.pause();
        };
        if owned.append(entry)? {
            return Ok(());
        }

        self.routes = None;
        let mut entries = owned.entries()?;
        entries.push(entry);
        let parts = index.hash.bisect(entries.as_slice());
        let [heir, sibling] = parts.map(|part| entries.select(&part));
        owned.replace(Some(&heir), Some(&sibling))
    }
}
