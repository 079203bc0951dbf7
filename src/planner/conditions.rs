//! Conditions on filter columns that the planner leaves out of an ordered scan: `column = ANY (…)`,
//! and before PostgreSQL 16 a Boolean column by itself.

use pgrx::pg_sys::NodeTag::{T_BoolExpr, T_IndexClause, T_ScalarArrayOpExpr};
use pgrx::pg_sys::{self, IndexClause, IndexOptInfo, IndexPath, Node, Oid, RestrictInfo};
use pgrx::{PgBox, is_a};

use crate::pg::list::{self, pointers};
use crate::pg::node::{operator, shallow_copy};

/// Makes them conditions of the index, and returns whether there were any.
///
/// # Safety
///
/// `path` must be a new path through one of our indexes.
pub unsafe fn add_unmatched(path: *mut IndexPath) -> bool {
    // SAFETY: the caller vouches for the path. Its list may be another's too, so it gets a new one.
    unsafe {
        let index = (*path).indexinfo;
        let mut clauses: Vec<*mut IndexClause> = pointers((*path).indexclauses).collect();
        let matched = clauses.len();
        for given in pointers::<RestrictInfo>((*index).indrestrictinfo) {
            let is_eligible = !(*given).pseudoconstant
                && pg_sys::restriction_is_securely_promotable(given, (*index).rel)
                && clauses.iter().all(|&clause| (*clause).rinfo != given);
            let on = |column| Some((column, as_key(index, column, (*given).clause.cast())?));
            if is_eligible && let Some((column, key)) = (1..(*index).nkeycolumns).find_map(on) {
                let mut clause = PgBox::<IndexClause>::alloc_node(T_IndexClause);
                let key = restriction(given, key);
                (clause.rinfo, clause.indexquals) = (given, list::of([key]));
                clause.indexcol = column as i16;
                clauses.push(clause.into_pg());
            }
        }
        (*path).indexclauses = list::of(clauses.iter().copied());
        clauses.len() > matched
    }
}

/// A restriction like `given`, but with a `condition` that means the same.
///
/// # Safety
///
/// Both must be the planner's.
unsafe fn restriction(given: *mut RestrictInfo, condition: *mut Node) -> *mut RestrictInfo {
    // SAFETY: what the planner has noted of the one holds for the other.
    unsafe {
        let copy = shallow_copy(given);
        (*copy).clause = condition.cast();
        copy
    }
}

/// The condition as a key for a `column` of the index, if it can be one.
///
/// # Safety
///
/// The index must have that column, and `condition` must be a restriction of its table.
unsafe fn as_key(index: *mut IndexOptInfo, column: i32, condition: *mut Node) -> Option<*mut Node> {
    // SAFETY: each node is cast as its tag says, and the index's arrays have that column.
    unsafe {
        let is_column = |operand| pg_sys::match_index_to_operand(operand, column, index);
        let family = *(*index).opfamily.add(column as usize);
        let collation = *(*index).indexcollations.add(column as usize);
        if is_a(condition, T_ScalarArrayOpExpr) {
            let any = &*condition.cast::<pg_sys::ScalarArrayOpExpr>();
            let mut operands = pointers::<Node>(any.args);
            let (left, array) = operands.next().zip(operands.next())?;
            let fits = any.useOr
                && is_column(left)
                && pg_sys::op_in_opfamily(any.opno, family)
                && (collation == Oid::INVALID || collation == any.inputcollid)
                && !pg_sys::contain_var_clause(array)
                && !pg_sys::contain_volatile_functions(array);
            return fits.then_some(condition);
        }
        let negation = is_a(condition, T_BoolExpr).then(|| &*condition.cast::<pg_sys::BoolExpr>());
        let negation = negation.filter(|node| node.boolop == pg_sys::BoolExprType::NOT_EXPR);
        let operand = negation.and_then(|node| pointers(node.args).next()).unwrap_or(condition);
        let equals = Oid::from_u32(pg_sys::BooleanEqualOperator);
        (is_column(operand) && pg_sys::op_in_opfamily(equals, family))
            .then(|| operator(equals, operand, pg_sys::makeBoolConst(negation.is_none(), false)))
    }
}
