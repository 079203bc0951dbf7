//! Reading the values of an index from its table.

use std::ffi::c_void;
use std::ptr;

use buckets::RowId;
use pgrx::PgMemoryContexts;
use pgrx::PgSqlErrorCode::ERRCODE_INDEX_CORRUPTED;
use pgrx::pg_sys::{self, Datum, IndexInfo, ItemPointer, ItemPointerData, Relation, Snapshot};

use super::error::Error;
use super::guard::guard;
use super::old_snapshot;
use super::relation::name_of;

pub fn row_id(pointer: ItemPointerData) -> RowId {
    RowId([pointer.ip_blkid.bi_hi, pointer.ip_blkid.bi_lo, pointer.ip_posid])
}

pub fn item_pointer(RowId([bi_hi, bi_lo, ip_posid]): RowId) -> ItemPointerData {
    ItemPointerData { ip_blkid: pg_sys::BlockIdData { bi_hi, bi_lo }, ip_posid }
}

/// # Safety
///
/// The arrays must have an item for each column of the open `index`.
pub unsafe fn index_values(
    index: Relation,
    values: *mut Datum,
    are_null: *mut bool,
) -> Vec<Option<Datum>> {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let columns = 0..(*(*index).rd_index).indnatts as usize;
        columns.map(|at| (!*are_null.add(at)).then(|| *values.add(at))).collect()
    }
}

/// Visits each row that belongs in an index, with its values. Returns the table's row count.
///
/// # Safety
///
/// The relations must be open, and `info` must describe `index`.
pub unsafe fn scan_for_index(
    table: Relation,
    index: Relation,
    info: *mut IndexInfo,
    report_progress: bool,
    mut visit: &mut dyn FnMut(RowId, &[Option<Datum>]),
) -> f64 {
    unsafe extern "C-unwind" fn callback(
        index: Relation,
        pointer: ItemPointer,
        values: *mut Datum,
        are_null: *mut bool,
        _is_alive: bool,
        visit: *mut c_void,
    ) {
        // SAFETY: the server passes the index's values, and the state that it was given below.
        unsafe {
            guard(|| {
                let visit = &mut *visit.cast::<&mut dyn FnMut(RowId, &[Option<Datum>])>();
                visit(row_id(*pointer), &index_values(index, values, are_null));
            })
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
    /// The index must stay open, its table locked and the current memory context alive, until `end`.
    pub unsafe fn new(index: Relation) -> Self {
        // SAFETY: the caller vouches for the relations, and a table's methods are static.
        unsafe {
            // A bitmap scan is not given its table.
            let table = pg_sys::table_open((*(*index).rd_index).indrelid, pg_sys::NoLock as _);
            let methods = &*(*table).rd_tableam;
            let begin = methods.index_fetch_begin.expect("a required method");
            let (slot, state) =
                (pg_sys::table_slot_create(table, ptr::null_mut()), pg_sys::CreateExecutorState());
            (*pg_sys::MakePerTupleExprContext(state)).ecxt_scantuple = slot;
            let fetch = pg_sys::ffi::pg_guard_ffi_boundary(|| begin(table));
            // A filter column's expression is never run: the query may not have named it.
            let info = pg_sys::BuildIndexInfo(index);
            let expressions = ((*info).ii_IndexAttrNumbers[0] == 0).into();
            (*info).ii_Expressions = pg_sys::list_truncate((*info).ii_Expressions, expressions);
            (*info).ii_NumIndexAttrs = 1;
            Self { table, index, known_blocks: 0, methods, fetch, slot, info, state }
        }
    }

    /// Whether `snapshot` sees a version of `row`, which then becomes the current row.
    ///
    /// # Safety
    ///
    /// `snapshot` must be a registered or active MVCC snapshot.
    pub unsafe fn find(&mut self, row: RowId, snapshot: Snapshot) -> bool {
        self.require_in_table(row);
        let fetch_tuple = self.methods.index_fetch_tuple.expect("a required method");
        let (mut pointer, mut again) = (item_pointer(row), false);
        // SAFETY: the caller vouches for the snapshot, and the rest is ours.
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
            // Pruning takes a row from its page before VACUUM takes it from the index.
            if !visible && self.is_heap() {
                let page = (*self.fetch.cast::<pg_sys::IndexFetchHeapData>()).xs_cbuf;
                old_snapshot::check(snapshot, self.table, page);
            }
            visible
        }
    }

    /// Passes the first column's value of the current row to `read`. That runs the index's expression, so
    /// it is only for a query that names it: no other has had its rights to the columns checked.
    ///
    /// # Safety
    ///
    /// [`Self::find`] must have just returned true.
    pub unsafe fn read<T>(&mut self, read: impl FnOnce(Option<Datum>) -> T) -> T {
        const COLUMNS: usize = pg_sys::INDEX_MAX_KEYS as usize;
        let (mut values, mut nulls) = ([Datum::null(); COLUMNS], [true; COLUMNS]);
        // SAFETY: the slot keeps its row pinned until the next is found, and the memory of the
        // expression and of detoasting is not reset until `read` has returned.
        unsafe {
            let memory = (*(*self.state).es_per_tuple_exprcontext).ecxt_per_tuple_memory;
            let result = PgMemoryContexts::For(memory).switch_to(|_| {
                pg_sys::FormIndexDatum(
                    self.info,
                    self.slot,
                    self.state,
                    values.as_mut_ptr(),
                    nulls.as_mut_ptr(),
                );
                read((!nulls[0]).then_some(values[0]))
            });
            pg_sys::MemoryContextReset(memory);
            result
        }
    }

    /// Holds the current row.
    pub fn slot(&self) -> *mut pg_sys::TupleTableSlot {
        self.slot
    }

    fn is_heap(&self) -> bool {
        // SAFETY: the table is open.
        unsafe { (*(*self.table).rd_rel).relam == pg_sys::HEAP_TABLE_AM_OID }
    }

    /// The heap would blame itself for a block that it lacks, and takes the highest block number
    /// for a request to grow. Other table access methods number their rows as they please.
    fn require_in_table(&mut self, row: RowId) {
        let block = pgrx::itemptr::item_pointer_get_both(item_pointer(row)).0;
        // SAFETY: the relations are open.
        unsafe {
            if block < self.known_blocks || !self.is_heap() {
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

    /// # Safety
    ///
    /// The fetcher must not be used again.
    pub unsafe fn end(&mut self) {
        let end = self.methods.index_fetch_end.expect("a required method");
        // SAFETY: all of these are ours, and the caller is done with them.
        unsafe {
            pg_sys::ExecDropSingleTupleTableSlot(self.slot);
            pg_sys::ffi::pg_guard_ffi_boundary(|| end(self.fetch));
            pg_sys::FreeExecutorState(self.state);
            pg_sys::table_close(self.table, pg_sys::NoLock as _);
        }
    }
}
