//! The share of rows that `graph <@ ball` keeps, estimated from the sample that ANALYZE took.

use super::{Ball, Query, solver};
use crate::matrix::Matrix;
use crate::pg::fmgr::export;
use crate::pg::statistics::Restriction;

export!(graph_ball_selectivity);

/// A ball that holds fewer of the sample is judged by the distances of this many, the nearest.
const TAIL: usize = 8;

/// The values that one estimate may compare: a millisecond or two.
const MAX_WORK: usize = 1 << 24;

fn graph_ball_selectivity(restriction: Restriction) -> f64 {
    restriction.estimate(|statistics, column_is_left, ball| {
        // SAFETY: the operator has a `nodematrix` on its left and a `graph_ball` on its right.
        unsafe {
            let Some(ball) = column_is_left.then(|| Ball::from_datum(ball))? else {
                return Some(0.0);
            };
            statistics.with_summary(|sample| {
                let sample: Vec<_> =
                    sample.iter().map(|&value| Matrix::from_datum(value)).collect();
                share_within(&distances(&sample, &ball.query), ball.radius)
            })
        }
    })
}

/// The distances, in order, to as much of the sample as can be afforded.
fn distances(sample: &[Matrix], query: &Query) -> Vec<f64> {
    let (shape, mut allowance) = (query.matrix().shape(), MAX_WORK);
    let affordable = sample.iter().filter(|graph| {
        let work = transport::work(graph.shape().nodes(), shape.nodes(), shape.dims());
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
