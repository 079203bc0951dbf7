//! The share of rows that `graph <@ ball` keeps, estimated from the sample that ANALYZE took.

use std::ptr;

use pgrx::pg_sys::{self, List, Oid, PlannerInfo, VariableStatData};

use super::{Ball, Query, solver};
use crate::matrix::Matrix;
use crate::matrix::sample::with_sample;
use crate::pg::fmgr::export;

export!(graph_ball_selectivity);

/// For want of a constant ball or of a sample. The server's own containment operators use the same.
const DEFAULT: f64 = 0.001;

/// A ball that holds fewer of the sample is judged by the distances of this many, the nearest.
const TAIL: usize = 8;

/// The values that one estimate may compare: a millisecond or two.
const MAX_WORK: usize = 1 << 24;

fn graph_ball_selectivity(
    root: *mut PlannerInfo,
    operator: Oid,
    operands: *mut List,
    relation: i32,
) -> f64 {
    let mut column = VariableStatData::default();
    let (mut other, mut column_is_left) = (ptr::null_mut(), false);
    // SAFETY: the arguments are the planner's, for an operator with a `nodematrix` on its left and
    // a `graph_ball` on its right. The statistics are released last, or else by an abort.
    unsafe {
        let (other_out, is_left_out) = (&mut other, &mut column_is_left);
        if !pg_sys::get_restriction_variable(
            root,
            operands,
            relation,
            &mut column,
            other_out,
            is_left_out,
        ) {
            return DEFAULT;
        }
        let statistics = column.statsTuple;
        let share = if column_is_left && pgrx::is_a(other, pg_sys::NodeTag::T_Const) {
            let constant = &*other.cast::<pg_sys::Const>();
            match (!constant.constisnull).then(|| Ball::from_datum(constant.constvalue)) {
                Some(Some(ball)) => share_of_column(&mut column, operator, &ball),
                _ => Some(0.0),
            }
        } else {
            None
        };
        if let Some(release) = column.freefunc.filter(|_| !statistics.is_null()) {
            pg_sys::ffi::pg_guard_ffi_boundary(|| release(statistics));
        }
        share.unwrap_or(DEFAULT)
    }
}

/// # Safety
///
/// `column` must describe a `nodematrix` column or expression.
unsafe fn share_of_column(
    column: &mut VariableStatData,
    operator: Oid,
    ball: &Ball,
) -> Option<f64> {
    // SAFETY: the caller makes the same promise.
    unsafe {
        // The sample is for those who may read every row: estimates would give its values away.
        if column.statsTuple.is_null()
            || !pg_sys::statistic_proc_security_check(column, pg_sys::get_opcode(operator))
        {
            return None;
        }
        with_sample(column.statsTuple, |sample, nulls| {
            Some((1.0 - nulls) * share_within(&distances(sample, &ball.query), ball.radius)?)
        })
    }
}

/// The distances, in order, to as much of the sample as can be afforded.
fn distances(sample: &[Matrix], query: &Query) -> Vec<f64> {
    let (shape, mut allowance) = (query.matrix().shape(), MAX_WORK);
    let affordable = sample.iter().filter(|graph| {
        // The assignment costs about as much as 48 more coordinates would.
        let work = graph.shape().nodes() * shape.nodes() * (shape.dims() + 48);
        allowance.checked_sub(work).map(|left| allowance = left).is_some()
    });
    let mut distances: Vec<_> = affordable
        .filter_map(|graph| solver::try_distance(graph, query.matrix(), query.costs))
        .collect();
    distances.sort_by(f64::total_cmp);
    distances
}

/// The share of all distances that are within `radius`, given a sorted sample of them.
///
/// Most balls are too small to hold any of the sample. Near a point, the count grows as a power of
/// the radius, so the exponent is fitted to the nearest few by maximum likelihood, and extrapolated.
fn share_within(distances: &[f64], radius: f64) -> Option<f64> {
    let edge = *distances.get(TAIL - 1)?;
    let inside = distances.partition_point(|&distance| distance <= radius);
    let count = if inside >= TAIL {
        inside as f64
    } else if radius < 0.0 {
        0.0
    } else {
        let positive = distances[..TAIL].iter().filter(|&&distance| distance > 0.0);
        let logarithms: Vec<_> = positive.map(|distance| (edge / distance).ln()).collect();
        // Infinite if they are all equal. Then only a ball that reaches them holds any.
        let exponent = logarithms.len() as f64 / logarithms.iter().sum::<f64>();
        // The query is often one of the rows, so one in the ball says nothing of the others.
        let seen = inside.saturating_sub(1) as f64;
        seen.max(TAIL as f64 * (radius / edge).powf(exponent))
    };
    Some(count / distances.len() as f64)
}
