//! `graphhash_last_scan()`: the work done by the index scans of one statement.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use buckets::Counters;
use pgrx::IntoDatum;
use pgrx::pg_sys::MemoryContext;

use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(graphhash_last_scan);

/// Buckets, signatures, copies, heap rows and assignments, shared by a statement's scans.
#[derive(Clone)]
pub struct Tally {
    /// The executor's memory, which identifies the statement while one of its scans is open.
    statement: MemoryContext,
    counts: Rc<Cell<[u64; 5]>>,
}

thread_local! {
    static LAST: RefCell<Option<Tally>> = const { RefCell::new(None) };
}

impl Tally {
    pub fn of_statement(statement: MemoryContext) -> Self {
        LAST.with_borrow_mut(|last| {
            last.take_if(|last| last.statement != statement || Rc::strong_count(&last.counts) == 1);
            last.get_or_insert_with(|| Self { statement, counts: Rc::default() }).clone()
        })
    }

    pub fn add(&self, before: Counters, after: Counters, rows_fetched: u64, assignments: u64) {
        let more = [
            after.buckets - before.buckets,
            after.signatures - before.signatures,
            after.copies - before.copies,
            rows_fetched,
            assignments,
        ];
        self.counts.update(|counts| std::array::from_fn(|at| counts[at] + more[at]));
        LAST.set(Some(self.clone()));
    }
}

/// No row until the session has scanned an index.
fn graphhash_last_scan(mut rows: ResultSet) {
    if let Some(counts) = LAST.with_borrow(|last| Some(last.as_ref()?.counts.get())) {
        let [buckets, signatures, copies, fetched, solved] =
            counts.map(|count| (count as i64).into_datum());
        // SAFETY: the columns are five of `bigint` and one of `text`.
        unsafe { rows.push([buckets, signatures, copies, fetched, solved, "cpu".into_datum()]) };
    }
}
