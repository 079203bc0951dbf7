//! `graphhash_last_scan()`: the work done by the index scans of one statement.

use std::cell::RefCell;
use std::rc::Rc;

use buckets::Counters;
use pgrx::IntoDatum;
use pgrx::pg_sys::MemoryContext;

use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(graphhash_last_scan);

/// The work of the last stage.
#[derive(Default)]
pub struct Reranked {
    pub rows_fetched: u64,
    pub assignments: u64,
    pub device_assignments: u64,
    pub device: Option<String>,
}

#[derive(Default)]
struct Totals {
    /// The `bigint` columns, in order.
    counts: [u64; 6],
    device: Option<String>,
}

/// Totals shared by a statement's scans.
#[derive(Clone)]
pub struct Tally {
    /// The executor's memory, which identifies the statement while one of its scans is open.
    statement: MemoryContext,
    totals: Rc<RefCell<Totals>>,
}

thread_local! {
    static LAST: RefCell<Option<Tally>> = const { RefCell::new(None) };
}

impl Tally {
    pub fn of_statement(statement: MemoryContext) -> Self {
        LAST.with_borrow_mut(|last| {
            last.take_if(|last| last.statement != statement || Rc::strong_count(&last.totals) == 1);
            last.get_or_insert_with(|| Self { statement, totals: Rc::default() }).clone()
        })
    }

    pub fn add(&self, before: Counters, after: Counters, reranked: Reranked) {
        let more = [
            after.buckets - before.buckets,
            after.signatures - before.signatures,
            after.copies - before.copies,
            reranked.rows_fetched,
            reranked.assignments,
            reranked.device_assignments,
        ];
        let mut totals = self.totals.borrow_mut();
        totals.counts = std::array::from_fn(|at| totals.counts[at] + more[at]);
        totals.device = reranked.device.or(totals.device.take());
        LAST.set(Some(self.clone()));
    }
}

/// No row until the session has scanned an index.
fn graphhash_last_scan(mut rows: ResultSet) {
    if let Some(totals) = LAST.with_borrow(|last| Some(last.as_ref()?.totals.clone())) {
        let totals = totals.borrow();
        let [buckets, signatures, copies, fetched, solved, screened] =
            totals.counts.map(|count| (count as i64).into_datum());
        let device = totals.device.as_deref().unwrap_or("cpu").into_datum();
        // SAFETY: the device is `text`, and the others are `bigint`.
        unsafe { rows.push([buckets, signatures, copies, fetched, solved, device, screened]) };
    }
}
