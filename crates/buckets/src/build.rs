//! Building an index from a stream of rows, in bounded memory.
//!
//! Copies are written as the rows arrive. Entries are collected, in a temporary file once they
//! outgrow the budget, and divided again and again, by k-means or by key: into files until a part
//! fits in memory, and then in memory until it fits a bucket.

use std::hash::BuildHasher;
use std::io::{Read, Seek, Write};

use foldhash::quality::FixedState;
use ndarray::{Array2, ArrayView2};

use crate::bucket::capacity;
use crate::cluster::{Centres, SAMPLE_PER_CENTRE};
use crate::directory::{self, Slot};
use crate::encode::Encoder;
use crate::entries::{Entries, Entry};
use crate::fourier::{Sample, keys};
use crate::hash::{Hash, Method};
use crate::spill::Spill;
use crate::{Block, Index, Pages, Result, RowId};

/// The most parts of one division in memory, and into files.
const FAN_OUT: usize = 512;
const FILE_FAN_OUT: usize = 64;

/// Past this depth dividing is getting nowhere, and rows are dealt out as they come.
const MAX_DEPTH: usize = 8;

/// Less would only make many small files.
const LEAST_MEMORY: usize = 64 << 10;

/// The memory that entries take. A growing vector, or they and a sample, may be twice their size.
fn weight(entries: usize, bytes: usize) -> usize {
    2 * (bytes + 24 * entries)
}

/// `temporary` opens a temporary file, whose errors must unwind instead of being returned.
pub struct Builder<P, F, T> {
    index: Index<P>,
    temporary: T,
    /// What the entries in memory may weigh.
    budget: usize,
    /// Until the `fourier` hash has its parameters: the sample, and the graphs that wait for them.
    sample: Option<Sample>,
    waiting: Vec<(RowId, Array2<f32>)>,
    entries: Entries,
    spill: Option<Spill<F>>,
    encoder: Encoder,
    directory_page: Block,
    rows: u64,
    /// The entries made, and those of them that are in buckets.
    made: u64,
    placed: u64,
}

impl<P: Pages, F: Read + Write + Seek, T: FnMut() -> F> Builder<P, F, T> {
    /// Starts an index in empty `pages`, using about `memory` bytes. `nonce` should be random.
    pub fn new(
        pages: P,
        width: usize,
        method: Method,
        nonce: u64,
        memory: usize,
        temporary: T,
    ) -> Result<Self> {
        let mut index = Index::create(pages, width, nonce)?;
        let sample = match method {
            Method::Sorted => None,
            Method::Fourier(options) => Some(Sample::new(options)),
        };
        if let Some(sample) = &sample {
            index.use_fourier(sample.parameters())?;
        }
        index.create_directory()?;
        if sample.is_none() {
            index.create_codebook()?;
        }
        Ok(Self {
            temporary,
            budget: memory.clamp(LEAST_MEMORY, u32::MAX as usize),
            entries: Entries::new(&index.hash),

            sample,
            waiting: Vec::new(),
            spill: None,
            encoder: Encoder::default(),
            directory_page: Slot::FIRST.block,
            rows: 0,
            made: 0,
            placed: 0,
            index,
        })
    }

    pub fn add(&mut self, row: RowId, graph: Option<ArrayView2<f32>>) -> Result<()> {
        // A NULL's entry does not depend on the parameters.
        if let (Some(sample), Some(graph)) = (&mut self.sample, graph) {
            self.index.admit(graph.dim())?;
            sample.add(graph);
            if !sample.is_full() {
                self.waiting.push((row, graph.to_owned()));
                return Ok(());
            }
            self.end_sampling()?;
        }
        let encoded = self.encoder.encode(&self.index, row, graph)?;
        encoded.entries(&self.index.hash).for_each(|entry| self.collect(entry));
        self.rows += 1;
        Ok(())
    }

    fn end_sampling(&mut self) -> Result<()> {
        let Some(sample) = self.sample.take() else {
            return Ok(());
        };
        self.index.use_fourier(sample.parameters())?;
        for (row, graph) in std::mem::take(&mut self.waiting) {
            self.index.pages.pause();
            self.add(row, Some(graph.view()))?;
        }
        Ok(())
    }

    fn collect(&mut self, entry: Entry) {
        self.encoder.unwritten += entry.bytes();
        if self.spill.is_none() && weight(self.entries.len(), self.encoder.unwritten) > self.budget
        {
            let mut spill = Spill::new((self.temporary)());
            for entry in self.take_entries().iter() {
                self.index.pages.pause();
                spill.push(entry);
            }
            self.spill = Some(spill);
        }
        match &mut self.spill {
            Some(spill) => spill.push(entry),
            None => self.entries.push(entry),
        }
        self.made += 1;
    }

    /// Writes the buckets, telling `progress` how many rows' worth of entries are in them so far.
    pub fn finish(mut self, progress: &dyn Fn(u64)) -> Result<Index<P>> {
        self.end_sampling()?;
        match self.spill.take() {
            Some(spill) => self.divide_file(spill, 0, progress)?,
            None => {
                let entries = self.take_entries();
                self.divide(&entries, &entries.all(), 0, progress)?;
            }
        }
        Ok(self.index)
    }

    fn take_entries(&mut self) -> Entries {
        std::mem::replace(&mut self.entries, Entries::new(&self.index.hash))
    }

    fn divide_file(
        &mut self,
        mut file: Spill<F>,
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (hash, pause) = (&self.index.hash.clone(), &|| self.index.pages.pause());
        let weight = weight(file.len, file.bytes);
        let count = (2 * weight).div_ceil(self.budget).min(FILE_FAN_OUT);
        let (fits, room) = (weight <= self.budget, self.budget / weight.div_ceil(file.len));
        let wanted = if fits { file.len } else { (count * SAMPLE_PER_CENTRE * 8).min(room) };
        let stride = file.len.div_ceil(wanted);
        let mut sample = Entries::new(hash);
        file.read(hash, pause, |number, entry| {
            // A fixed place in each stride could fall in the same table every time.
            let place = FixedState::default().hash_one(number / stride) as usize % stride;
            if number % stride == place {
                sample.push(entry);
            }
        });
        if fits {
            drop(file);
            return self.divide(&sample, &sample.all(), 0, progress);
        }

        let mut partition = hash.partition(&sample, count, pause);
        let deal = partition.len() == 1 || depth >= MAX_DEPTH;
        drop(sample);
        let mut parts: Vec<Option<Spill<F>>> = (0..count).map(|_| None).collect();
        file.read(hash, pause, |number, entry| {
            let part = if deal { number % count } else { partition.part_of(entry.signature()) };
            parts[part].get_or_insert_with(|| Spill::new((self.temporary)())).push(entry);
        });
        drop((file, partition));
        parts.into_iter().flatten().try_for_each(|part| self.divide_file(part, depth + 1, progress))
    }

    fn divide(
        &mut self,
        entries: &Entries,
        members: &[u32],
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (hash, pause) = (&self.index.hash.clone(), &|| self.index.pages.pause());
        if members.len() <= capacity(hash) {
            return self.add_bucket(&entries.select(members), progress);
        }
        let Hash::Sorted(layout) = hash else {
            // Keys have an order to cut along. Some room is left, or the first inserts would all split.
            let ordered = keys::in_order(entries, members);
            let mut parts = ordered.chunks(capacity(hash) * 9 / 10);
            return parts.try_for_each(|part| self.add_bucket(&entries.select(part), progress));
        };
        // Parts are uneven, so aim well below a bucket's capacity.
        let count = (3 * members.len()).div_ceil(2 * capacity(hash)).min(FAN_OUT);
        let mut centres = Centres::train(layout, entries, members, count, pause);
        if centres.len() == 1 || depth >= MAX_DEPTH {
            let mut parts = members.chunks(capacity(hash));
            return parts.try_for_each(|part| self.add_bucket(&entries.select(part), progress));
        }

        let mut parts = vec![Vec::new(); centres.len()];
        for &member in members {
            pause();
            parts[centres.nearest(entries.get(member).signature())].push(member);
        }
        drop(centres);
        parts.retain(|part| !part.is_empty());
        parts.into_iter().try_for_each(|part| self.divide(entries, &part, depth + 1, progress))
    }

    fn add_bucket(&mut self, entries: &Entries, progress: &dyn Fn(u64)) -> Result<()> {
        let Index { pages, hash, .. } = &self.index;
        pages.pause();
        let bucket = self.index.write_bucket(entries)?;
        self.directory_page = self.index.page_with_vacancy(self.directory_page)?;
        let mut page = pages.lock(self.directory_page)?;
        let slot = directory::vacancy(&page, hash, self.directory_page).expect("a build is alone");
        pages.change([&mut page], |[page]| bucket.write(page, hash, slot));
        self.placed += entries.len() as u64;
        let done = u128::from(self.placed) * u128::from(self.rows) / u128::from(self.made.max(1));
        progress(done as u64);
        Ok(())
    }
}
