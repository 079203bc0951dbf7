//! A store with its scheme.

use std::sync::Arc;

use super::traits::{Class, Projector, SchemeOf};
use crate::error::{Error, Result};
use crate::page::Pages;
use crate::store::{Entry, Geometry, Settings, Store};

/// An open index of the class `C`.
pub struct Index<C: Class, P> {
    pub store: Store<P>,
    pub scheme: SchemeOf<C, P>,
}

fn scheme<C: Class, P: Pages>(settings: &Settings) -> Result<SchemeOf<C, P>> {
    C::scheme(settings).map_err(|fault| Error::Damaged { block: 0, fault })
}

impl<C: Class, P: Pages> Index<C, P> {
    /// `columns` is the number of filter columns that it should have.
    pub fn open(pages: P, columns: usize) -> Result<Self> {
        let meta = Store::read_meta(&pages, C::ID, columns)?;
        let scheme = scheme::<C, P>(&meta.settings())?;
        Ok(Self { store: Store::new(pages, meta, scheme.geometry()), scheme })
    }

    /// Starts an index in empty storage. It is whole once it has been [settled](Self::settle).
    pub(crate) fn create(pages: P, settings: Settings, columns: usize, nonce: u64) -> Result<Self> {
        let scheme = scheme::<C, P>(&settings)?;
        let geometry = Geometry { columns, ..scheme.geometry() };
        Ok(Self { store: Store::create(pages, C::ID, geometry, nonce)?, scheme })
    }

    /// Gives its final settings to an index that has no bucket yet.
    pub(crate) fn settle(&mut self, settings: Settings) -> Result<()> {
        self.scheme = scheme::<C, P>(&settings)?;
        self.store.write_meta(settings)
    }

    /// One like its scheme's, which may outlive it.
    pub(crate) fn projector(&self) -> Result<Arc<dyn Projector<Value = C::Value>>> {
        Ok(Arc::from(
            scheme::<C, P>(&self.store.meta.settings())? as Box<dyn Projector<Value = C::Value>>
        ))
    }

    /// The rows that these entries count for.
    pub(crate) fn rows<'a>(&self, entries: impl Iterator<Item = Entry<'a>>) -> u64 {
        entries.filter(|entry| self.scheme.table(entry.key) == 0).count() as u64
    }
}
