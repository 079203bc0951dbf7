//! The distance of each coordinate alone, where the best matching is the sorted order.

use ndarray::{ArrayView1, ArrayView2};

use crate::pace::Pace;
use crate::{Costs, Error, Poll, check_pair};

/// For each coordinate, the distance between the two padded columns. Their sum is a lower bound
/// on the distance between the matrices.
pub fn coordinate_distances(
    graph: ArrayView2<f32>,
    query: ArrayView2<f32>,
    costs: Costs,
    poll: Poll,
) -> Result<Vec<f64>, Error> {
    check_pair(graph.dim(), query.dim())?;
    let nodes = graph.nrows().max(query.nrows());
    let sort_padded = |column: ArrayView1<f32>, sorted: &mut Vec<f32>| {
        sorted.clear();
        sorted.extend(column);
        sorted.resize(nodes, 0.0);
        sorted.sort_unstable_by(f32::total_cmp);
    };

    let mut pace = Pace::new(poll);
    let (mut stored, mut asked) = (Vec::new(), Vec::new());
    std::iter::zip(graph.columns(), query.columns())
        .map(|(graph_column, query_column)| {
            pace.advance(32 * nodes)?;
            sort_padded(graph_column, &mut stored);
            sort_padded(query_column, &mut asked);
            let pairs = asked.iter().zip(&stored);
            costs.total(pairs.map(|(&q, &c)| costs.of(f64::from(q) - f64::from(c))).sum())
        })
        .collect()
}
