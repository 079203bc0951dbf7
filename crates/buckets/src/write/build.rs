//! Building an index from a stream of rows, in bounded memory.
//!
//! Payloads are written as the rows arrive. Entries are collected, in a temporary file once they
//! outgrow the budget, and divided again and again by the scheme: into files until a part fits in
//! memory, and then in memory until it fits a bucket.

use std::borrow::Borrow;
use std::hash::BuildHasher;
use std::io::{Read, Seek, Write};
use std::mem;

use foldhash::quality::FixedState;

use super::encode::Encoder;
use super::spill::Spill;
use crate::error::Result;
use crate::page::{Block, Pages};
use crate::row::RowId;
use crate::scheme::{Class, Index, Recipe};
use crate::store::{Entries, Entry, Rank};

/// The most parts of one division into files, and the entries to learn each from.
const FILE_FAN_OUT: usize = 64;
const SAMPLE_PER_FILE: usize = 384;

/// Past this depth dividing is getting nowhere, and rows are dealt out as they come.
const MAX_DEPTH: usize = 8;

/// Less would only make many small files.
const LEAST_MEMORY: usize = 64 << 10;

/// The memory that entries take. A growing vector, or they and a sample, may be twice their size.
fn weight(entries: usize, bytes: usize) -> usize {
    2 * (bytes + Entries::OVERHEAD * entries)
}

type Waiting<Value> = (RowId, <Value as ToOwned>::Owned, Vec<Rank>);

/// `temporary` opens a temporary file, whose errors must unwind instead of being returned.
pub struct Builder<C: Class, P, F, T> {
    index: Index<C, P>,
    temporary: T,
    /// What the entries in memory may weigh.
    budget: usize,
    /// Until the settings are final: what decides them, and the values that wait for them.
    recipe: Option<Box<dyn Recipe<C::Value>>>,
    waiting: Vec<Waiting<C::Value>>,
    entries: Entries,
    spill: Option<Spill<F>>,
    encoder: Encoder<C, P>,
    directory_page: Block,
    rows: u64,
    /// The entries made, their bytes, and those of them that are in buckets.
    made: u64,
    made_bytes: usize,
    placed: u64,
}

impl<C: Class, P: Pages, F: Read + Write + Seek, T: FnMut() -> F> Builder<C, P, F, T> {
    /// Starts an index with so many filter `columns` in empty `pages`, using about `memory` bytes.
    /// `nonce` should be random.
    pub fn new(
        pages: P,
        recipe: Box<dyn Recipe<C::Value>>,
        columns: usize,
        nonce: u64,
        memory: usize,
        temporary: T,
    ) -> Result<Self> {
        let index = Index::create(pages, recipe.settings(), columns, nonce)?;
        Ok(Self {
            temporary,
            budget: memory.clamp(LEAST_MEMORY, u32::MAX as usize),
            recipe: Some(recipe),
            waiting: Vec::new(),
            entries: Entries::default(),
            spill: None,
            encoder: Encoder::new(),
            directory_page: index.store.first_slot().block,
            rows: 0,
            made: 0,
            made_bytes: 0,
            placed: 0,
            index,
        })
    }

    pub fn add(&mut self, row: RowId, value: Option<&C::Value>, ranks: &[Rank]) -> Result<()> {
        assert_eq!(ranks.len(), self.index.store.geometry.columns);
        if let (Some(recipe), Some(value)) = (&mut self.recipe, value) {
            if recipe.sample(value) {
                self.waiting.push((row, value.to_owned(), ranks.to_vec()));
                return Ok(());
            }
            self.end_sampling()?;
        }
        let encoded = self.encoder.encode(&self.index, (row, value), self.made_bytes)?;
        encoded.entries(ranks).for_each(|entry| self.collect(entry));
        self.rows += 1;
        Ok(())
    }

    fn end_sampling(&mut self) -> Result<()> {
        let Some(recipe) = self.recipe.take() else { return Ok(()) };
        self.index.settle(recipe.settings())?;
        let store = &self.index.store;
        let mut end = store.first_centroid();
        for record in recipe.centroids(&|| store.pages.pause()) {
            store.add_centroid(end, &record)?;
            store.read_centroids(&mut end, |_, _| Ok(true))?;
        }
        mem::take(&mut self.waiting).into_iter().try_for_each(|(row, value, ranks)| {
            self.index.store.pages.pause();
            self.add(row, Some(value.borrow()), &ranks)
        })
    }

    fn collect(&mut self, entry: Entry) {
        let store = &self.index.store;
        self.made_bytes += store.geometry.entry_bytes(entry.words.len());
        if self.spill.is_none() && weight(self.entries.len(), self.made_bytes) > self.budget {
            let spill = self.spill.insert(Spill::new((self.temporary)(), store.geometry));
            for entry in mem::take(&mut self.entries).iter() {
                store.pages.pause();
                spill.push(entry);
            }
        }
        match &mut self.spill {
            Some(spill) => spill.push(entry),
            None => self.entries.push(entry),
        }
        self.made += 1;
    }

    /// Writes the buckets, telling `progress` how many rows' worth of entries are in them so far.
    pub fn finish(mut self, progress: &dyn Fn(u64)) -> Result<Index<C, P>> {
        self.end_sampling()?;
        match (self.spill.take(), mem::take(&mut self.entries)) {
            (Some(spill), _) => self.divide_file(spill, 0, progress)?,
            (None, entries) => self.divide(&entries, &entries.all(), 0, progress)?,
        }
        Ok(self.index)
    }

    fn divide_file(
        &mut self,
        mut file: Spill<F>,
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (Index { store, scheme }, weight) = (&self.index, weight(file.len, file.bytes));
        let (count, pause) =
            ((2 * weight).div_ceil(self.budget).min(FILE_FAN_OUT), &|| store.pages.pause());
        let (fits, room) = (weight <= self.budget, self.budget / weight.div_ceil(file.len));
        let stride = if fits { 1 } else { file.len.div_ceil((count * SAMPLE_PER_FILE).min(room)) };
        let mut sample = Entries::default();
        file.read(pause, |number, entry| {
            // A fixed place in each stride could fall in the same table every time.
            if number % stride == FixedState::default().hash_one(number / stride) as usize % stride
            {
                sample.push(entry);
            }
        });
        if fits {
            drop(file);
            return self.divide(&sample, &sample.all(), 0, progress);
        }

        let mut rule = scheme.partition(&sample, &sample.all(), count, pause);
        let first = rule.part_of(sample.get(0));
        let deal = depth >= MAX_DEPTH || sample.iter().all(|entry| rule.part_of(entry) == first);
        drop(sample);
        let mut parts: Vec<Option<Spill<F>>> = (0..count).map(|_| None).collect();
        file.read(pause, |number, entry| {
            let part = &mut parts[if deal { number % count } else { rule.part_of(entry) }];
            part.get_or_insert_with(|| Spill::new((self.temporary)(), store.geometry)).push(entry);
        });
        drop((file, rule));
        parts.into_iter().flatten().try_for_each(|part| self.divide_file(part, depth + 1, progress))
    }

    fn divide(
        &mut self,
        entries: &Entries,
        members: &[u32],
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let Index { store, scheme } = &self.index;
        if members.len() <= store.geometry.capacity() {
            store.pages.pause();
            let entries = entries.select(members);
            let contents = (&entries, scheme.enclose(&entries));
            self.directory_page = store.add_bucket(self.directory_page, contents)?;
            self.placed += entries.len() as u64;
            let done =
                u128::from(self.placed) * u128::from(self.rows) / u128::from(self.made.max(1));
            progress(done as u64);
            return Ok(());
        }
        let mut parts = scheme.divide(entries, members, &|| store.pages.pause());
        parts.retain(|part| !part.is_empty());
        if parts.len() == 1 || depth >= MAX_DEPTH {
            let mut parts = members.chunks(store.geometry.capacity());
            return parts.try_for_each(|part| self.divide(entries, part, depth, progress));
        }
        parts.into_iter().try_for_each(|part| self.divide(entries, &part, depth + 1, progress))
    }
}
