//! Keeping a user's functions away from rows that the user may not see.
//!
//! A scan computes an index's expression on each candidate, with the searcher's rights and
//! `search_path`, before row security has had its say. A function in C gives what it gave when the
//! row was stored. Any other could be made to show the row in an error or a notice, so where rows
//! are hidden the planner is not told of such an index. A high cost would not do: users set costs.

use std::ffi::c_void;
use std::{iter, ptr};

use pgrx::pg_sys::NodeTag::T_CoerceToDomain;
use pgrx::pg_sys::SysCacheIdentifier::{INDEXRELID, PROCOID};
use pgrx::pg_sys::{self, IndexOptInfo, Node, Oid, PlannerInfo, RangeTblEntry, RelOptInfo};

use super::our_indexes;
use crate::pg::guard::guard;
use crate::pg::list::pointers;

/// The fixed OIDs of the languages `internal` and `c`.
const COMPILED: [Oid; 2] = [Oid::from_u32(12), Oid::from_u32(13)];

/// # Safety
///
/// The arguments must be those of `get_relation_info_hook`.
pub unsafe fn withhold_indexes(root: *mut PlannerInfo, table: *mut RelOptInfo) {
    // SAFETY: the caller makes the same promise, and the list is read afresh after each change.
    unsafe {
        if our_indexes(table).next().is_none() || !hides_rows(root) {
            return;
        }
        (*(*root).glob).dependsOnRole = true;
        let is_unfit = |index: &*mut IndexOptInfo| {
            *(**index).indexkeys == 0 && runs_users_code((**index).indexoid)
        };
        while let Some(index) = our_indexes(table).find(is_unfit) {
            (*table).indexlist = pg_sys::list_delete_ptr((*table).indexlist, index.cast());
        }
    }
}

/// A finished plan no longer shows its policies, so the planner's hook marks it as depending on the role, which
/// costs only a new plan for a new role. A parallel worker's copy of the plan lacks the mark.
///
/// # Safety
///
/// `plan` must be the executor's.
pub unsafe fn may_hide_rows(plan: *mut pg_sys::PlannedStmt) -> bool {
    // SAFETY: the caller vouches for the plan, and only the main thread touches the variable.
    unsafe { (*plan).dependsOnRole || pg_sys::ParallelWorkerNumber >= 0 }
}

/// Whether this query, or one around it, reads anything under a policy or a security barrier.
///
/// # Safety
///
/// `root` must be the planner's.
unsafe fn hides_rows(root: *mut PlannerInfo) -> bool {
    // SAFETY: each level of the planner has its query, with a range table.
    unsafe {
        iter::successors(root.as_ref(), |root| root.parent_root.as_ref())
            .flat_map(|root| pointers::<RangeTblEntry>((*root.parse).rtable))
            .any(|entry| !(*entry).securityQuals.is_null() || (*entry).security_barrier)
    }
}

/// Goes by the catalog, since the planner's copy has had functions inlined under the `search_path`.
///
/// # Safety
///
/// `index` must be a locked index on an expression.
unsafe fn runs_users_code(index: Oid) -> bool {
    // SAFETY: the index has a row, whose expressions are the text of a node tree.
    unsafe {
        let row = pg_sys::SearchSysCache1(INDEXRELID as _, index.into());
        assert!(!row.is_null());
        let column = pg_sys::Anum_pg_index_indexprs as _;
        let text = pg_sys::SysCacheGetAttr(INDEXRELID as _, row, column, &mut false);
        let tree = pg_sys::stringToNode(pg_sys::text_to_cstring(text.cast_mut_ptr()));
        pg_sys::ReleaseSysCache(row);
        has_users_code(tree.cast())
    }
}

/// # Safety
///
/// `node` must be null or an expression.
unsafe fn has_users_code(node: *mut Node) -> bool {
    unsafe extern "C-unwind" fn walker(node: *mut Node, _: *mut c_void) -> bool {
        // SAFETY: the server passes each part of the expression.
        unsafe { guard(|| has_users_code(node)) }
    }
    unsafe extern "C-unwind" fn is_interpreted(function: Oid, _: *mut c_void) -> bool {
        // SAFETY: the row is read before it is released.
        unsafe {
            guard(|| {
                let row = pg_sys::SearchSysCache1(PROCOID as _, function.into());
                assert!(!row.is_null());
                let language = (*pg_sys::GETSTRUCT(row).cast::<pg_sys::FormData_pg_proc>()).prolang;
                pg_sys::ReleaseSysCache(row);
                !COMPILED.contains(&language)
            })
        }
    }
    // SAFETY: the caller vouches for the node. A domain's checks may call anything.
    !node.is_null()
        && unsafe {
            pgrx::is_a(node, T_CoerceToDomain)
                || pg_sys::check_functions_in_node(node, Some(is_interpreted), ptr::null_mut())
                || pg_sys::expression_tree_walker(node, Some(walker), ptr::null_mut())
        }
}
