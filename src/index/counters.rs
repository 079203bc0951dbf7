//! `graphhash_last_scan()`: the work done by the index scans of one statement.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use buckets::store::Counters;
use pgrx::IntoDatum;
use pgrx::pg_sys::MemoryContext;

use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(graphhash_last_scan);

/// The work of the stages that read the table.
#[derive(Default)]
pub struct Verified {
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
    static LAST: ManuallyDrop<RefCell<Option<Tally>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

impl Tally {
    pub fn of_statement(statement: MemoryContext) -> Self {
        LAST.with(|last| {
            let mut last = last.borrow_mut();
            last.take_if(|last| last.statement != statement || Rc::strong_count(&last.totals) == 1);
            last.get_or_insert_with(|| Self { statement, totals: Rc::default() }).clone()
        })
    }

    pub fn add(&self, read: Counters, verified: Verified) {
        let more = [
            read.buckets,
            read.entries,
            read.payloads,
            verified.rows_fetched,
            verified.assignments,
            verified.device_assignments,
        ];
        let mut totals = self.totals.borrow_mut();
        totals.counts = std::array::from_fn(|at| totals.counts[at] + more[at]);
        totals.device = verified.device.or(totals.device.take());
        LAST.with(|last| last.replace(Some(self.clone())));
    }
}

/// No row until the session has scanned an index.
fn graphhash_last_scan(mut rows: ResultSet) {
    if let Some(totals) = LAST.with(|last| Some(last.borrow().as_ref()?.totals.clone())) {
        let totals = totals.borrow();
        let [buckets, entries, payloads, fetched, solved, on_device] =
            totals.counts.map(|count| (count as i64).into_datum());
        let device = totals.device.as_deref().unwrap_or("cpu").into_datum();
        // SAFETY: the device is `text`, and the others are `bigint`.
        unsafe { rows.push([buckets, entries, payloads, fetched, solved, device, on_device]) };
    }
}
