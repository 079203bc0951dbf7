//! The steps of a search, each of which knows more of a row's distance than the one before.

use crate::error::Result;
use crate::page::Place;
use crate::row::RowId;
use crate::store::{Entry, Filter, Store};

/// The steps that need only the index. Those that need the table follow them.
pub struct Cascade<P> {
    pub source: Box<dyn Source<P>>,
    pub stages: Vec<Box<dyn Stage<P>>>,
    /// What a bound of 1 is as a distance. `None` if rows may come in any order.
    pub unit: Option<f64>,
    /// Whether rows whose value is NULL are wanted. They come last.
    pub wants_nulls: bool,
}

/// A row that may be wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Candidate {
    pub row: RowId,
    pub payload: Place,
}

impl Candidate {
    #[inline(always)]
    pub fn new(entry: Entry) -> Self {
        Self { row: entry.header.row, payload: entry.header.payload }
    }
}

/// The first step, which reads buckets. An approximate search is `allowed` so many candidates, and
/// an exact one `u64::MAX`.
pub trait Source<P> {
    /// No row that it would yet find for that allowance has a lower bound. Infinite if there is none.
    fn floor(&self, allowed: u64) -> f64;

    /// Does a little work, and passes on any rows found that pass `filter`, with their bounds. A
    /// row may come twice.
    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        allowed: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()>;
}

/// What is known of a row.
#[derive(Debug)]
pub enum Answer {
    /// Its distance is at least this, in [`Cascade::unit`]s. Infinity is as good as `Rejected`.
    Bound(f64),
    /// It is wanted, and has these distances: the first orders it, and any others break ties.
    Exact(Vec<f64>),
    Rejected,
}

pub trait Stage<P> {
    /// What it would like next, or `None` if rows should pass it by.
    fn demand(&self, progress: Progress) -> Option<Demand>;

    /// Improves what it can of the answers, which come as bounds. A row that the last stage
    /// leaves with a bound comes back to it, so that bound must be higher.
    fn run(&mut self, store: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()>;
}

#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// The rows that this stage has been given, and that the search has returned.
    pub taken: usize,
    pub returned: usize,
}

#[derive(Clone, Copy)]
pub struct Demand {
    /// The rows to gather for it, if there are so many.
    pub rows: usize,
    /// The most to give it at once, of rows whose bounds tie with the first's.
    pub ties: usize,
    /// The rows that it may take for each candidate of an approximate search.
    pub share: u64,
}

impl Demand {
    /// One row at a time, whatever the allowance.
    pub const ONE: Self = Self { rows: 1, ties: 1, share: u64::MAX };
}
