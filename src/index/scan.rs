//! Index scans: the executor's side of a search.
//!
//! Rows come in their final order and satisfy every key, so the executor rechecks nothing. Each has been
//! seen under the scan's snapshot, so no vacuum can take it away, and no index page stays pinned.

use std::{ptr, slice};

use buckets::{Index, Search};
use pgrx::PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED;
use pgrx::pg_sys::{self, Datum, IndexScanDesc, IndexScanDescData, Relation, ScanKey, ScanKeyData};
use pgrx::{PgMemoryContexts, pg_guard};

use super::counters::Tally;
use super::error::InIndex;
use super::keys::Keys;
use super::recall::candidates;
use super::rerank::Reranker;
use super::screen::Screen;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::error::Error;
use crate::pg::heap::{Fetcher, item_pointer};
use crate::pg::relation::{self, Event};

/// Dropped with the executor's memory, perhaps after an error, so dropping it calls no server code.
struct Scan {
    memory: pg_sys::MemoryContext,
    tally: Tally,
    opened: Option<(Index<Buffers>, Fetcher)>,
    progress: Progress,
}

enum Progress {
    Unstarted,
    Searching(Keys, Box<Search>, Box<Screen>),
    Finished,
}

#[pg_guard]
pub unsafe extern "C-unwind" fn begin(
    index: Relation,
    conditions: i32,
    orders: i32,
) -> IndexScanDesc {
    // SAFETY: the descriptor and our state are in the same memory context.
    unsafe {
        let (descriptor, memory) =
            (pg_sys::RelationGetIndexScan(index, conditions, orders), pg_sys::CurrentMemoryContext);
        let scan = Scan {
            memory,
            tally: Tally::of_statement(memory),
            opened: None,
            progress: Progress::Unstarted,
        };
        (*descriptor).opaque = PgMemoryContexts::For(memory).leak_and_drop_on_delete(scan).cast();
        descriptor
    }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn rescan(
    descriptor: IndexScanDesc,
    conditions: ScanKey,
    _condition_count: i32,
    orders: ScanKey,
    _order_count: i32,
) {
    // SAFETY: the descriptor is from `begin`, and the arrays are as long as it says.
    unsafe {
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
    }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn next(
    descriptor: IndexScanDesc,
    _forward: pg_sys::ScanDirection::Type,
) -> bool {
    // SAFETY: the descriptor is from `begin`, and the executor has given it its table and snapshot.
    unsafe {
        let descriptor = &mut *descriptor;
        let scan = &mut *descriptor.opaque.cast::<Scan>();
        if let Progress::Unstarted = scan.progress {
            scan.start(descriptor);
        }
        let (Progress::Searching(keys, search, screen), Some((index, fetcher))) =
            (&mut scan.progress, &mut scan.opened)
        else {
            return false;
        };

        let (snapshot, before) = (descriptor.xs_snapshot, search.counters());
        let mut reranker = Reranker::new(keys, fetcher, screen, snapshot, index.width());
        let found = reranker.next(search, index).in_index(descriptor.indexRelation);
        scan.tally.add(before, search.counters(), reranker.work);
        // Under `old_snapshot_threshold`, VACUUM may have taken rows that the snapshot sees.
        #[cfg(any(feature = "pg14", feature = "pg15", feature = "pg16"))]
        if pg_sys::old_snapshot_threshold >= 0 && (*snapshot).lsn != 0 {
            pg_sys::TestForOldSnapshot_impl(snapshot, descriptor.indexRelation);
        }
        match found {
            Some(ref found) => descriptor.xs_heaptid = item_pointer(found.row),
            None => scan.progress = Progress::Finished,
        }
        found.is_some()
    }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn end(descriptor: IndexScanDesc) {
    // SAFETY: the descriptor is from `begin`.
    let scan = unsafe { &mut *(*descriptor).opaque.cast::<Scan>() };
    scan.progress = Progress::Finished;
    if let Some((_, fetcher)) = scan.opened.take() {
        fetcher.end();
    }
}

impl Scan {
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
            (descriptor.xs_recheck, descriptor.xs_recheckorderby) = (false, false);
            let (index, _) = self.opened.get_or_insert_with(|| {
                let index = super::open(relation, Purpose::Query);
                let fetcher = PgMemoryContexts::For(self.memory).switch_to(|_| {
                    prepare_index_tuple(descriptor);
                    Fetcher::new(descriptor.heapRelation, relation)
                });
                (index, fetcher)
            });

            let conditions = key_slice(descriptor.keyData, descriptor.numberOfKeys);
            let keys = Keys::decode(
                conditions,
                key_slice(descriptor.orderByData, descriptor.numberOfOrderBys),
            );
            self.progress = keys.map_or(Progress::Finished, |keys| {
                let search = Search::new(index, &keys.request(candidates())).in_index(relation);
                Progress::Searching(keys, Box::new(search), Box::default())
            });
        }
    }
}

/// # Safety
///
/// `keys` must point to `count` keys, if there are any.
unsafe fn key_slice<'a>(keys: ScanKey, count: i32) -> &'a [ScanKeyData] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller makes the same promise.
    unsafe { slice::from_raw_parts(keys, count as usize) }
}

/// `count(*)` is an index-only scan even here, and wants an index tuple whose value it never reads.
///
/// # Safety
///
/// The current memory context must be the descriptor's.
unsafe fn prepare_index_tuple(descriptor: &mut IndexScanDescData) {
    if descriptor.xs_want_itup {
        // SAFETY: the index has one column.
        unsafe {
            descriptor.xs_itupdesc = (*descriptor.indexRelation).rd_att;
            let (mut value, mut is_null) = (Datum::null(), true);
            descriptor.xs_itup =
                pg_sys::index_form_tuple(descriptor.xs_itupdesc, &raw mut value, &raw mut is_null);
        }
    }
}
