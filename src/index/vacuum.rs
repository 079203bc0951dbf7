//! VACUUM.

use std::ffi::c_void;

use buckets::{Pages, RowId};
use pgrx::PgBox;
use pgrx::pg_sys::{self, IndexBulkDeleteCallback, IndexBulkDeleteResult, IndexVacuumInfo};

use super::support;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::guard::guard;
use crate::pg::heap::item_pointer;

pub unsafe extern "C-unwind" fn bulk_delete(
    info: *mut IndexVacuumInfo,
    totals: *mut IndexBulkDeleteResult,
    is_dead: IndexBulkDeleteCallback,
    state: *mut c_void,
) -> *mut IndexBulkDeleteResult {
    // SAFETY: the arguments are the server's. Its callback may raise an error, hence the boundary.
    unsafe {
        guard(|| {
            let is_dead = is_dead.expect("the server passes a callback");
            vacuum(&*info, totals, &mut |row| {
                pg_sys::ffi::pg_guard_ffi_boundary(|| is_dead(&mut item_pointer(row), state))
            })
        })
    }
}

/// With no rows to remove there may still be pages that a crash orphaned, or that the free-space
/// map has lost.
pub unsafe extern "C-unwind" fn clean_up(
    info: *mut IndexVacuumInfo,
    totals: *mut IndexBulkDeleteResult,
) -> *mut IndexBulkDeleteResult {
    // SAFETY: the arguments are the server's.
    unsafe {
        guard(|| {
            if (*info).analyze_only || !totals.is_null() {
                totals
            } else {
                vacuum(&*info, totals, &mut |_| false)
            }
        })
    }
}

/// # Safety
///
/// `info` and `totals` must be as the server passes them.
unsafe fn vacuum(
    info: &IndexVacuumInfo,
    mut totals: *mut IndexBulkDeleteResult,
    is_dead: &mut dyn FnMut(RowId) -> bool,
) -> *mut IndexBulkDeleteResult {
    // SAFETY: the index is open, and `totals` is null or the result of an earlier pass.
    unsafe {
        let index = support::open(Buffers::new(info.index, Purpose::Vacuum(info.strategy)));
        let outcome = index.vacuum(is_dead);
        if totals.is_null() {
            totals = PgBox::<IndexBulkDeleteResult>::alloc0().into_pg();
        }
        let sums = &mut *totals;
        sums.num_pages = index.store().pages.count();
        sums.num_index_tuples = outcome.rows_left as f64;
        sums.tuples_removed += outcome.rows_removed as f64;
        (sums.pages_deleted, sums.pages_free) = (outcome.free_pages, outcome.free_pages);
    }
    totals
}
