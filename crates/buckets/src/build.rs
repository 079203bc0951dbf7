//! Building an index from a stream of rows, in bounded memory.
//!
//! Copies are written as the rows arrive. Entries are collected, in a temporary file once they
//! outgrow the budget, and divided again and again, by k-means or by key: into files until a part
//! fits in memory, and then in memory until it fits a bucket.

use std::hash::BuildHasher;
use std::io::{Read, Seek, Write};

use bytemuck::{Zeroable, bytes_of, bytes_of_mut};
use foldhash::quality::FixedState;
use ndarray::{Array2, ArrayView2};
use transport::signature::Signature;

use crate::bucket::capacity;
use crate::cluster::{Centres, SAMPLE_PER_CENTRE};
use crate::directory::{self, Slot};
use crate::entries::{Entries, Entry, all_of};
use crate::fourier::{Sample, keys};
use crate::hash::{Hash, Method};
use crate::{Block, Index, Pages, Result, RowId};

/// The most parts of one division in memory, and into files.
const FAN_OUT: usize = 512;
const FILE_FAN_OUT: usize = 64;

/// Past this depth dividing is getting nowhere, and rows are dealt out as they come.
const MAX_DEPTH: usize = 8;

/// `temporary` opens a temporary file, whose errors must unwind instead of being returned.
pub struct Builder<P, F, T> {
    index: Index<P>,
    temporary: T,
    /// The entries that may be in memory at once.
    budget: usize,
    /// Until the `fourier` hash has its parameters: the sample, and the graphs that wait for them.
    sample: Option<Sample>,
    waiting: Vec<(RowId, Array2<f32>)>,
    entries: Entries,
    spill: Option<Spill<F>>,
    copy_page: Option<Block>,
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
        // A growing vector, or the entries and a sample of them, may take twice their size.
        let budget = memory / (2 * (size_of::<Entry>() + index.hash.bytes() + 8));
        Ok(Self {
            temporary,
            budget: budget.clamp(2 * capacity(&index.hash), u32::MAX as usize),
            entries: Entries::new(&index.hash),
            sample,
            waiting: Vec::new(),
            spill: None,
            copy_page: None,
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
        let index = &self.index;
        let (entry, hashed) = index.encode(&index.hash, row, graph, &mut self.copy_page)?;
        for codes in hashed.codes.chunks_exact(index.hash.bytes()) {
            self.collect((entry, codes));
        }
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

    fn collect(&mut self, entry: (Entry, &[u8])) {
        if self.entries.len() == self.budget {
            let mut spill = Spill::new((self.temporary)());
            for entry in self.take_entries().as_slice().iter() {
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
                self.divide(&entries, &all_of(entries.as_slice()), 0, progress)?;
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
        let count = (2 * file.len).div_ceil(self.budget).min(FILE_FAN_OUT);
        let fits = file.len <= self.budget;
        let wanted = if fits { file.len } else { (count * SAMPLE_PER_CENTRE * 8).min(self.budget) };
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
            return self.divide(&sample, &all_of(sample.as_slice()), 0, progress);
        }

        let mut partition = hash.partition(sample.as_slice(), count, pause);
        let deal = partition.len() == 1 || depth >= MAX_DEPTH;
        drop(sample);
        let mut parts: Vec<Option<Spill<F>>> = (0..count).map(|_| None).collect();
        file.read(hash, pause, |number, (entry, codes)| {
            let signature = Signature { rounding: entry.rounding, codes };
            let part = if deal { number % count } else { partition.part_of(signature) };
            parts[part].get_or_insert_with(|| Spill::new((self.temporary)())).push((entry, codes));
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
            let ordered = keys::in_order(entries.as_slice(), members);
            let mut parts = ordered.chunks(capacity(hash) * 9 / 10);
            return parts.try_for_each(|part| self.add_bucket(&entries.select(part), progress));
        };
        // Parts are uneven, so aim well below a bucket's capacity.
        let count = (3 * members.len()).div_ceil(2 * capacity(hash)).min(FAN_OUT);
        let mut centres = Centres::train(layout, entries.as_slice(), members, count, pause);
        if centres.len() == 1 || depth >= MAX_DEPTH {
            let mut parts = members.chunks(capacity(hash));
            return parts.try_for_each(|part| self.add_bucket(&entries.select(part), progress));
        }

        let mut parts = vec![Vec::new(); centres.len()];
        for &member in members {
            pause();
            parts[centres.nearest(entries.as_slice().signature(member as usize))].push(member);
        }
        drop(centres);
        parts.retain(|part| !part.is_empty());
        parts.into_iter().try_for_each(|part| self.divide(entries, &part, depth + 1, progress))
    }

    fn add_bucket(&mut self, entries: &Entries, progress: &dyn Fn(u64)) -> Result<()> {
        let Index { pages, hash, .. } = &self.index;
        pages.pause();
        let bucket = self.index.write_bucket(entries.as_slice())?;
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

/// Entries in a temporary file.
struct Spill<F> {
    file: F,
    len: usize,
}

const INFALLIBLE: &str = "a temporary file unwinds on failure";

impl<F: Read + Write + Seek> Spill<F> {
    fn new(file: F) -> Self {
        Self { file, len: 0 }
    }

    fn push(&mut self, (entry, codes): (Entry, &[u8])) {
        self.file.write_all(bytes_of(&entry)).expect(INFALLIBLE);
        self.file.write_all(codes).expect(INFALLIBLE);
        self.len += 1;
    }

    fn read(
        &mut self,
        hash: &Hash,
        pause: &dyn Fn(),
        mut visit: impl FnMut(usize, (Entry, &[u8])),
    ) {
        self.file.rewind().expect(INFALLIBLE);
        let (mut entry, mut codes) = (Entry::zeroed(), vec![0; hash.bytes()]);
        for number in 0..self.len {
            pause();
            self.file.read_exact(bytes_of_mut(&mut entry)).expect(INFALLIBLE);
            self.file.read_exact(&mut codes).expect(INFALLIBLE);
            visit(number, (entry, &codes));
        }
    }
}
