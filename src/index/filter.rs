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

use super::scan;
use crate::pg::guard::guard_cleanup;
use crate::pg::list::{self, pointers};
use crate::pg::scan_key::{is_null_test, key_slice};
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
    /// The index's conditions on filter columns, which ranks may have let a row slip through, and
    /// then the others. The first may be null.
    conditions: [*mut pg_sys::ExprState; 2],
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
            let holds = |condition: *mut pg_sys::ExprState| {
                let evaluate = (*condition).evalfunc.expect("the condition is compiled");
                pg_sys::ffi::pg_guard_ffi_boundary(|| evaluate(condition, context, &mut false))
                    .value()
                    != 0
            };
            let passes = PgMemoryContexts::For(memory).switch_to(|_| {
                self.conditions.into_iter().all(|condition| condition.is_null() || holds(condition))
            });
            pg_sys::MemoryContextReset(memory);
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
                    let plan = &*(*node).plan.cast::<pg_sys::IndexScan>();
                    let keys = key_slice(scan.iss_ScanKeys, scan.iss_NumScanKeys);
                    if scan.iss_NumScanKeys + scan.iss_NumOrderByKeys > 0
                        && let Some(filter) =
                            prepare(scan.iss_RelationDesc, node, keys, plan.indexqualorig)
                    {
                        attach(filter, scan.iss_ScanKeys, scan.iss_NumScanKeys);
                        attach(filter, scan.iss_OrderByKeys, scan.iss_NumOrderByKeys);
                    }
                }
                T_BitmapIndexScanState if !table_scan.is_null() => {
                    let scan = &*node.cast::<pg_sys::BitmapIndexScanState>();
                    let plan = &*(*node).plan.cast::<pg_sys::BitmapIndexScan>();
                    let keys = key_slice(scan.biss_ScanKeys, scan.biss_NumScanKeys);
                    if let Some(filter) =
                        prepare(scan.biss_RelationDesc, table_scan.cast(), keys, plan.indexqualorig)
                    {
                        attach(filter, scan.biss_ScanKeys, scan.biss_NumScanKeys);
                        // Keys that are constant have been passed on already.
                        attach(filter, (*scan.biss_ScanDesc).keyData, scan.biss_NumScanKeys);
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
/// `keys` must point to `count` of the executor's keys, if there are any.
unsafe fn attach(filter: *mut Filter, keys: ScanKey, count: c_int) {
    if count > 0 {
        // SAFETY: the caller makes the same promise.
        unsafe { (*keys).sk_func.fn_extra = filter.cast() };
    }
}

/// The filter of the `node` that reads the table, if `index` is ours and may test it. The `keys` are
/// those of the index's `conditions`, in order.
///
/// # Safety
///
/// The index must be open, and the node started.
unsafe fn prepare(
    index: Relation,
    node: *mut PlanState,
    keys: &[ScanKeyData],
    conditions: *mut pg_sys::List,
) -> Option<*mut Filter> {
    // SAFETY: the caller makes the same promise, and the executor's memory outlasts the keys.
    unsafe {
        let is_ours = (*(*index).rd_indam)
            .ambeginscan
            .is_some_and(|begin| begin as usize == scan::begin as *const () as usize);
        let (others, state) = ((*node).qual, &*(*node).state);
        if !is_ours || others.is_null() {
            return None;
        }
        // A condition of the index may be a policy's, and the filter must not come before that.
        if !keys.iter().all(is_null_test) && may_hide_rows(state.es_plannedstmt) {
            return None;
        }
        let (clauses, mut cost) =
            ((*(*node).plan).qual.cast::<Node>(), pg_sys::QualCost::default());
        pg_sys::cost_qual_eval(&mut cost, clauses.cast(), ptr::null_mut());
        let is_volatile = pg_sys::contain_volatile_functions(clauses);
        let is_dear = is_volatile || cost.per_tuple > MOST_COST * pg_sys::cpu_operator_cost;
        let is_taken_over = (*node).type_ == T_IndexScanState;
        // What a subquery calls cannot be seen from here.
        if !is_taken_over && (is_volatile || pg_sys::contain_subplans(clauses)) {
            return None;
        }
        let filter = PgMemoryContexts::For(state.es_query_cxt).switch_to(|memory| {
            let on_columns =
                pointers::<Node>(conditions).zip(keys).filter(|(_, key)| key.sk_attno > 1);
            let first =
                pg_sys::ExecInitQual(list::of(on_columns.map(|(condition, _)| condition)), node);
            let filter = memory.palloc_struct::<Filter>();
            filter.write(Filter { conditions: [first, others], node, is_dear, is_taken_over });
            filter
        });
        if is_taken_over {
            (*node).qual = ptr::null_mut();
        }
        Some(filter)
    }
}
