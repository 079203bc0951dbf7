//! A table with its index, and the statements that change them.

use std::io::Cursor;
use std::sync::{Mutex, MutexGuard, PoisonError};

use buckets::{Block, Builder, Checker, Index, Shape, Vacuumed, Writer};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::data::{Data, Graph};
use crate::memory::{Memory, Moment, State, Storage, alone};
use crate::table::{Event, Position, Table};

pub struct Server {
    pub data: Data,
    pub storage: Storage,
    table: Mutex<Table>,
}

impl Server {
    pub fn new(data: Data, state: State, table: Table) -> Self {
        Self { data, storage: Storage::new(state), table: Mutex::new(table) }
    }

    /// Fills a table and builds its index.
    pub fn build(data: Data, rows: usize, seed: u64) -> Self {
        Self::build_within(usize::MAX, data, rows, seed).0
    }

    /// The same in `memory` bytes. Also returns how many temporary files that took.
    pub fn build_within(memory: usize, data: Data, rows: usize, seed: u64) -> (Self, usize) {
        let server = Self::new(data, State::default(), Table::default());
        let (mut rng, mut files) = (SmallRng::seed_from_u64(seed), 0);
        let temporary = || {
            files += 1;
            Cursor::new(Vec::new())
        };
        let pages = Memory::new(&server.storage, &alone);
        let mut builder =
            Builder::new(pages, data.width, data.method, rng.random(), memory, temporary).unwrap();
        for _ in 0..rows {
            let mut table = server.table();
            let number = table.insert(data.value(&mut rng), 0);
            table.record(number, Event::Committed, 0);
            let version = &table.versions[number];
            builder.add(version.row, view(&version.value)).unwrap();
        }
        builder.finish(&|_| ()).unwrap();
        (server, files)
    }

    pub fn table(&self) -> MutexGuard<'_, Table> {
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

    pub fn connect<'a>(&'a self, seed: u64, interleave: &'a dyn Fn(Moment)) -> Session<'a> {
        Session {
            server: self,
            index: Index::open(Memory::new(&self.storage, interleave)).unwrap(),
            writer: Writer::default(),
            rng: SmallRng::seed_from_u64(seed),
        }
    }
}

fn view(value: &Option<Graph>) -> Option<ndarray::ArrayView2<'_, f32>> {
    value.as_ref().map(|graph| graph.view())
}

pub struct Session<'a> {
    pub server: &'a Server,
    pub index: Index<Memory<'a>>,
    pub writer: Writer,
    pub rng: SmallRng,
}

impl Session<'_> {
    /// Inserts random rows, each in a transaction of its own. A few of those abort.
    pub fn insert(&mut self, rows: usize) {
        for _ in 0..rows {
            let value = self.server.data.value(&mut self.rng);
            let aborts = self.rng.random_ratio(1, 20);
            self.insert_value(value, if aborts { Event::Died } else { Event::Committed });
        }
    }

    pub fn insert_value(&mut self, value: Option<Graph>, outcome: Event) {
        let now = self.server.log_event();
        let number = self.server.table().insert(value.clone(), now);
        let row = self.server.table().versions[number].row;
        self.writer.insert(&self.index, row, view(&value)).unwrap();
        self.server.record([number], outcome);
    }

    pub fn delete(&mut self, mut is_doomed: impl FnMut(&mut SmallRng, &Option<Graph>) -> bool) {
        let table = self.server.table();
        let mut doomed = table.live(self.server.now());
        doomed.retain(|_, &mut number| is_doomed(&mut self.rng, &table.versions[number].value));
        drop(table);
        self.server.record(doomed.into_values(), Event::Died);
    }

    /// Deletes a few rows everywhere, or enough to leave buckets sparse, or to empty them.
    pub fn delete_some(&mut self) {
        let nodes = self.rng.random_range(1..=3);
        match self.rng.random_range(0..8) {
            0 => self.delete(|rng, _| rng.random_ratio(2, 3)),
            1 | 2 => self.delete_all_but(nodes),
            _ => self.delete(|rng, _| rng.random_ratio(1, 20)),
        }
    }

    /// Keeps only the graphs of one size, which tend to share buckets.
    pub fn delete_all_but(&mut self, nodes: usize) {
        self.delete(|_, value| value.as_ref().is_none_or(|graph| graph.nrows() != nodes));
    }

    pub fn vacuum(&mut self) -> Vacuumed {
        let dead = self.server.table().dead(self.server.now());
        let outcome = self.index.vacuum(&mut |row| dead.contains_key(&row));
        self.server.record(dead.into_values(), Event::Reclaimed);
        outcome.unwrap()
    }

    /// Does as `graphhash_check` does.
    pub fn check(&self) {
        let snapshot = self.server.table().live(self.server.now());
        let checker = Checker::new(&self.index).unwrap();
        for (row, number) in snapshot {
            let value = self.server.table().versions[number].value.clone();
            let verdict = checker.check(&self.index, row, view(&value));
            // A real snapshot would have kept the row from being vacuumed.
            let now = self.server.now();
            assert!(verdict.is_ok() || self.server.table().is_dead(number, now), "{verdict:?}");
        }
    }

    pub fn shape(&self) -> Shape {
        self.index.shape().unwrap()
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
        assert_eq!((shape.signature_pages, shape.copy_pages), (1, 0));
        let state = self.server.storage.state();
        let known_free = state.room.range(..state.pages.len() as Block).count();
        assert_eq!(known_free as u64, shape.free_pages);
    }
}
