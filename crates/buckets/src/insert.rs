//! Adding a row to a live index.

use ndarray::ArrayView2;

use crate::encode::Encoder;
use crate::entries::Entry;
use crate::hash::Hashed;
use crate::routes::Routes;
use crate::{Index, Pages, Result, RowId};

/// What one process remembers between its inserts into one index. Any of it may be out of date,
/// but it must not be taken to a copy of the index, which can come to have other centres.
#[derive(Default)]
pub struct Writer {
    nonce: u64,
    encoder: Encoder,
    routes: Option<Routes>,
}

impl Writer {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.encoder.bytes() + self.routes.as_ref().map_or(0, Routes::bytes)
    }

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
        let encoded = self.encoder.encode(index, row, graph)?;
        encoded.entries(&index.hash).try_for_each(|entry| self.add(index, &encoded.hashed, entry))
    }

    /// Adds an entry to its bucket, which splits if it is full.
    fn add<P: Pages>(&mut self, index: &Index<P>, row: &Hashed, entry: Entry) -> Result<()> {
        let mut gone = None;
        let mut owned = loop {
            let routes = match &self.routes {
                Some(routes) => routes,
                None => self.routes.insert(Routes::read(index)?),
            };
            let bucket = routes.choose(row, entry.codes);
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
        let parts = index.hash.bisect(&entries);
        let [heir, sibling] = parts.map(|part| entries.select(&part));
        owned.replace(Some(&heir), Some(&sibling))
    }
}
