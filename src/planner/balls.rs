//! Turning `graph <-> query < limit` into `graph <@ ball`, which an index can search.
//!
//! The two are true, false and NULL for the same rows. This is done before the planner shares the
//! conditions out, so that partitions, joins and row estimates all get the ball.

use pgrx::is_a;
use pgrx::pg_sys::NodeTag::{T_BoolExpr, T_FromExpr, T_JoinExpr, T_List, T_OpExpr};
use pgrx::pg_sys::{self, List, Node, Oid, PlannerInfo, RelOptInfo};

use super::distance::Distance;
use super::indexes::Indexes;
use crate::pg::list::{self, pointers};
use crate::pg::node::{call, copy};
use crate::pg::scan_key::{AT_MOST, EQUAL, GREATER, LESS};

/// The btree operator family `float_ops`.
const FLOAT_OPS: Oid = Oid::from_u32(1970);

#[derive(Clone, Copy)]
struct Rewriter {
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    oid: Oid,
}

/// Rewrites the conditions on distances from the rows of `table`.
///
/// # Safety
///
/// The arguments must be those of `get_relation_info_hook`.
pub unsafe fn rewrite_conditions(root: *mut PlannerInfo, table: *mut RelOptInfo, oid: Oid) {
    // SAFETY: the caller makes the same promise. A partition comes too late, and needs nothing.
    unsafe {
        if (*table).reloptkind == pg_sys::RelOptKind::RELOPT_BASEREL {
            Rewriter { root, table, oid }.visit((*(*root).parse).jointree.cast());
        }
    }
}

impl Rewriter {
    /// # Safety
    ///
    /// `node` must be null or a part of the join tree.
    unsafe fn visit(self, node: *mut Node) {
        // SAFETY: each node is cast as its tag says.
        unsafe {
            pg_sys::check_stack_depth();
            let conditions = if is_a(node, T_FromExpr) {
                let from = &mut *node.cast::<pg_sys::FromExpr>();
                pointers(from.fromlist).for_each(|item| self.visit(item));
                &mut from.quals
            } else if is_a(node, T_JoinExpr) {
                let join = &mut *node.cast::<pg_sys::JoinExpr>();
                [join.larg, join.rarg].into_iter().for_each(|side| self.visit(side));
                &mut join.quals
            } else {
                return;
            };
            if is_a(*conditions, T_List)
                && let Some(new) = self.all_of(conditions.cast())
            {
                *conditions = new.cast();
            }
        }
    }

    /// What to put in place of conditions that must all hold, if anything.
    ///
    /// # Safety
    ///
    /// `conditions` must be a list of simplified expressions.
    unsafe fn all_of(self, conditions: *mut List) -> Option<*mut List> {
        // SAFETY: the caller makes the same promise.
        unsafe { list::replace(conditions, |condition| self.condition(condition)) }
    }

    /// The conditions to put in place of one, if any.
    ///
    /// # Safety
    ///
    /// `node` must be a simplified expression.
    unsafe fn condition(self, node: *mut Node) -> Option<Vec<*mut Node>> {
        // SAFETY: each node is cast as its tag says.
        unsafe {
            if is_a(node, T_OpExpr) {
                return self.comparison(node);
            }
            let either = is_a(node, T_BoolExpr).then(|| &*node.cast::<pg_sys::BoolExpr>());
            let either = either.filter(|node| node.boolop == pg_sys::BoolExprType::OR_EXPR)?;
            pg_sys::check_stack_depth();
            let arms = list::replace(either.args, |arm: *mut Node| {
                let conditions = self.all_of(pg_sys::make_ands_implicit(arm.cast()))?;
                Some(vec![pg_sys::make_ands_explicit(conditions).cast()])
            })?;
            Some(vec![pg_sys::make_orclause(arms).cast()])
        }
    }

    /// # Safety
    ///
    /// `node` must be a simplified `OpExpr`.
    unsafe fn comparison(self, node: *mut Node) -> Option<Vec<*mut Node>> {
        // SAFETY: the caller vouches for the node, and an operator of `float_ops` takes floats.
        unsafe {
            let comparison = &*node.cast::<pg_sys::OpExpr>();
            let mut operands = pointers::<Node>(comparison.args);
            let (left, right) = operands.next().zip(operands.next())?;
            let sides = [(left, right, false), (right, left, true)];
            sides.into_iter().find_map(|(measured, limit, is_mirrored)| {
                let distance = Distance::of(measured)?;
                let strategy = pg_sys::get_op_opfamily_strategy(comparison.opno, FLOAT_OPS) as u16;
                let strategy = if is_mirrored { LESS + GREATER - strategy } else { strategy };
                // An equality with a column may be what a hash join or a full join needs.
                let most = if pg_sys::contain_var_clause(limit) { AT_MOST } else { EQUAL };
                if !(LESS..=most).contains(&strategy) || !self.suits(&distance, limit) {
                    return None;
                }
                let limit = match pg_sys::getBaseType(pg_sys::exprType(limit)) {
                    pg_sys::FLOAT4OID => call(Oid::from_u32(pg_sys::F_FLOAT8_FLOAT4), [limit]),
                    _ => limit,
                };
                let mut conditions = self.balls(distance, limit, strategy != LESS)?;
                // Hiding the comparison keeps it from being rewritten again for another table.
                conditions.extend((strategy == EQUAL).then(|| is_true(copy(node))));
                Some(conditions)
            })
        }
    }

    /// Whether the distance is from this table, which would gain by a ball and lose nothing.
    ///
    /// # Safety
    ///
    /// The distance's parts and `limit` must be expressions.
    unsafe fn suits(self, distance: &Distance, limit: *mut Node) -> bool {
        // SAFETY: the caller vouches for the nodes, and the planner has locked the table.
        unsafe {
            let is_of_table = |side| {
                pg_sys::bms_is_member(
                    (*self.table).relid as i32,
                    pg_sys::pull_varnos(self.root, side),
                )
            };
            (is_of_table(distance.graph) || distance.is_symmetric() && is_of_table(distance.query))
                && !pg_sys::contain_volatile_functions(limit)
                && !pg_sys::contain_subplans(limit)
                && {
                    let indexes = Indexes::of(self.oid, self.table);
                    (indexes.has_ours || distance.is_dearer_than_ball())
                        && !indexes.depend_on_distance
                }
        }
    }

    /// A ball for each side that may be the indexed one. In a join, the planner will choose.
    ///
    /// # Safety
    ///
    /// `limit` must be an expression of type `float8`.
    unsafe fn balls(
        self,
        distance: Distance,
        limit: *mut Node,
        is_inclusive: bool,
    ) -> Option<Vec<*mut Node>> {
        let reversed = distance.is_symmetric().then(|| distance.reversed());
        // SAFETY: the caller vouches for the limit, and a distance's parts are expressions.
        unsafe {
            let sides = [distance].into_iter().chain(reversed);
            let sides = sides.filter(|side| pg_sys::contain_var_clause(side.graph));
            let balls: Option<Vec<_>> =
                sides.map(|side| side.in_ball(self.root, limit, is_inclusive)).collect();
            balls.filter(|balls| !balls.is_empty())
        }
    }
}

/// `condition IS TRUE`, which is as good among a query's ANDs and ORs.
///
/// # Safety
///
/// `condition` must be a Boolean expression.
unsafe fn is_true(condition: *mut Node) -> *mut Node {
    // SAFETY: the tag is the type's.
    let mut test =
        unsafe { pgrx::PgBox::<pg_sys::BooleanTest>::alloc_node(pg_sys::NodeTag::T_BooleanTest) };
    (test.arg, test.booltesttype, test.location) =
        (condition.cast(), pg_sys::BoolTestType::IS_TRUE, -1);
    test.into_pg().cast()
}
