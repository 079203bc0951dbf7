//! What the planner is told of a scan: its cost, and whether a parallel worker may run it.

use pgrx::pg_sys::{
    self, Cost, IndexClause, IndexOptInfo, IndexPath, List, Node, PlannerInfo, Selectivity,
};

use super::support;
use crate::pg::guard::guard;
use crate::pg::list::{self, pointers};

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    /// By lower bounds on a distance. The work grows about as the square root of the share of rows
    /// that must be returned: ten of 100,000 take a hundredth of the work of all, and a thousand
    /// take a tenth. The planner takes cost to grow evenly from the first row to the last, so the
    /// work for the rows that the query will probably ask for is given as the start-up cost.
    Bounded,
    /// By signatures, of which a rare query reads few and a common one all, in the order of the
    /// pages. About the rows that are returned are then tested, without their table. A scan in order
    /// of distance is as if `Bounded`, but only shows of most rows that they are too far away.
    Screened,
}

/// Taken to be the LIMIT where the planner does not know it.
const USUAL_LIMIT: f64 = 10.0;
/// The work for each row of a search that returns them all, in exact distances.
const DISTANCES_PER_ROW: f64 = 1.5;
/// What that takes for each row of a `Screened` scan, in operators.
const REFUTATION: f64 = 40.0;
/// No other plan is charged for reading TOAST, so ours is not for the payloads of such large values.
const MOST_PAGES_PER_ROW: f64 = 0.25;

pub fn is_ours(index: &IndexOptInfo) -> bool {
    index.amcostestimate.is_some_and(|own| own as usize == estimate as *const () as usize)
}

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
        guard(|| {
            // The planner forgets the ORDER BY when it decides this, and a worker would take a null
            // pointer for a value of an outer query's row. A hook could not put that right, since
            // another extension's may make new paths afterwards. Every path comes through here.
            (*path).path.parallel_safe &=
                pg_sys::is_parallel_safe(root, (*path).indexorderbys.cast());

            let mut generic = pg_sys::GenericCosts::default();
            pg_sys::genericcostestimate(root, path, loop_count, &mut generic);
            (*selectivity, *correlation, *pages) =
                (generic.indexSelectivity, 0.0, generic.numIndexPages);

            let conditions = conditions_on_graph(path);
            if conditions.is_null() && (*path).indexorderbys.is_null() {
                // With no key for the graph, the index can only be a slow way to read the whole table.
                (*startup, *total) = (1e100, 1e100);
                #[cfg(feature = "pg18")]
                {
                    // More than the one that `enable_seqscan = off` counts against the alternative.
                    (*path).path.disabled_nodes = 2;
                }
                return;
            }

            let distance =
                cost_per_row(conditions, root) + cost_per_row((*path).indexorderbys, root);
            let index = &*(*path).indexinfo;
            let (mut page_cost, mut next_page_cost, all) = (0.0, 0.0, generic.indexSelectivity);
            pg_sys::get_tablespace_page_costs(
                index.reltablespace,
                &mut page_cost,
                &mut next_page_cost,
            );
            let is_screened =
                support::find(*index.opfamily, *index.opcintype).work == Work::Screened;
            if is_screened && (*path).indexorderbys.is_null() {
                // No bucket is skipped for its filter columns.
                let (table, join) = ((*index.rel).relid as i32, pg_sys::JoinType::JOIN_INNER);
                let read = pg_sys::clauselist_selectivity(
                    root,
                    conditions,
                    table,
                    join,
                    std::ptr::null_mut(),
                );
                let signatures = f64::from(index.pages) * next_page_cost * read.max(all).sqrt();
                let tests = index.tuples * all * (distance + pg_sys::cpu_index_tuple_cost);
                *startup = generic.indexStartupCost + page_cost;
                *total = *startup + (signatures + tests) / 2.0;
                return;
            }
            let distance =
                if is_screened { REFUTATION * pg_sys::cpu_operator_cost } else { distance };
            let per_row = DISTANCES_PER_ROW * distance + pg_sys::cpu_index_tuple_cost;
            // Candidates are fetched from the table too, and not only the rows returned.
            let pages = f64::from(index.pages).min(1.0 + index.tuples * MOST_PAGES_PER_ROW);
            let whole =
                (pages + f64::from((*index.rel).pages)) * page_cost + index.tuples * per_row;

            // A filter that the index cannot test makes it return more rows than the LIMIT.
            let limit =
                Some((*root).limit_tuples).filter(|&limit| limit > 0.0).unwrap_or(USUAL_LIMIT);
            let wanted = if (*path).indexorderbys.is_null() {
                0.0
            } else {
                (limit / (*index.rel).rows.max(1.0)).min(1.0)
            };
            *startup = generic.indexStartupCost + whole * (all * wanted).sqrt();
            *total = generic.indexStartupCost + whole * all.sqrt();
        })
    }
}

/// The `RestrictInfo`s of the operators on the first column.
///
/// # Safety
///
/// `path` must be the planner's.
unsafe fn conditions_on_graph(path: *mut IndexPath) -> *mut List {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let clauses = pointers::<IndexClause>((*path).indexclauses).filter(|&clause| {
            let condition = (*(*clause).rinfo).clause.cast::<Node>();
            (*clause).indexcol == 0 && !pgrx::is_a(condition, pg_sys::NodeTag::T_NullTest)
        });
        pg_sys::get_quals_from_indexclauses(list::of(clauses))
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
