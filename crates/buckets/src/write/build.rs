//! Building an index from a stream of rows, in bounded memory.
//!
//! Payloads and centroids are written as the [rows arrive](super::intake). Entries are collected, in
//! a temporary file once they outgrow the budget, and then [divided](super::divide) into buckets.

use std::borrow::Borrow;
use std::collections::VecDeque;
use std::io::{Read, Seek, Write};
use std::mem;

use super::crew::Threads;
use super::divide::Divider;
use super::encode::{Encoded, Encoder};
use super::intake::Intake;
use super::spill::{Spill, weight};
use crate::error::Result;
use crate::page::Pages;
use crate::row::RowId;
use crate::scheme::{Class, Index, Recipe};
use crate::store::{Centroids, Entries, Entry, Rank, Store};

/// Less would only make many small files.
const LEAST_MEMORY: usize = 64 << 10;

type Waiting<Value> = (RowId, <Value as ToOwned>::Owned, Vec<Rank>);

/// What a build may use.
pub struct Means<T> {
    /// About so many bytes.
    pub memory: usize,
    /// Opens a temporary file, whose errors must unwind instead of being returned.
    pub temporary: T,
    /// `None` keeps all the work on the calling thread.
    pub threads: Option<Threads>,
}

enum Phase<C: Class> {
    /// Until the settings are final: what decides them, and the values that wait for them.
    Sampling(Box<dyn Recipe<C::Value>>, Vec<Waiting<C::Value>>),
    Encoding(Intake<C>),
}

pub struct Builder<C: Class, P, F, T> {
    index: Index<C, P>,
    phase: Phase<C>,
    collected: Collected<F, T>,
    rows: u64,
}

impl<C: Class, P: Pages, F: Read + Write + Seek, T: FnMut() -> F> Builder<C, P, F, T> {
    /// Starts an index with so many filter `columns` in empty `pages`. `nonce` should be random.
    pub fn new(
        pages: P,
        recipe: Box<dyn Recipe<C::Value>>,
        columns: usize,
        nonce: u64,
        means: Means<T>,
    ) -> Result<Self> {
        let index = Index::create(pages, recipe.settings(), columns, nonce)?;
        let means = Means { memory: means.memory.clamp(LEAST_MEMORY, u32::MAX as usize), ..means };
        let collected =
            Collected { means, entries: Entries::default(), spill: None, count: 0, bytes: 0 };
        Ok(Self { index, phase: Phase::Sampling(recipe, Vec::new()), collected, rows: 0 })
    }

    pub fn add(&mut self, row: RowId, value: Option<&C::Value>, ranks: &[Rank]) -> Result<()> {
        let Index { store, scheme } = &self.index;
        assert_eq!(ranks.len(), store.geometry.columns);
        let collect = &mut |entry: Entry| self.collected.push(store, entry);
        match (&mut self.phase, value) {
            (Phase::Encoding(intake), _) => intake.add(store, (row, value, ranks), collect)?,
            (Phase::Sampling(..), None) => {
                let null = Encoded {
                    row,
                    is_null: true,
                    projection: scheme.project(None),
                    words: Vec::new(),
                };
                null.store(store, &mut None, ranks, |entry| {
                    collect(entry);
                    Ok(())
                })?;
            }
            (Phase::Sampling(recipe, waiting), Some(value)) => {
                if recipe.sample(value) {
                    waiting.push((row, value.to_owned(), ranks.to_vec()));
                    return Ok(());
                }
                self.end_sampling()?;
                return self.add(row, Some(value), ranks);
            }
        }
        self.rows += 1;
        Ok(())
    }

    fn end_sampling(&mut self) -> Result<()> {
        let Phase::Sampling(recipe, waiting) = &mut self.phase else { return Ok(()) };
        self.index.settle(recipe.settings())?;
        let (mut store, waiting) = (&self.index.store, mem::take(waiting));
        let mut end = store.first_centroid();
        for record in recipe.centroids(&|| store.pages.pause()) {
            store.add(&mut end, &record, &mut |_, _| Ok(true))?;
        }
        let encoder = Encoder::new(&self.index)?;
        self.phase = Phase::Encoding(Intake::new(encoder, end, self.collected.means.threads));
        waiting.into_iter().try_for_each(|(row, value, ranks)| {
            self.index.store.pages.pause();
            self.add(row, Some(value.borrow()), &ranks)
        })
    }

    /// Writes the buckets, telling `progress` how many rows' worth of entries are in them so far.
    pub fn finish(mut self, progress: &dyn Fn(u64)) -> Result<Index<C, P>> {
        self.end_sampling()?;
        let Self { index, phase, mut collected, rows } = self;
        let store = &index.store;
        if let Phase::Encoding(mut intake) = phase {
            intake.flush(store, &mut |entry| collected.push(store, entry))?;
        }
        let Collected {
            means: Means { memory, temporary, threads }, entries, spill, count, ..
        } = collected;
        let mut placed = 0;
        let mut divider = Divider {
            store,
            scheme: index.projector()?,
            threads,
            temporary,
            budget: memory,
            progress: &mut |entries| {
                placed += entries as u128;
                progress((placed * u128::from(rows) / u128::from(count.max(1))) as u64);
            },
            directory_page: store.first_slot().block,
            jobs: VecDeque::new(),
        };
        match spill {
            Some(spill) => divider.divide_file(spill, 0)?,
            None => divider.divide(&entries)?,
        }
        divider.finish()?;
        drop(divider);
        Ok(index)
    }
}

/// The entries so far, in memory or else in a file.
struct Collected<F, T> {
    means: Means<T>,
    entries: Entries,
    spill: Option<Spill<F>>,
    count: u64,
    bytes: usize,
}

impl<F: Read + Write + Seek, T: FnMut() -> F> Collected<F, T> {
    fn push<P: Pages>(&mut self, store: &Store<P>, entry: Entry) {
        self.bytes += store.geometry.entry_bytes(entry.words.len());
        if self.spill.is_none() && weight(self.entries.len(), self.bytes) > self.means.memory {
            let spill = self.spill.insert(Spill::new((self.means.temporary)(), store.geometry));
            for entry in mem::take(&mut self.entries).iter() {
                store.pages.pause();
                spill.push(entry);
            }
        }
        match &mut self.spill {
            Some(spill) => spill.push(entry),
            None => self.entries.push(entry),
        }
        self.count += 1;
    }
}
