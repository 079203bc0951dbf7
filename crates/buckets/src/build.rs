//! Building an index from a stream of rows, in bounded memory.
//!
//! Copies are written as the rows arrive. Entries are collected, in a temporary file once they
//! outgrow the budget, and divided by k-means again and again: into files until a part fits in
//! memory, and then in memory until it fits a bucket.

use std::io::{Read, Seek, Write};

use bytemuck::{Zeroable, bytes_of, bytes_of_mut};
use ndarray::ArrayView2;
use transport::signature::{Layout, Signature};

use crate::bucket::capacity;
use crate::cluster::{Centres, SAMPLE_PER_CENTRE};
use crate::directory::{self, Slot};
use crate::entries::{Entries, Entry};
use crate::insert::Encoded;
use crate::{Block, Index, Pages, Result, RowId};

/// The most parts of one division in memory, and into files.
const FAN_OUT: usize = 512;
const FILE_FAN_OUT: usize = 64;

/// Past this depth k-means is getting nowhere, and rows are dealt out as they come.
const MAX_DEPTH: usize = 8;

/// `temporary` opens a temporary file, whose errors must unwind instead of being returned.
pub struct Builder<P, F, T> {
    index: Index<P>,
    temporary: T,
    /// The entries that may be in memory at once.
    budget: usize,
    entries: Entries,
    spill: Option<Spill<F>>,
    copy_page: Option<Block>,
    directory_page: Block,
    placed: u64,
}

impl<P: Pages, F: Read + Write + Seek, T: FnMut() -> F> Builder<P, F, T> {
    /// Starts an index in empty `pages`, using about `memory` bytes. `nonce` should be random.
    pub fn new(pages: P, width: usize, nonce: u64, memory: usize, temporary: T) -> Result<Self> {
        let index = Index::create(pages, width, nonce)?;
        index.create_directory()?;
        // A growing vector, or the entries and a sample of them, may take twice their size.
        let budget = memory / (2 * (size_of::<Entry>() + index.layout.bytes() + 8));
        Ok(Self {
            temporary,
            budget: budget.clamp(2 * capacity(&index.layout), u32::MAX as usize),
            entries: Entries::new(&index.layout),
            spill: None,
            copy_page: None,
            directory_page: Slot::FIRST.block,
            placed: 0,
            index,
        })
    }

    pub fn add(&mut self, row: RowId, graph: Option<ArrayView2<f32>>) -> Result<()> {
        let Encoded { entry, codes, .. } = self.index.encode(row, graph, &mut self.copy_page)?;
        if self.entries.len() == self.budget {
            let mut spill = Spill::new((self.temporary)());
            for entry in self.take_entries().as_slice().iter() {
                self.index.pages.pause();
                spill.push(entry);
            }
            self.spill = Some(spill);
        }
        match &mut self.spill {
            Some(spill) => spill.push((entry, &codes)),
            None => self.entries.push((entry, &codes)),
        }
        Ok(())
    }

    /// Writes the buckets, telling `progress` how many rows are in them so far.
    pub fn finish(mut self, progress: &dyn Fn(u64)) -> Result<Index<P>> {
        match self.spill.take() {
            Some(spill) => self.divide_file(spill, 0, progress)?,
            None => {
                let entries = self.take_entries();
                self.divide(&entries, &all_of(&entries), 0, progress)?;
            }
        }
        Ok(self.index)
    }

    fn take_entries(&mut self) -> Entries {
        std::mem::replace(&mut self.entries, Entries::new(&self.index.layout))
    }

    fn divide_file(
        &mut self,
        mut file: Spill<F>,
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (layout, pause) = (&self.index.layout.clone(), &|| self.index.pages.pause());
        let count = (2 * file.len).div_ceil(self.budget).min(FILE_FAN_OUT);
        let fits = file.len <= self.budget;
        let wanted = if fits {
            file.len
        } else {
            (count * SAMPLE_PER_CENTRE * 8).min(self.budget)
        };
        let stride = file.len.div_ceil(wanted);
        let mut sample = Entries::new(layout);
        file.read(layout, pause, |number, entry| {
            if number % stride == 0 {
                sample.push(entry);
            }
        });
        if fits {
            drop(file);
            return self.divide(&sample, &all_of(&sample), 0, progress);
        }

        let mut centres = Centres::train(layout, sample.as_slice(), &all_of(&sample), count, pause);
        let deal = centres.len() == 1 || depth >= MAX_DEPTH;
        drop(sample);
        let mut parts: Vec<Option<Spill<F>>> = (0..count).map(|_| None).collect();
        file.read(layout, pause, |number, (entry, codes)| {
            let signature = Signature {
                rounding: entry.rounding,
                codes,
            };
            let part = if deal {
                number % count
            } else {
                centres.nearest(signature)
            };
            parts[part]
                .get_or_insert_with(|| Spill::new((self.temporary)()))
                .push((entry, codes));
        });
        drop((file, centres));
        parts
            .into_iter()
            .flatten()
            .try_for_each(|part| self.divide_file(part, depth + 1, progress))
    }

    fn divide(
        &mut self,
        entries: &Entries,
        members: &[u32],
        depth: usize,
        progress: &dyn Fn(u64),
    ) -> Result<()> {
        let (layout, pause) = (&self.index.layout.clone(), &|| self.index.pages.pause());
        if members.len() <= capacity(layout) {
            return self.add_bucket(&entries.select(members), progress);
        }
        // Parts are uneven, so aim well below a bucket's capacity.
        let count = (3 * members.len())
            .div_ceil(2 * capacity(layout))
            .min(FAN_OUT);
        let mut centres = Centres::train(layout, entries.as_slice(), members, count, pause);
        if centres.len() == 1 || depth >= MAX_DEPTH {
            let mut parts = members.chunks(capacity(layout));
            return parts.try_for_each(|part| self.add_bucket(&entries.select(part), progress));
        }

        let mut parts = vec![Vec::new(); centres.len()];
        for &member in members {
            pause();
            parts[centres.nearest(entries.as_slice().signature(member as usize))].push(member);
        }
        drop(centres);
        parts.retain(|part| !part.is_empty());
        parts
            .into_iter()
            .try_for_each(|part| self.divide(entries, &part, depth + 1, progress))
    }

    fn add_bucket(&mut self, entries: &Entries, progress: &dyn Fn(u64)) -> Result<()> {
        let Index { pages, layout, .. } = &self.index;
        pages.pause();
        let bucket = self.index.write_bucket(entries.as_slice())?;
        self.directory_page = self.index.page_with_vacancy(self.directory_page)?;
        let mut page = pages.lock(self.directory_page)?;
        let slot =
            directory::vacancy(&page, layout, self.directory_page).expect("a build is alone");
        pages.change([&mut page], |[page]| bucket.write(page, layout, slot));
        self.placed += entries.len() as u64;
        progress(self.placed);
        Ok(())
    }
}

fn all_of(entries: &Entries) -> Vec<u32> {
    (0..entries.len() as u32).collect()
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
        layout: &Layout,
        pause: &dyn Fn(),
        mut visit: impl FnMut(usize, (Entry, &[u8])),
    ) {
        self.file.rewind().expect(INFALLIBLE);
        let (mut entry, mut codes) = (Entry::zeroed(), vec![0; layout.bytes()]);
        for number in 0..self.len {
            pause();
            self.file
                .read_exact(bytes_of_mut(&mut entry))
                .expect(INFALLIBLE);
            self.file.read_exact(&mut codes).expect(INFALLIBLE);
            visit(number, (entry, &codes));
        }
    }
}
