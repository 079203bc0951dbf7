//! What the planner is told that a scan costs.
//!
//! The planner takes cost to grow evenly from the first row to the last. A search does much of the
//! work for its first few rows before it returns one, so that work is the start-up cost.

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Cost, IndexPath, List, PlannerInfo, Selectivity};

/// The share of the index's pages that a search for a few rows reads.
const PAGES_AT_START: f64 = 0.1;
/// Signatures and copies, for each row in the index, in units of one exact distance.
const BOUNDS_AT_START: f64 = 0.01;
/// The distances solved for each row returned, that row's own included.
const DISTANCES_PER_ROW: f64 = 1.5;

#[pg_guard]
#[allow(clippy::too_many_arguments, reason = "the server's signature")]
pub unsafe extern "C-unwind" fn estimate(
    root: *mut PlannerInfo,
    path: *mut IndexPath,
    loop_count: f64,
    startup: *mut Cost,
    total: *mut Cost,
    selectivity: *mut Selectivity,
    correlation: *mut f64,
    pages: *mut f64,
) {
    // SAFETY: the arguments are the planner's, and the outputs are writable.
    unsafe {
        let mut generic = pg_sys::GenericCosts::default();
        pg_sys::genericcostestimate(root, path, loop_count, &mut generic);
        (*selectivity, *correlation, *pages) =
            (generic.indexSelectivity, 0.0, generic.numIndexPages);

        let conditions = pg_sys::get_quals_from_indexclauses((*path).indexclauses);
        if conditions.is_null() && (*path).indexorderbys.is_null() {
            // With no key the index can only be a slow way to read the whole table.
            (*startup, *total) = (1e100, 1e100);
            #[cfg(feature = "pg18")]
            {
                // More than the one that `enable_seqscan = off` counts against the alternative.
                (*path).path.disabled_nodes = 2;
            }
            return;
        }

        let distance = cost_per_row(conditions, root) + cost_per_row((*path).indexorderbys, root);
        let index = &*(*path).indexinfo;
        let mut page_cost = 0.0;
        pg_sys::get_tablespace_page_costs(
            index.reltablespace,
            std::ptr::null_mut(),
            &mut page_cost,
        );
        let start = PAGES_AT_START * f64::from(index.pages) * page_cost
            + BOUNDS_AT_START * index.tuples * distance;

        *startup = generic.indexStartupCost + start;
        *total =
            generic.indexTotalCost + start + generic.numIndexTuples * DISTANCES_PER_ROW * distance;
    }
}

/// # Safety
///
/// `expressions` must be a list of expressions or of `RestrictInfo`s in the query of `root`.
unsafe fn cost_per_row(expressions: *mut List, root: *mut PlannerInfo) -> Cost {
    let mut cost = pg_sys::QualCost::default();
    // SAFETY: the caller makes the same promise.
    unsafe { pg_sys::cost_qual_eval(&mut cost, expressions, root) };
    cost.per_tuple
}
