//! Index scans in order of distance that the planner would not find by itself.
//!
//! It matches only operators, and before PostgreSQL 17 only if there is no further sort key. So it
//! is asked again, as if the query were ordered by the operator alone. An incremental sort then
//! breaks the ties. Such a scan is always exact, as the sort that it replaces would have been.

use std::{mem, ptr};

use pgrx::pg_sys::NodeTag::{T_FuncExpr, T_IndexPath};
use pgrx::pg_sys::{self, IndexPath, List, Node, PathKey, PlannerInfo, RelOptInfo};
use pgrx::{PgBox, is_a};

use super::distance::{Distance, marked};
use super::{conditions, our_indexes};
use crate::index;
use crate::pg::list::{self, pointers};
use crate::pg::node::shallow_copy;

/// # Safety
///
/// The arguments must be those of `set_rel_pathlist_hook`, for a table that can be scanned.
pub unsafe fn add_paths(root: *mut PlannerInfo, table: *mut RelOptInfo) {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let Some(key) = pointers::<PathKey>((*root).query_pathkeys).next() else { return };
        let has_order = ordered_scans((*table).pathlist).next().is_some();
        let may_gain = match has_order {
            true => our_indexes(table).any(|index| (*index).ncolumns > 1),
            // If every row is wanted, a sort does as well.
            false => (*root).tuple_fraction > 0.0,
        };
        if !may_gain {
            return;
        }
        let stand_in = with_operator(root, table, key).unwrap_or(key);
        for path in ordered_scans(paths_for(root, table, stand_in)) {
            (*path).path.pathkeys = list::of([key]);
            if !has_order {
                (*path).indexorderbys =
                    list::of(pointers((*path).indexorderbys).map(|key| marked(key)));
            }
            if conditions::add_unmatched(path) {
                pg_sys::cost_index(path, root, 1.0, false);
            }
            pg_sys::add_path(table, path.cast());
        }
    }
}

/// # Safety
///
/// `paths` must be a list of paths that does not change meanwhile.
unsafe fn ordered_scans(paths: *mut List) -> impl Iterator<Item = *mut IndexPath> {
    // SAFETY: each path is cast as its tag says.
    unsafe {
        pointers::<IndexPath>(paths).filter(|&path| {
            is_a(path.cast(), T_IndexPath)
                && !(*path).indexorderbys.is_null()
                && (*path).path.param_info.is_null()
                && index::is_ours(&*(*path).indexinfo)
        })
    }
}

/// The paths through our indexes that the planner would make if `key` were all of the order.
///
/// # Safety
///
/// As for [`add_paths`].
unsafe fn paths_for(
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    key: *mut PathKey,
) -> *mut List {
    // SAFETY: all is put back, unless an error ends the planning.
    unsafe {
        let (ours, none) = (list::of(our_indexes(table)), ptr::null_mut());
        let keys = mem::replace(&mut (*root).query_pathkeys, list::of([key]));
        let indexes = mem::replace(&mut (*table).indexlist, ours);
        let whole = mem::replace(&mut (*table).pathlist, none);
        let partial = mem::replace(&mut (*table).partial_pathlist, none);
        pg_sys::create_index_paths(root, table);
        ((*root).query_pathkeys, (*table).indexlist) = (keys, indexes);
        (*table).partial_pathlist = partial;
        mem::replace(&mut (*table).pathlist, whole)
    }
}

/// A key like one that calls a distance function, but with the operator. It serves only to be matched.
///
/// # Safety
///
/// As for [`add_paths`], and `key` must be one of the query's.
unsafe fn with_operator(
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    key: *mut PathKey,
) -> Option<*mut PathKey> {
    // SAFETY: the caller vouches for the arguments, and only the copies are changed.
    unsafe {
        let (class, columns) = ((*key).pk_eclass, (*(*table).reltarget).exprs);
        let member =
            pg_sys::find_computable_ec_member(root, class, columns, (*table).relids, false);
        let call = member.as_ref()?.em_expr.cast::<Node>();
        let mut distance = is_a(call, T_FuncExpr).then(|| Distance::of(call))??;
        if distance.is_symmetric() && !pg_sys::contain_var_clause(distance.graph) {
            distance = distance.reversed();
        }
        let (key, member) = (shallow_copy(key), shallow_copy(member));
        (*member).em_expr = distance.as_operator(root)?.cast();
        let class = PgBox::<pg_sys::EquivalenceClass>::alloc_node((*class).type_).into_pg();
        ((*class).ec_members, (*key).pk_eclass) = (list::of([member]), class);
        Some(key)
    }
}
