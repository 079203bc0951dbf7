//! The second half of a build: dividing entries into buckets.
//!
//! The scheme divides them again and again: into files until a part fits in memory, then into
//! *groups* of about a directory page, and last, on other threads, into buckets.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::io::{Read, Seek, Write};
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::crew::{Job, Threads};
use super::spill::{Spill, weight};
use crate::error::Result;
use crate::page::{Block, Pages};
use crate::scheme::Placement;
use crate::store::{Entries, Region, Store};

/// The most parts of one division into files, and the entries to learn each from.
const FILE_FAN_OUT: usize = 64;
const SAMPLE_PER_FILE: usize = 384;

/// Past this depth dividing is getting nowhere, and rows are dealt out as they come.
const MAX_DEPTH: usize = 8;

/// A group has up to the entries of so many full buckets. It makes about half as many again.
const GROUP_BUCKETS: usize = 12;

type Buckets = Vec<(Entries, Region)>;

pub struct Divider<'a, P, T> {
    pub store: &'a Store<P>,
    pub scheme: Arc<dyn Placement>,
    pub threads: Option<Threads>,
    pub temporary: T,
    /// What the entries in memory may weigh.
    pub budget: usize,
    /// Is told the entries of each bucket that is written.
    pub progress: &'a mut dyn FnMut(usize),
    pub directory_page: Block,
    /// The groups that threads are dividing, oldest first.
    pub jobs: VecDeque<Job<Buckets>>,
}

impl<P: Pages, F: Read + Write + Seek, T: FnMut() -> F> Divider<'_, P, T> {
    pub fn divide_file(&mut self, mut file: Spill<F>, depth: usize) -> Result<()> {
        let (store, weight) = (self.store, weight(file.len, file.bytes));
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
            return self.divide(&sample);
        }

        let mut rule = self.scheme.partition(&sample, &sample.all(), count, pause);
        let first = rule.part_of(sample.get(0));
        let deal = depth >= MAX_DEPTH || sample.iter().all(|entry| rule.part_of(entry) == first);
        drop(sample);
        let mut parts: Vec<Option<Spill<F>>> = (0..count).map(|_| None).collect();
        file.read(pause, |number, entry| {
            let part = &mut parts[if deal { number % count } else { rule.part_of(entry) }];
            part.get_or_insert_with(|| Spill::new((self.temporary)(), store.geometry)).push(entry);
        });
        drop((file, rule));
        parts.into_iter().flatten().try_for_each(|part| self.divide_file(part, depth + 1))
    }

    pub fn divide(&mut self, entries: &Entries) -> Result<()> {
        let (store, scheme) = (self.store, self.scheme.clone());
        let (most, pause) = (GROUP_BUCKETS * store.geometry.capacity(), &|| store.pages.pause());
        let pool = self.threads.filter(|_| entries.len() > most).map(|threads| threads());
        // The groups with the threads may take as much again as the budget.
        let group_bytes =
            weight(most, most * store.geometry.entry_bytes(store.geometry.most_words / 4));
        for members in cut(&*scheme, entries, entries.all(), most, 0, pause) {
            let (group, scheme) = (entries.select(&members), scheme.clone());
            let capacity = store.geometry.capacity();
            let Some(pool) = &pool else {
                self.finish()?;
                self.write(buckets(&*scheme, &group, capacity, pause))?;
                continue;
            };
            self.jobs.push_back(Job::start(pool, move |pause| {
                buckets(&*scheme, &group, capacity, pause)
            }));
            self.wait_until((2 * pool.current_num_threads()).min(self.budget / group_bytes))?;
        }
        Ok(())
    }

    /// Writes the buckets that are still with the threads.
    pub fn finish(&mut self) -> Result<()> {
        self.wait_until(0)
    }

    fn wait_until(&mut self, jobs_left: usize) -> Result<()> {
        while self.jobs.len() > jobs_left
            && let Some(job) = self.jobs.pop_front()
        {
            self.write(job.wait(|| self.store.pages.pause()))?;
        }
        Ok(())
    }

    /// Writes the buckets of a group. Unless they are few, they share a cover with no others.
    fn write(&mut self, buckets: Buckets) -> Result<()> {
        let store = self.store;
        if store.has_covers() {
            let slots = store.slots_per_page().min(4 * buckets.len());
            self.directory_page = store.page_with_room(self.directory_page, slots)?;
        }
        for (entries, region) in buckets {
            store.pages.pause();
            self.directory_page = store.add_bucket(self.directory_page, (&entries, region))?;
            (self.progress)(entries.len());
        }
        Ok(())
    }
}

fn buckets(scheme: &dyn Placement, group: &Entries, capacity: usize, pause: &dyn Fn()) -> Buckets {
    let bucket = |members: Vec<u32>| {
        pause();
        let entries = group.select(&members);
        let region = scheme.enclose(&entries);
        (entries, region)
    };
    cut(scheme, group, group.all(), capacity, 0, pause).into_iter().map(bucket).collect()
}

/// Divides `members` into parts of up to `most`. There is always at least one.
fn cut(
    scheme: &dyn Placement,
    entries: &Entries,
    members: Vec<u32>,
    most: usize,
    depth: usize,
    pause: &dyn Fn(),
) -> Vec<Vec<u32>> {
    if members.len() <= most {
        return vec![members];
    }
    let mut parts = scheme.divide(entries, &members, most, pause);
    parts.retain(|part| !part.is_empty());
    if parts.len() == 1 || depth >= MAX_DEPTH {
        return memory::collect(members.chunks(most).map(memory::copied));
    }
    drop(members);
    memory::collect(
        parts.into_iter().flat_map(|part| cut(scheme, entries, part, most, depth + 1, pause)),
    )
}
