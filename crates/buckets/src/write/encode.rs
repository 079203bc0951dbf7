//! Turning a row into its entries, for a build or an insert.

use std::sync::Arc;

use crate::error::Result;
use crate::page::{Block, Pages, Place};
use crate::row::RowId;
use crate::scheme::{AnyCoder, Class, Index, Projection, Projector};
use crate::store::{Centroids, Entry, Header, Rank, Store, Word};

/// What is worth keeping from one row to the next. It needs no pages.
pub struct Encoder<C: Class> {
    /// An index is opened anew for each insert, and a scheme's first projection may be costly.
    pub projector: Arc<dyn Projector<Value = C::Value>>,
    pub coder: AnyCoder<C::Value>,
}

impl<C: Class> Encoder<C> {
    /// The index must have its final settings.
    pub fn new<P: Pages>(index: &Index<C, P>) -> Result<Self> {
        Ok(Self { projector: index.projector()?, coder: index.scheme.coder(&index.store)? })
    }

    pub fn encode(
        &mut self,
        centroids: &mut dyn Centroids,
        row: RowId,
        value: Option<&C::Value>,
    ) -> Result<Encoded> {
        let words = words(&mut self.coder, centroids, row, value)?;
        Ok(Encoded {
            row,
            is_null: value.is_none(),
            projection: self.projector.project(value),
            words,
        })
    }
}

pub fn words<V: ?Sized>(
    coder: &mut AnyCoder<V>,
    centroids: &mut dyn Centroids,
    row: RowId,
    value: Option<&V>,
) -> Result<Vec<Word>> {
    match (coder, value) {
        (Some(coder), Some(value)) => coder.encode(centroids, row, value),
        _ => Ok(Vec::new()),
    }
}

/// All that the index is to keep of a row's value.
pub struct Encoded {
    pub row: RowId,
    pub is_null: bool,
    pub projection: Projection,
    pub words: Vec<Word>,
}

impl Encoded {
    /// Stores the payload, and passes on the entries. `recent` is the page of the last payload.
    pub fn store<P: Pages>(
        &self,
        store: &Store<P>,
        recent: &mut Option<Block>,
        ranks: &[Rank],
        mut add: impl FnMut(Entry) -> Result<()>,
    ) -> Result<()> {
        let Self { row, is_null, projection: Projection { tag, ref keys, ref payload }, ref words } =
            *self;
        let payload =
            if is_null { Place::NULL } else { store.write_payload(row, payload, recent)? };
        let header = &Header { row, payload, tag, words: words.len() as u16 };
        keys.chunks_exact(store.geometry.key_bytes)
            .try_for_each(|key| add(Entry { header, key, words, ranks }))
    }
}
