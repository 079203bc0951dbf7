//! The indexed table, as a history of row versions, so that it can be read at any point in the log.

use std::collections::{BTreeMap, BTreeSet};

use buckets::RowId;

/// A number of changes in the log.
pub type Position = usize;

const NEVER: Position = Position::MAX;

/// A row's life, in order. An insert that aborts is dead without having been committed.
#[derive(Clone, Copy)]
pub enum Event {
    Inserted,
    Committed,
    /// No snapshot needs it any more.
    Died,
    /// A vacuum has finished with it, and its id is free.
    Reclaimed,
}

#[derive(Clone)]
pub struct Version<V> {
    pub row: RowId,
    pub value: Option<V>,
    events: [Position; 4],
}

impl<V> Version<V> {
    fn has(&self, event: Event, now: Position) -> bool {
        self.events[event as usize] <= now
    }
}

/// Versions are known by their places in the history.
#[derive(Clone)]
pub struct Table<V> {
    pub versions: Vec<Version<V>>,
    reusable: BTreeSet<RowId>,
}

impl<V: Clone> Table<V> {
    pub fn new() -> Self {
        Self { versions: Vec::new(), reusable: BTreeSet::new() }
    }

    /// Adds a version, under a reclaimed id if there is one.
    pub fn insert(&mut self, value: Option<V>, now: Position) -> usize {
        let number = self.versions.len();
        let unused = RowId([0, (number / 100) as u16, (number % 100) as u16 + 1]);
        self.versions.push(Version {
            row: self.reusable.pop_first().unwrap_or(unused),
            value,
            events: [now, NEVER, NEVER, NEVER],
        });
        number
    }

    pub fn record(&mut self, number: usize, event: Event, now: Position) {
        let version = &mut self.versions[number];
        version.events[event as usize] = now;
        if let Event::Reclaimed = event {
            self.reusable.insert(version.row);
        }
    }

    pub fn is_dead(&self, number: usize, now: Position) -> bool {
        self.versions[number].has(Event::Died, now)
    }

    /// The rows of a snapshot.
    pub fn live(&self, now: Position) -> BTreeMap<RowId, usize> {
        self.between(Event::Committed, Event::Died, now)
    }

    /// The rows that a vacuum must remove.
    pub fn dead(&self, now: Position) -> BTreeMap<RowId, usize> {
        self.between(Event::Died, Event::Reclaimed, now)
    }

    fn between(&self, first: Event, last: Event, now: Position) -> BTreeMap<RowId, usize> {
        let numbered = self.versions.iter().zip(0..);
        numbered
            .filter(|(version, _)| version.has(first, now) && !version.has(last, now))
            .map(|(version, number)| (version.row, number))
            .collect()
    }

    /// The table as recovery leaves it, if the log ends at `end`.
    pub fn recovered(&self, end: Position) -> Self {
        let mut versions = self.versions.clone();
        versions.retain(|version| version.has(Event::Inserted, end));
        let mut reusable = BTreeSet::new();
        for version in &mut versions {
            let events = version.events.map(|at| if at <= end { at } else { NEVER });
            version.events = events;
            if !version.has(Event::Committed, end) {
                version.events[Event::Died as usize] = end;
            }
            if version.has(Event::Reclaimed, end) {
                reusable.insert(version.row);
            } else {
                reusable.remove(&version.row);
            }
        }
        Self { versions, reusable }
    }
}
