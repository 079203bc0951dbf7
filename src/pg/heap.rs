//! Reading the values of a one-column index from its table.

use std::ffi::c_void;
use std::ptr;

use buckets::RowId;
use pgrx::PgSqlErrorCode::ERRCODE_INDEX_CORRUPTED;
use pgrx::pg_sys::{self, Datum, IndexInfo, ItemPointer, ItemPointerData, Relation, Snapshot};
use pgrx::{PgMemoryContexts, pg_guard};

use super::error::Error;
use super::relation::name_of;

pub fn row_id(pointer: ItemPointerData) -> RowId {
    RowId([pointer.ip_blkid.bi_hi, pointer.ip_blkid.bi_lo, pointer.ip_posid])
}

pub fn item_pointer(RowId([bi_hi, bi_lo, ip_posid]): RowId) -> ItemPointerData {
    ItemPointerData { ip_blkid: pg_sys::BlockIdData { bi_hi, bi_lo }, ip_posid }
}

/// Visits each row that belongs in an index, with its value. Returns the table's row count.
///
/// # Safety
///
/// The relations must be open, and `info` must describe `index`.
pub unsafe fn scan_for_index(
    table: Relation,
    index: Relation,
    info: *mut IndexInfo,
    report_progress: bool,
    mut visit: &mut dyn FnMut(RowId, Option<Datum>),
) -> f64 {
    #[pg_guard]
    unsafe extern "C-unwind" fn callback(
        _index: Relation,
        pointer: ItemPointer,
        value: *mut Datum,
        is_null: *mut bool,
        _is_alive: bool,
        visit: *mut c_void,
    ) {
        // SAFETY: the server passes one value, and the state that it was given below.
        unsafe {
            let visit = &mut *visit.cast::<&mut dyn FnMut(RowId, Option<Datum>)>();
            visit(row_id(*pointer), (!*is_null).then(|| *value));
        }
    }

    let visit = (&raw mut visit).cast();
    // SAFETY: this is `table_index_build_scan`, which the bindings lack since it is inline.
    unsafe {
        let scan = (*(*table).rd_tableam).index_build_range_scan.expect("a required method");
        pg_sys::ffi::pg_guard_ffi_boundary(|| {
            let (all, own_scan) = (pg_sys::InvalidBlockNumber, ptr::null_mut());
            scan(
                table,
                index,
                info,
                true,
                false,
                report_progress,
                0,
                all,
                Some(callback),
                visit,
                own_scan,
            )
        })
    }
}

/// Fetches single rows. It lives in the memory context where it was made; an abort releases what
/// it holds, and otherwise [`Fetcher::end`] must.
pub struct Fetcher {
    table: Relation,
    index: Relation,
    /// The table has at least this many blocks: our lock keeps VACUUM from truncating it.
    known_blocks: u32,
    methods: &'static pg_sys::TableAmRoutine,
    fetch: *mut pg_sys::IndexFetchTableData,
    slot: *mut pg_sys::TupleTableSlot,
    info: *mut IndexInfo,
    /// For evaluating an index's expression.
    state: *mut pg_sys::EState,
}

impl Fetcher {
    /// # Safety
    ///
    /// The relations must stay open, and the current memory context alive, until `end`.
    pub unsafe fn new(table: Relation, index: Relation) -> Self {
        // SAFETY: the caller vouches for the relations, and a table's methods are static.
        unsafe {
            let methods = &*(*table).rd_tableam;
            let begin = methods.index_fetch_begin.expect("a required method");
            let (slot, state) =
                (pg_sys::table_slot_create(table, ptr::null_mut()), pg_sys::CreateExecutorState());
            (*pg_sys::MakePerTupleExprContext(state)).ecxt_scantuple = slot;
            let fetch = pg_sys::ffi::pg_guard_ffi_boundary(|| begin(table));
            Self {
                table,
                index,
                known_blocks: 0,
                methods,
                fetch,
                slot,
                info: pg_sys::BuildIndexInfo(index),
                state,
            }
        }
    }

    /// Passes the indexed value of `row` to `read`, if `snapshot` sees a version of the row.
    ///
    /// # Safety
    ///
    /// `snapshot` must be a registered or active MVCC snapshot.
    pub unsafe fn fetch<T>(
        &mut self,
        row: RowId,
        snapshot: Snapshot,
        read: impl FnOnce(Option<Datum>) -> T,
    ) -> Option<T> {
        self.require_in_table(row);
        let fetch_tuple = self.methods.index_fetch_tuple.expect("a required method");
        let (mut pointer, mut again) = (item_pointer(row), false);
        let (mut value, mut is_null) = (Datum::null(), true);
        // SAFETY: the slot keeps its row pinned until the next fetch, and the memory of the
        // expression and of detoasting is not reset until `read` has returned.
        unsafe {
            let visible = pg_sys::ffi::pg_guard_ffi_boundary(|| {
                fetch_tuple(
                    self.fetch,
                    &mut pointer,
                    snapshot,
                    self.slot,
                    &mut again,
                    ptr::null_mut(),
                )
            });
            visible.then(|| {
                let memory = (*(*self.state).es_per_tuple_exprcontext).ecxt_per_tuple_memory;
                let result = PgMemoryContexts::For(memory).switch_to(|_| {
                    pg_sys::FormIndexDatum(
                        self.info,
                        self.slot,
                        self.state,
                        &mut value,
                        &mut is_null,
                    );
                    read((!is_null).then_some(value))
                });
                pg_sys::MemoryContextReset(memory);
                result
            })
        }
    }

    /// The heap would blame itself for a block that it lacks, and takes the highest block number
    /// for a request to grow. Other table access methods number their rows as they please.
    fn require_in_table(&mut self, row: RowId) {
        let block = pgrx::itemptr::item_pointer_get_both(item_pointer(row)).0;
        // SAFETY: the relations are open.
        unsafe {
            if block < self.known_blocks
                || (*(*self.table).rd_rel).relam != pg_sys::HEAP_TABLE_AM_OID
            {
                return;
            }
            let main = pg_sys::ForkNumber::MAIN_FORKNUM;
            self.known_blocks = pg_sys::RelationGetNumberOfBlocksInFork(self.table, main);
            if block >= self.known_blocks {
                let index = name_of(self.index);
                let message =
                    format!("index \"{index}\" is damaged: its table ends before the row at {row}");
                Error::new(ERRCODE_INDEX_CORRUPTED, message).hint("Please REINDEX it.").raise();
            }
        }
    }

    pub fn end(self) {
        let end = self.methods.index_fetch_end.expect("a required method");
        // SAFETY: all of these are ours, and `self` is gone afterwards.
        unsafe {
            pg_sys::ExecDropSingleTupleTableSlot(self.slot);
            pg_sys::ffi::pg_guard_ffi_boundary(|| end(self.fetch));
            pg_sys::FreeExecutorState(self.state);
        }
    }
}
