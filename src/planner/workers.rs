//! Keeping a scan from parallel workers that could not compute its order.
//!
//! The planner lets a worker run any scan of a table whose conditions and columns are safe there,
//! and forgets the index's ORDER BY. A worker is not sent the values of an outer query's row, so a
//! distance to one of those would have it read a null pointer.

use pgrx::is_a;
use pgrx::pg_sys::NodeTag::T_IndexPath;
use pgrx::pg_sys::{self, IndexPath, PlannerInfo, RelOptInfo};

use crate::index;
use crate::pg::list::pointers;

/// # Safety
///
/// The arguments must be those of `set_rel_pathlist_hook`.
pub unsafe fn withhold_scans(root: *mut PlannerInfo, table: *mut RelOptInfo) {
    // SAFETY: each path is cast as its tag says, and no other has been built on it yet.
    unsafe {
        for path in pointers::<IndexPath>((*table).pathlist) {
            if is_a(path.cast(), T_IndexPath) && index::is_ours(&*(*path).indexinfo) {
                (*path).path.parallel_safe &=
                    pg_sys::is_parallel_safe(root, (*path).indexorderbys.cast());
            }
        }
    }
}
