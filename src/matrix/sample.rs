//! A random sample of a column's matrices, which ANALYZE keeps for the planner.
//!
//! The standard statistics leave out values over 1 kB, and their order says nothing of distances.

use std::ffi::c_void;
use std::slice;

use pgrx::pg_sys::{self, AnalyzeAttrComputeStatsFunc, AnalyzeAttrFetchFunc, Datum, VacAttrStats};
use pgrx::{PgBox, PgMemoryContexts, pg_guard};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::Matrix;
use crate::pg::fmgr::export;

export!(nodematrix_analyze);

/// The kind of the slot in `pg_statistic`, from the range for private use. Its values are matrices
/// in random order.
const KIND: i16 = 26472;

/// Each estimate reads the whole sample, so these limits bound the time to plan.
const MAX_MATRICES: usize = 64;
const MAX_BYTES: usize = 256 << 10;

/// The standard analysis, which ours extends.
struct Standard {
    compute: AnalyzeAttrComputeStatsFunc,
    state: *mut c_void,
}

fn nodematrix_analyze(stats: *mut VacAttrStats) -> bool {
    // SAFETY: the argument is ANALYZE's, and the current memory context lasts as long as it does.
    unsafe {
        if !pg_sys::std_typanalyze(stats) {
            return false;
        }
        let mut standard = PgBox::<Standard>::alloc0();
        standard.compute = (*stats).compute_stats.replace(compute);
        standard.state = (*stats).extra_data;
        (*stats).extra_data = standard.into_pg().cast();
    }
    true
}

#[pg_guard]
unsafe extern "C-unwind" fn compute(
    stats: *mut VacAttrStats,
    fetch: AnalyzeAttrFetchFunc,
    rows: i32,
    total_rows: f64,
) {
    // SAFETY: the arguments are ANALYZE's, with the state from `nodematrix_analyze`. A slot's
    // values must be in `anl_context`, and are of the column's type unless we say otherwise.
    unsafe {
        let ours = (*stats).extra_data;
        let standard = &*ours.cast::<Standard>();
        let compute_standard = standard.compute.expect("std_typanalyze chooses one");
        (*stats).extra_data = standard.state;
        pg_sys::ffi::pg_guard_ffi_boundary(|| compute_standard(stats, fetch, rows, total_rows));
        (*stats).extra_data = ours;

        let sample = draw(stats, fetch, rows);
        let stats = &mut *stats;
        let vacant = stats.stakind.iter().position(|&kind| kind == 0);
        if let Some(slot) = vacant.filter(|_| !sample.is_empty()) {
            stats.stakind[slot] = KIND;
            stats.numvalues[slot] = sample.len() as i32;
            stats.stavalues[slot] = PgMemoryContexts::For(stats.anl_context).switch_to(|memory| {
                let values = memory.palloc0_slice::<Datum>(sample.len());
                for (value, matrix) in values.iter_mut().zip(&sample) {
                    *value = pg_sys::pg_detoast_datum_copy(matrix.cast_mut_ptr()).into();
                }
                values.as_mut_ptr()
            });
        }
    }
}

/// Draws from ANALYZE's own sample, which is in the table's order. The values may be TOASTed.
///
/// # Safety
///
/// The arguments must be those of `compute`.
unsafe fn draw(stats: *mut VacAttrStats, fetch: AnalyzeAttrFetchFunc, rows: i32) -> Vec<Datum> {
    let fetch = fetch.expect("the server passes a function");
    let mut order: Vec<i32> = (0..rows).collect();
    order.shuffle(&mut SmallRng::seed_from_u64(0));
    let values = order.into_iter().filter_map(|row| {
        let mut is_null = false;
        // SAFETY: the row is one of those that the caller was given.
        let value =
            unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| fetch(stats, row, &mut is_null)) };
        (!is_null).then_some(value)
    });

    let mut room = MAX_BYTES;
    let fits = |&value: &Datum| {
        // SAFETY: the value is a varlena.
        let bytes = unsafe { pg_sys::toast_raw_datum_size(value) };
        room.checked_sub(bytes).map(|left| room = left).is_some()
    };
    values.take(MAX_MATRICES).filter(fits).collect()
}

/// Passes a column's sample, if it has one, and its share of NULLs to `read`.
///
/// # Safety
///
/// `statistics` must be the `pg_statistic` row of a `nodematrix` column or expression.
pub unsafe fn with_sample<T>(
    statistics: pg_sys::HeapTuple,
    read: impl FnOnce(&[Matrix], f64) -> Option<T>,
) -> Option<T> {
    let mut slot = pg_sys::AttStatsSlot::default();
    let (any_operator, values) = (pg_sys::Oid::INVALID, pg_sys::ATTSTATSSLOT_VALUES as i32);
    // SAFETY: the slot's values are varlenas, and are not freed until `read` has returned.
    unsafe {
        if !pg_sys::get_attstatsslot(&mut slot, statistics, KIND.into(), any_operator, values) {
            return None;
        }
        let values = slice::from_raw_parts(slot.values, slot.nvalues as usize);
        let sample: Vec<_> = values.iter().map(|&value| Matrix::from_datum(value)).collect();
        let row = &*pg_sys::GETSTRUCT(statistics).cast::<pg_sys::FormData_pg_statistic>();
        let result = read(&sample, row.stanullfrac.into());
        pg_sys::free_attstatsslot(&mut slot);
        result
    }
}
