//! A table with its index, and the statements that change them.

use std::io::Cursor;
use std::rc::Rc;
use std::sync::{Mutex, MutexGuard, PoisonError};

use buckets::store::Rank;
use buckets::{Block, Builder, Checker, Index, Means, Shape, Vacuumed, Writer};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::data::{Data, Value, borrowed};
use crate::memory::{Memory, Moment, State, Storage, alone};
use crate::table::{Event, Position, Table};

/// A version's filter columns, as far as the index has any: one of few values, and one of many.
pub fn columns(number: usize) -> [u64; 2] {
    [number as u64 % 5, number as u64]
}

fn ranks(data: impl Data, number: usize) -> Vec<Rank> {
    columns(number).into_iter().take(data.columns()).map(Rank::new).collect()
}

fn pool() -> Rc<ThreadPool> {
    thread_local! {
        static POOL: Rc<ThreadPool> = Rc::new(ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    }
    POOL.with(Rc::clone)
}

pub struct Server<D: Data> {
    pub data: D,
    pub storage: Storage,
    table: Mutex<Table<Value<D>>>,
}

impl<D: Data> Server<D> {
    pub fn new(data: D, state: State, table: Table<Value<D>>) -> Self {
        Self { data, storage: Storage::new(state), table: Mutex::new(table) }
    }

    /// Fills a table and builds its index.
    pub fn build(data: D, rows: usize, seed: u64) -> Self {
        Self::build_within(usize::MAX, data, rows, seed).0
    }

    /// The same in `memory` bytes. Also returns how many temporary files that took.
    pub fn build_within(memory: usize, data: D, rows: usize, seed: u64) -> (Self, usize) {
        Self::build_with(memory, seed.is_multiple_of(2), data, rows, seed)
    }

    pub fn build_with(
        memory: usize,
        is_threaded: bool,
        data: D,
        rows: usize,
        seed: u64,
    ) -> (Self, usize) {
        let server = Self::new(data, State::default(), Table::new());
        let (mut rng, mut files) = (SmallRng::seed_from_u64(seed), 0);
        let temporary = || {
            files += 1;
            Cursor::new(Vec::new())
        };
        let pages = Memory::new(&server.storage, &alone);
        let mut builder = Builder::<D::Class, _, _, _>::new(
            pages,
            data.recipe(),
            data.columns(),
            rng.random(),
            Means { memory, temporary, threads: is_threaded.then_some(pool) },
        )
        .unwrap();
        for _ in 0..rows {
            let mut table = server.table();
            let number = table.insert(data.value(&mut rng), 0);
            table.record(number, Event::Committed, 0);
            let version = &table.versions[number];
            builder.add(version.row, borrowed::<D>(&version.value), &ranks(data, number)).unwrap();
        }
        builder.finish(&|_| ()).unwrap();
        (server, files)
    }

    /// Makes an empty index what release 0.1.0 would have built.
    pub fn with_format_2(self) -> Self {
        let mut state = self.storage.state();
        let mut meta = *state.pages[0];
        let body = &mut bytemuck::bytes_of_mut(&mut meta)[16..];
        body[4..8].copy_from_slice(&2_u32.to_ne_bytes());
        body[88..].fill(0);
        state.apply(vec![(0, meta.into())]);
        drop(state);
        self
    }

    pub fn table(&self) -> MutexGuard<'_, Table<Value<D>>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn now(&self) -> Position {
        self.storage.state().log.len()
    }

    /// Takes a place in the log for something that happens to the table.
    fn log_event(&self) -> Position {
        self.storage.state().apply(Vec::new());
        self.now()
    }

    fn record(&self, numbers: impl IntoIterator<Item = usize>, event: Event) {
        let (now, mut table) = (self.log_event(), self.table());
        for number in numbers {
            table.record(number, event, now);
        }
    }

    pub fn connect<'a>(&'a self, seed: u64, interleave: &'a dyn Fn(Moment)) -> Session<'a, D> {
        Session {
            server: self,
            index: Index::open(Memory::new(&self.storage, interleave), self.data.columns())
                .unwrap(),
            writer: Writer::default(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }
}

pub struct Session<'a, D: Data> {
    pub server: &'a Server<D>,
    pub index: Index<D::Class, Memory<'a>>,
    pub writer: Writer<D::Class>,
    pub rng: SmallRng,
}

impl<D: Data> Session<'_, D> {
    /// Inserts random rows, each in a transaction of its own. A few of those abort.
    pub fn insert(&mut self, rows: usize) {
        for _ in 0..rows {
            let value = self.server.data.value(&mut self.rng);
            let aborts = self.rng.random_ratio(1, 20);
            self.insert_value(value, if aborts { Event::Died } else { Event::Committed });
        }
    }

    pub fn insert_value(&mut self, value: Option<Value<D>>, outcome: Event) {
        let now = self.server.log_event();
        let number = self.server.table().insert(value.clone(), now);
        let row = self.server.table().versions[number].row;
        self.writer
            .insert(&self.index, row, borrowed::<D>(&value), &ranks(self.server.data, number))
            .unwrap();
        self.server.record([number], outcome);
    }

    pub fn delete(&mut self, mut is_doomed: impl FnMut(&mut SmallRng, &Option<Value<D>>) -> bool) {
        let table = self.server.table();
        let mut doomed = table.live(self.server.now());
        doomed.retain(|_, &mut number| is_doomed(&mut self.rng, &table.versions[number].value));
        drop(table);
        self.server.record(doomed.into_values(), Event::Died);
    }

    /// Deletes a few rows everywhere, or enough to leave buckets sparse, or to empty them.
    pub fn delete_some(&mut self) {
        let size = self.rng.random_range(1..=3);
        match self.rng.random_range(0..8) {
            0 => self.delete(|rng, _| rng.random_ratio(2, 3)),
            1 | 2 => self.delete_all_but(size),
            _ => self.delete(|rng, _| rng.random_ratio(1, 20)),
        }
    }

    /// Keeps only the values of one size, which tend to share buckets.
    pub fn delete_all_but(&mut self, size: usize) {
        self.delete(|_, value| value.as_ref().is_none_or(|value| D::size(value) != size));
    }

    pub fn vacuum(&mut self) -> Vacuumed {
        let dead = self.server.table().dead(self.server.now());
        let outcome = buckets::vacuum(&self.index, &mut |row| dead.contains_key(&row));
        self.server.record(dead.into_values(), Event::Reclaimed);
        outcome.unwrap()
    }

    /// Does as `graphhash_check` does.
    pub fn check(&self) {
        let snapshot = self.server.table().live(self.server.now());
        let checker = Checker::new(&self.index).unwrap();
        for (row, number) in snapshot {
            let value = self.server.table().versions[number].value.clone();
            let verdict = checker.check(
                &self.index,
                row,
                borrowed::<D>(&value),
                &ranks(self.server.data, number),
            );
            // A real snapshot would have kept the row from being vacuumed.
            let now = self.server.now();
            assert!(verdict.is_ok() || self.server.table().is_dead(number, now), "{verdict:?}");
        }
    }

    pub fn shape(&self) -> Shape {
        Shape::of(&self.index).unwrap()
    }

    /// Checks, with nobody else at work, that each row has one entry, and that deleting them all
    /// frees every page that can be freed.
    pub fn assert_nothing_has_leaked(&mut self) {
        self.vacuum();
        let live = self.server.table().live(self.server.now());
        assert_eq!(self.shape().rows, live.len() as u64);

        self.delete(|_, _| true);
        let (outcome, shape) = (self.vacuum(), self.shape());
        assert_eq!(outcome.rows_removed, live.len() as u64);
        assert_eq!((shape.rows, shape.buckets), (0, 1));
        assert_eq!((shape.entry_pages, shape.payload_pages), (1, 0));
        let state = self.server.storage.state();
        let known_free = state.room.range(..state.pages.len() as Block).count();
        assert_eq!(known_free as u64, shape.free_pages);
    }
}
