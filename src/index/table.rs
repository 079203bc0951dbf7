//! The table, as the last stages of a search see it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use buckets::RowId;
use memory::MakeRoom;
use pgrx::pg_sys::{Datum, Relation, Snapshot};

use super::counters::Verified;
use super::filter::Filter;
use crate::pg::guard::check_for_interrupts;
use crate::pg::heap::Fetcher;
use crate::pg::relation::Open;

pub struct Table {
    pub index: Open,
    fetcher: RefCell<Fetcher>,
    snapshot: Snapshot,
    filter: Cell<Option<Filter>>,
    /// What the filter has said of each row, since it may be volatile or dear.
    verdicts: RefCell<HashMap<RowId, bool, foldhash::fast::RandomState>>,
    rejected: Cell<u64>,
    /// The work done since it was last taken.
    pub work: RefCell<Verified>,
}

impl Table {
    /// # Safety
    ///
    /// As for [`Fetcher::new`]. `snapshot` must be an MVCC snapshot that stays registered or active.
    pub unsafe fn new(index: Relation, snapshot: Snapshot) -> Self {
        // SAFETY: the caller makes the same promises.
        let (index, fetcher) = unsafe { (Open::new(index), Fetcher::new(index).into()) };
        let (filter, verdicts, rejected, work) = Default::default();
        Self { index, fetcher, snapshot, filter, verdicts, rejected, work }
    }

    /// For a new search.
    pub fn set_filter(&self, filter: Option<Filter>) {
        self.filter.set(filter);
        self.verdicts.take();
        self.rejected.take();
    }

    /// How many rows a cheap filter has passed, and how many it has rejected.
    pub fn verdicts_so_far(&self) -> (u64, u64) {
        let rejected = self.rejected.get();
        match self.filter.get() {
            Some(Filter { is_dear: false, .. }) => {
                (self.verdicts.borrow().len() as u64 - rejected, rejected)
            }
            _ => (0, 0),
        }
    }

    /// Whether the snapshot sees a row, and it passes the filter if that is cheap.
    pub fn sees(&self, row: RowId) -> bool {
        self.test(row, self.filter.get().filter(|filter| !filter.is_dear))
    }

    /// The same with any filter, before work that may be dearer still.
    pub fn wants(&self, row: RowId) -> bool {
        self.test(row, self.filter.get())
    }

    /// Whether a row that the search has found may go to the executor.
    pub fn lets_out(&self, row: RowId) -> bool {
        let verdict = || self.verdicts.borrow().get(&row).copied();
        !self.filter.get().is_some_and(|filter| filter.is_taken_over)
            || verdict().unwrap_or_else(|| self.wants(row))
    }

    fn test(&self, row: RowId, filter: Option<Filter>) -> bool {
        check_for_interrupts();
        self.work.borrow_mut().rows_fetched += 1;
        let (mut fetcher, mut verdicts) = (self.fetcher.borrow_mut(), self.verdicts.borrow_mut());
        // SAFETY: `new` requires this of the snapshot, and the filter is that of this table's scan.
        unsafe {
            fetcher.find(row, self.snapshot)
                && filter.is_none_or(|filter| {
                    let verdict = verdicts.make_room(1).entry(row);
                    *verdict.or_insert_with(|| {
                        let passes = filter.passes(fetcher.slot());
                        self.rejected.update(|rows| rows + u64::from(!passes));
                        passes
                    })
                })
        }
    }

    /// As [`Self::fetch`], for a row that the search is done with.
    pub fn fetch_again<T>(&self, row: RowId, read: impl FnOnce(Datum) -> Option<T>) -> Option<T> {
        let mut fetcher = self.fetcher.borrow_mut();
        // SAFETY: `new` requires this of the snapshot, and the row is read once it has been found.
        unsafe { fetcher.find(row, self.snapshot).then(|| fetcher.read(|value| read(value?)))? }
    }

    /// Passes the indexed value of a row to `read`, if [`Self::sees`] it. This runs the index's
    /// expression, so it is only for a query that has a key.
    pub fn fetch<T>(&self, row: RowId, read: impl FnOnce(Option<Datum>) -> T) -> Option<T> {
        // SAFETY: the row has just been found.
        self.sees(row).then(|| unsafe { self.fetcher.borrow_mut().read(read) })
    }

    /// # Safety
    ///
    /// The table must not be used again.
    pub unsafe fn end(&self) {
        // SAFETY: the caller makes the same promise.
        unsafe { self.fetcher.borrow_mut().end() };
    }
}
