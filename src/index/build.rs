//! CREATE INDEX.

use std::ffi::c_char;
use std::ptr;

use pgrx::PgBox;
use pgrx::pg_sys::{self, IndexBuildResult, IndexInfo, Relation};

use super::class::Visit;
use super::support;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::guard::guard;
use crate::pg::heap;
use crate::pg::relation::needs_wal;

// Phase 1 is the server's "initializing".
const SCANNING: i64 = 2;
const CLUSTERING: i64 = 3;
const LOGGING: i64 = 4;

pub extern "C-unwind" fn phase_name(phase: i64) -> *mut c_char {
    let name = match phase {
        1 => c"initializing",
        SCANNING => c"scanning table",
        CLUSTERING => c"filling buckets",
        LOGGING => c"writing WAL",
        _ => return ptr::null_mut(),
    };
    name.as_ptr().cast_mut()
}

fn report(parameter: u32, value: i64) {
    // SAFETY: the parameter is one of CREATE INDEX's.
    unsafe { pg_sys::pgstat_progress_update_param(parameter as i32, value) };
}

pub unsafe extern "C-unwind" fn build(
    table: Relation,
    index: Relation,
    info: *mut IndexInfo,
) -> *mut IndexBuildResult {
    // SAFETY: the server holds both relations open, and passes values of the class's type.
    unsafe {
        guard(|| {
            let (mut rows, mut table_rows) = (0, 0.0);
            let mut scan = |add: Visit| {
                report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, SCANNING);
                table_rows = heap::scan_for_index(table, index, info, true, &mut |row, values| {
                    add(row, values);
                    rows += 1;
                });
                report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, CLUSTERING);
                report(pg_sys::PROGRESS_CREATEIDX_TUPLES_TOTAL, rows);
            };
            let progress = |done| report(pg_sys::PROGRESS_CREATEIDX_TUPLES_DONE, done as i64);
            let pages = Buffers::new(index, Purpose::Build);
            let pages = (support::of(pages.index()).build)(pages, &mut scan, &progress);

            if needs_wal(index) {
                report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, LOGGING);
                pages.log_all();
            }
            let mut result = PgBox::<IndexBuildResult>::alloc0();
            (result.heap_tuples, result.index_tuples) = (table_rows, rows as f64);
            result.into_pg()
        })
    }
}

pub unsafe extern "C-unwind" fn build_empty(index: Relation) {
    // SAFETY: the server holds the index open.
    unsafe {
        guard(|| {
            let pages = Buffers::new(index, Purpose::InitFork);
            (support::of(pages.index()).build)(pages, &mut |_| (), &|_| ()).log_all();
        })
    };
}
