//! Testing a row against the query's other conditions before its distance is computed.
//!
//! An access method is never shown those. So when a plan starts, a hook leaves them in the scan's
//! keys, where the operator's function would keep its state. The index never calls that function.
//!
//! They are tested all together and in the planner's order, or not at all: the work done on rows
//! that pass only some of them would tell of rows that a policy hides. An index scan takes them over
//! from the executor, so that each row is tested once. A bitmap may turn lossy, so there both test.

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use pgrx::PgMemoryContexts;
use pgrx::pg_sys::NodeTag::*;
use pgrx::pg_sys::{self, Node, PlanState, QueryDesc, Relation, ScanKey, ScanKeyData};

use super::columns::is_null_test;
use super::scan::{self, key_slice};
use crate::pg::guard::guard_cleanup;
use crate::planner::{hooks_are_enabled, may_hide_rows};

/// In operators. A dearer filter might cost more than the bounds and distances that it saves.
const MOST_COST: f64 = 400.0;

static EARLIER: OnceLock<pg_sys::ExecutorStart_hook_type> = OnceLock::new();

// Not through pgrx, so that the errors of queries that are none of ours pass by untouched.
unsafe extern "C-unwind" {
    fn standard_ExecutorStart(query: *mut QueryDesc, flags: c_int);
}

pub fn install_hook() {
    // SAFETY: only the main thread touches the variable.
    EARLIER.get_or_init(|| unsafe { (&raw mut pg_sys::ExecutorStart_hook).replace(Some(start)) });
}

/// Lives in the executor's memory, as does all that it points to.
#[derive(Clone, Copy)]
pub struct Filter {
    condition: *mut pg_sys::ExprState,
    node: *mut PlanState,
    /// In time or in side effects, so that it is tested as late as may be.
    pub is_dear: bool,
    /// Whether the executor leaves it to the scan.
    pub is_taken_over: bool,
}

impl Filter {
    /// # Safety
    ///
    /// The key must be the executor's, and the result must not outlive its plan.
    pub unsafe fn of(key: &ScanKeyData) -> Option<Self> {
        // SAFETY: only `attach` sets the pointer.
        unsafe { key.sk_func.fn_extra.cast::<Self>().as_ref().copied() }
    }

    /// # Safety
    ///
    /// `row` must hold a row of the scan's table.
    pub unsafe fn passes(self, row: *mut pg_sys::TupleTableSlot) -> bool {
        // SAFETY: this is `ExecQualAndReset`, which the bindings lack since it is inline.
        unsafe {
            let context = (*self.node).ps_ExprContext;
            (*context).ecxt_scantuple = row;
            let memory = (*context).ecxt_per_tuple_memory;
            let evaluate = (*self.condition).evalfunc.expect("the condition is compiled");
            let result = PgMemoryContexts::For(memory).switch_to(|_| {
                pg_sys::ffi::pg_guard_ffi_boundary(|| evaluate(self.condition, context, &mut false))
            });
            pg_sys::MemoryContextReset(memory);
            let passes = result.value() != 0;
            if let Some(counts) = (*self.node).instrument.as_mut().filter(|_| !passes) {
                counts.nfiltered1 += 1.0;
            }
            passes
        }
    }
}

unsafe extern "C-unwind" fn start(query: *mut QueryDesc, flags: c_int) {
    // SAFETY: the arguments are the executor's, and this frame has nothing for an error to skip.
    unsafe {
        EARLIER.get().copied().flatten().unwrap_or(standard_ExecutorStart)(query, flags);
        if hooks_are_enabled() && flags & pg_sys::EXEC_FLAG_EXPLAIN_ONLY as c_int == 0 {
            visit((*query).planstate, ptr::null_mut());
        }
    }
}

/// `table_scan` is the bitmap heap scan that `node` makes a bitmap for, if there is one.
unsafe extern "C-unwind" fn visit(node: *mut PlanState, table_scan: *mut c_void) -> bool {
    // SAFETY: each node is cast as its tag says, and has as many keys as it says.
    unsafe {
        guard_cleanup(|| {
            let mut inherited = ptr::null_mut();
            match (*node).type_ {
                T_IndexScanState => {
                    let scan = &*node.cast::<pg_sys::IndexScanState>();
                    let conditions = key_slice(scan.iss_ScanKeys, scan.iss_NumScanKeys);
                    let has_conditions = !conditions.iter().all(is_null_test);
                    let first = match scan.iss_NumScanKeys {
                        0 => first_key(scan.iss_OrderByKeys, scan.iss_NumOrderByKeys),
                        count => first_key(scan.iss_ScanKeys, count),
                    };
                    attach(scan.iss_RelationDesc, node, has_conditions, first);
                }
                T_BitmapIndexScanState if !table_scan.is_null() => {
                    let scan = &*node.cast::<pg_sys::BitmapIndexScanState>();
                    // Keys that are constant have been passed on already.
                    for all in [scan.biss_ScanKeys, (*scan.biss_ScanDesc).keyData] {
                        let first = first_key(all, scan.biss_NumScanKeys);
                        attach(scan.biss_RelationDesc, table_scan.cast(), true, first);
                    }
                }
                T_BitmapHeapScanState => inherited = node.cast(),
                // Not an AND, whose other conditions may be what keeps the filter from failing.
                T_BitmapOrState => inherited = table_scan,
                _ => {}
            }
            pg_sys::planstate_tree_walker(node, Some(visit), inherited)
        })
    }
}

/// # Safety
///
/// `keys` must point to `count` keys, if there are any.
unsafe fn first_key<'a>(keys: ScanKey, count: c_int) -> Option<&'a mut ScanKeyData> {
    // SAFETY: the caller makes the same promise.
    (count > 0).then(|| unsafe { &mut *keys })
}

/// Gives the first key of a scan of one of our indexes the filter of the `node` that reads the table.
///
/// # Safety
///
/// The index must be open, and the node started.
unsafe fn attach(
    index: Relation,
    node: *mut PlanState,
    has_conditions: bool,
    key: Option<&mut ScanKeyData>,
) {
    // SAFETY: the caller makes the same promise, and the executor's memory outlasts the key.
    unsafe {
        let is_ours = (*(*index).rd_indam)
            .ambeginscan
            .is_some_and(|begin| begin as usize == scan::begin as *const () as usize);
        let (condition, state) = ((*node).qual, &*(*node).state);
        let Some(key) = key.filter(|_| is_ours && !condition.is_null()) else { return };
        // A condition of the index may be a policy's, and the filter must not come before that.
        if has_conditions && may_hide_rows(state.es_plannedstmt) {
            return;
        }
        let (clauses, mut cost) =
            ((*(*node).plan).qual.cast::<Node>(), pg_sys::QualCost::default());
        pg_sys::cost_qual_eval(&mut cost, clauses.cast(), ptr::null_mut());
        let is_volatile = pg_sys::contain_volatile_functions(clauses);
        let is_dear = is_volatile || cost.per_tuple > MOST_COST * pg_sys::cpu_operator_cost;
        let is_taken_over = (*node).type_ == T_IndexScanState;
        // What a subquery calls cannot be seen from here.
        if is_taken_over || !(is_volatile || pg_sys::contain_subplans(clauses)) {
            let filter = PgMemoryContexts::For(state.es_query_cxt).palloc_struct::<Filter>();
            filter.write(Filter { condition, node, is_dear, is_taken_over });
            key.sk_func.fn_extra = filter.cast();
        }
        if is_taken_over {
            (*node).qual = ptr::null_mut();
        }
    }
}
