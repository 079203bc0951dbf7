//! Index scans: the executor's side of a search.
//!
//! Rows come in their final order and satisfy every key, unless a filter column's ranks cannot tell.
//! No index page stays pinned: under an MVCC snapshot, a row that takes a vacuumed row's place is
//! invisible.
//! An index-only scan has no key, and its rows have been seen in the table, so none can be vacuumed.

use std::num::NonZeroU32;
use std::rc::Rc;
use std::{iter, ptr};

use buckets::Ranked;
use pgrx::PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED;
use pgrx::pg_sys::{self, Datum, IndexScanDesc, IndexScanDescData, Relation, ScanKey, ScanKeyData};
use pgrx::{GucContext, GucRegistry, GucSetting, PgMemoryContexts};

use super::class::{AnyIndex, Searching};
use super::columns::Keys;
use super::counters::Tally;
use super::error::InIndex;
use super::filter::Filter;
use super::known::Known;
use super::support;
use super::table::Table;
use crate::pg::array::elements;
use crate::pg::buffer::Buffers;
use crate::pg::error::Error;
use crate::pg::guard::{guard, guard_cleanup};
use crate::pg::heap::item_pointer;
use crate::pg::relation::{self, Event};
use crate::pg::scan_key::{self, key_slice};
use crate::pg::setting;
use crate::pg::toast::Detoasted;
use crate::planner::is_rewritten;

static CANDIDATES: GucSetting<i32> = GucSetting::<i32>::new(0);

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.candidates",
        c"Makes index scans approximate, reranking about this many rows ahead of each one returned.",
        c"0 is exact. Otherwise rows may come out of order, so use it only for ORDER BY with LIMIT.",
        &CANDIDATES,
        0,
        i32::MAX,
        GucContext::Userset,
        setting::EXPLAINED,
    );
}

/// `None` is exact.
pub fn candidates() -> Option<NonZeroU32> {
    NonZeroU32::new(CANDIDATES.get() as u32)
}

/// Dropped with the executor's memory, perhaps after an error, so dropping it calls no server code.
struct Scan {
    memory: pg_sys::MemoryContext,
    tally: Tally,
    opened: Option<(Box<dyn AnyIndex>, Rc<Table>)>,
    progress: Progress,
    known: Option<Rc<Known>>,
}

enum Progress {
    Unstarted,
    Searching(Box<Searching>),
    Finished,
}

pub unsafe extern "C-unwind" fn begin(
    index: Relation,
    conditions: i32,
    orders: i32,
) -> IndexScanDesc {
    // SAFETY: the descriptor and our state are in the same memory context.
    unsafe {
        guard(|| {
            let (descriptor, memory) = (
                pg_sys::RelationGetIndexScan(index, conditions, orders),
                pg_sys::CurrentMemoryContext,
            );
            let scan = Scan {
                memory,
                tally: Tally::of_statement(memory),
                opened: None,
                progress: Progress::Unstarted,
                known: None,
            };
            (*descriptor).opaque =
                PgMemoryContexts::For(memory).leak_and_drop_on_delete(scan).cast();
            descriptor
        })
    }
}

pub unsafe extern "C-unwind" fn rescan(
    descriptor: IndexScanDesc,
    conditions: ScanKey,
    _condition_count: i32,
    orders: ScanKey,
    _order_count: i32,
) {
    // SAFETY: the descriptor is from `begin`, and the arrays are as long as it says.
    unsafe {
        guard(|| {
            let descriptor = &mut *descriptor;
            for (from, to, count) in [
                (conditions, descriptor.keyData, descriptor.numberOfKeys),
                (orders, descriptor.orderByData, descriptor.numberOfOrderBys),
            ] {
                if !from.is_null() && count > 0 {
                    ptr::copy(from, to, count as usize);
                }
            }
            (*descriptor.opaque.cast::<Scan>()).progress = Progress::Unstarted;
        })
    }
}

pub unsafe extern "C-unwind" fn next(
    descriptor: IndexScanDesc,
    _forward: pg_sys::ScanDirection::Type,
) -> bool {
    // SAFETY: the descriptor is from `begin`, and the executor has given it its table and snapshot.
    unsafe {
        guard(|| {
            let found = (*(*descriptor).opaque.cast::<Scan>()).next(&mut *descriptor);
            found.map(|row| (*descriptor).xs_heaptid = row).is_some()
        })
    }
}

pub unsafe extern "C-unwind" fn fill_bitmap(
    descriptor: IndexScanDesc,
    bitmap: *mut pg_sys::TIDBitmap,
) -> i64 {
    // SAFETY: the descriptor is from `begin`, and the executor has given it its snapshot.
    unsafe {
        guard(|| (*(*descriptor).opaque.cast::<Scan>()).fill_bitmap(&mut *descriptor, bitmap))
    }
}

pub unsafe extern "C-unwind" fn end(descriptor: IndexScanDesc) {
    // SAFETY: the descriptor is from `begin`.
    unsafe {
        guard_cleanup(|| {
            let scan = &mut *(*descriptor).opaque.cast::<Scan>();
            (scan.progress, scan.known) = (Progress::Finished, None);
            if let Some((_, table)) = scan.opened.take() {
                table.end();
            }
        })
    }
}

impl Scan {
    /// Makes a search for each element of an array of graphs. Returns the rows found.
    ///
    /// # Safety
    ///
    /// `descriptor` must be this scan's, with its keys and its snapshot.
    unsafe fn fill_bitmap(
        &mut self,
        descriptor: &mut IndexScanDescData,
        bitmap: *mut pg_sys::TIDBitmap,
    ) -> i64 {
        let is_array = |key: &ScanKeyData| {
            key.sk_attno == 1 && scan_key::is_array(key) && scan_key::argument(key).is_some()
        };
        let mut found = 0;
        // SAFETY: the keys are the scan's own copies, and each is put back as it was.
        unsafe {
            if let Some(at) =
                key_slice(descriptor.keyData, descriptor.numberOfKeys).iter().position(is_array)
            {
                let key = descriptor.keyData.add(at);
                let whole = *key;
                for element in elements(&Detoasted::new(whole.sk_argument)).flatten() {
                    ((*key).sk_flags, (*key).sk_argument) =
                        (whole.sk_flags & !(pg_sys::SK_SEARCHARRAY as i32), element);
                    found += self.fill_bitmap(descriptor, bitmap);
                }
                *key = whole;
                return found;
            }
            self.progress = Progress::Unstarted;
            while let Some(mut row) = self.next(descriptor) {
                pg_sys::tbm_add_tuples(bitmap, &mut row, 1, descriptor.xs_recheck);
                found += 1;
            }
        }
        found
    }

    /// # Safety
    ///
    /// `descriptor` must be this scan's, with its keys and its snapshot.
    unsafe fn next(
        &mut self,
        descriptor: &mut IndexScanDescData,
    ) -> Option<pg_sys::ItemPointerData> {
        if let Progress::Unstarted = self.progress {
            // SAFETY: the caller makes the same promise.
            unsafe { self.start(descriptor) };
        }
        let (Progress::Searching(searching), Some((index, table))) =
            (&mut self.progress, &self.opened)
        else {
            return None;
        };
        let found = iter::from_fn(|| searching.search.next(index.store()).in_index(table.index))
            .find(|found| table.lets_out(found.row));
        self.tally.add(index.store().counters.take(), table.work.take());
        let Some(Ranked { row, distances }) = found else {
            self.progress = Progress::Finished;
            return None;
        };
        if !distances.is_empty() {
            // SAFETY: every indexed type is a varlena.
            let offer = |value| unsafe { Known::offer(value, searching.query.clone(), distances) };
            self.known = table.fetch_again(row, offer);
        }
        Some(item_pointer(row))
    }

    /// # Safety
    ///
    /// `descriptor` must be this scan's, ready for its first row.
    unsafe fn start(&mut self, descriptor: &mut IndexScanDescData) {
        let relation = descriptor.indexRelation;
        // SAFETY: the executor keeps the relations open until `end`, and the keys until `rescan`.
        unsafe {
            // A row that died and whose place was reused must be invisible, as it is only to these.
            if (*descriptor.xs_snapshot).snapshot_type != pg_sys::SnapshotType::SNAPSHOT_MVCC {
                Error::new(
                    ERRCODE_FEATURE_NOT_SUPPORTED,
                    "a graphhash index needs an MVCC snapshot",
                )
                .raise();
            }
            relation::count(relation, Event::Scan);
            #[cfg(feature = "pg18")]
            if let Some(instrument) = descriptor.instrument.as_mut() {
                instrument.nsearches += 1;
            }
            let snapshot = descriptor.xs_snapshot;
            let (index, table) = self.opened.get_or_insert_with(|| {
                let index = support::open(Buffers::for_search(relation, snapshot));
                let table = PgMemoryContexts::For(self.memory).switch_to(|_| {
                    prepare_index_tuple(descriptor);
                    Table::new(relation, snapshot)
                });
                (index, Rc::new(table))
            });

            let conditions = key_slice(descriptor.keyData, descriptor.numberOfKeys);
            let orders = key_slice(descriptor.orderByData, descriptor.numberOfOrderBys);
            table.set_filter(conditions.first().or(orders.first()).and_then(|key| Filter::of(key)));
            // A key that the user did not write must change no outcome. It is exact, and if the index
            // cannot take it, the executor is left to raise the error on a row that gets so far.
            let is_usable = |key: &ScanKeyData| !is_rewritten(key) || index.can_search(key);
            let candidates = candidates().filter(|_| !orders.iter().any(is_rewritten));
            let orders: Vec<_> = orders.iter().copied().filter(is_usable).collect();
            let search = Keys::divide(conditions, is_usable).and_then(|keys| {
                (descriptor.xs_recheck, descriptor.xs_recheckorderby) = (keys.needs_recheck, false);
                index.search([&keys.of_graph, &orders], keys.filter, candidates, table.clone())
            });
            self.progress = search.map(Box::new).map_or(Progress::Finished, Progress::Searching);
        }
    }
}

/// `count(*)` is an index-only scan even here, and wants an index tuple whose values it never reads.
///
/// # Safety
///
/// The current memory context must be the descriptor's.
unsafe fn prepare_index_tuple(descriptor: &mut IndexScanDescData) {
    if descriptor.xs_want_itup {
        const COLUMNS: usize = pg_sys::INDEX_MAX_KEYS as usize;
        // SAFETY: no index has more columns.
        unsafe {
            descriptor.xs_itupdesc = (*descriptor.indexRelation).rd_att;
            let (mut values, mut nulls) = ([Datum::null(); COLUMNS], [true; COLUMNS]);
            descriptor.xs_itup = pg_sys::index_form_tuple(
                descriptor.xs_itupdesc,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
        }
    }
}
