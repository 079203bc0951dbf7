//! Turning a row into its entries, for a build or an insert.

use crate::error::Result;
use crate::page::{Block, Pages, Place};
use crate::row::RowId;
use crate::scheme::{AnyCoder, Class, Index, Projection, SchemeOf};
use crate::store::{Entry, Header, Rank, Word};

/// What is worth keeping from one row to the next.
pub struct Encoder<C: Class, P> {
    /// An index is opened anew for each insert, and a scheme's first projection may be costly.
    scheme: Option<SchemeOf<C, P>>,
    pub coder: AnyCoder<P, C::Value>,
    payload_page: Option<Block>,
}

pub struct Encoded {
    header: Header,
    keys: Vec<u8>,
    key_bytes: usize,
    words: Vec<Word>,
}

impl Encoded {
    pub fn entries<'a>(&'a self, ranks: &'a [Rank]) -> impl Iterator<Item = Entry<'a>> {
        let keys = self.keys.chunks_exact(self.key_bytes);
        keys.map(|key| Entry { header: &self.header, key, words: &self.words, ranks })
    }
}

impl<C: Class, P: Pages> Encoder<C, P> {
    pub fn new() -> Self {
        Self { scheme: None, coder: None, payload_page: None }
    }

    /// Stores a row's payload, and any centroids that it gives. A build has `unwritten` bytes of
    /// entries that are not yet in the store.
    pub fn encode(
        &mut self,
        index: &Index<C, P>,
        (row, value): (RowId, Option<&C::Value>),
        unwritten: usize,
    ) -> Result<Encoded> {
        // A build has settled by its first value.
        if value.is_some() && self.scheme.is_none() {
            self.scheme = Some(index.own_scheme()?);
        }
        let (store, scheme) = (&index.store, self.scheme.as_ref().unwrap_or(&index.scheme));
        let Projection { tag, keys, payload } = scheme.project(value);
        let (mut words, mut place) = (Vec::new(), Place::NULL);
        if let Some(value) = value {
            self.coder = self.coder.take().map_or_else(|| scheme.coder(store), |c| Ok(Some(c)))?;
            if let Some(coder) = &mut self.coder {
                words = coder.encode(store, row, value, unwritten)?;
            }
            place = store.write_payload(row, &payload, &mut self.payload_page)?;
        }
        let header = Header { row, payload: place, tag, words: words.len() as u16 };
        Ok(Encoded { header, keys, key_bytes: store.geometry.key_bytes, words })
    }
}
