//! Keeping a scan from parallel workers that could not compute its order.
//!
//! The planner lets a worker run any scan of a table whose conditions and columns are safe there,
//! and forgets the index's ORDER BY. A worker is not sent the values of an outer query's row, so a
//! distance to one of those would have it read a null pointer.

use pgrx::pg_sys::{self, PlannerInfo, RelOptInfo};

use super::our_scans;

/// # Safety
///
/// The arguments must be those of `set_rel_pathlist_hook`.
pub unsafe fn withhold_scans(root: *mut PlannerInfo, table: *mut RelOptInfo) {
    // SAFETY: the caller makes the same promise, so no other path has been built on these yet.
    unsafe {
        for path in our_scans((*table).pathlist) {
            (*path).path.parallel_safe &=
                pg_sys::is_parallel_safe(root, (*path).indexorderbys.cast());
        }
    }
}
