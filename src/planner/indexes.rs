//! What the catalog says of a table's indexes. The planner lists none for a partitioned table.

use std::ffi::c_void;
use std::ptr;

use pgrx::pg_sys::{self, Node, Oid, RelOptInfo};

use super::distance::Distance;
use crate::pg::guard::guard;

#[derive(Clone, Copy, Default)]
pub struct Indexes {
    pub has_ours: bool,
    /// Whether an index or the partition key is defined by a distance.
    pub depend_on_distance: bool,
}

impl Indexes {
    /// # Safety
    ///
    /// The arguments must be those of `get_relation_info_hook`.
    pub unsafe fn of(oid: Oid, planned: *mut RelOptInfo) -> Self {
        let (held, share) = (pg_sys::NoLock as _, pg_sys::AccessShareLock as _);
        // SAFETY: each relation is open while it is read, and each list is of what it is taken for.
        unsafe {
            let table = pg_sys::table_open(oid, held);
            let ours = pg_sys::get_index_am_oid(c"graphhash".as_ptr(), true);
            let keys =
                (*planned).part_scheme.as_ref().map_or(0, |scheme| scheme.partnatts as usize);
            let depend_on_distance =
                (0..keys).any(|at| has_distance((*(*planned).partexprs.add(at)).cast()));
            let mut found = Self { has_ours: false, depend_on_distance };
            let list = pg_sys::RelationGetIndexList(table);
            for at in 0..list.as_ref().map_or(0, |list| list.length as usize) {
                let index = pg_sys::index_open((*(*list).elements.add(at)).oid_value, share);
                found.has_ours |= (*(*index).rd_rel).relam == ours;
                found.depend_on_distance |=
                    has_distance(pg_sys::RelationGetIndexExpressions(index).cast())
                        || has_distance(pg_sys::RelationGetIndexPredicate(index).cast());
                pg_sys::index_close(index, held);
            }
            pg_sys::table_close(table, held);
            found
        }
    }
}

/// # Safety
///
/// `node` must be null, a simplified expression or a list of them.
unsafe fn has_distance(node: *mut Node) -> bool {
    unsafe extern "C-unwind" fn walker(node: *mut Node, _: *mut c_void) -> bool {
        // SAFETY: the server passes each part of the expression.
        unsafe { guard(|| has_distance(node)) }
    }
    // SAFETY: the caller vouches for the node.
    !node.is_null()
        && unsafe {
            Distance::of(node).is_some()
                || pg_sys::expression_tree_walker(node, Some(walker), ptr::null_mut())
        }
}
