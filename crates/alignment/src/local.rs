//! Local NSA: how differently the two spaces spread each item's neighbourhood.

use crate::neighbors::{Neighbor, nearest, neighbor_count};
use crate::{Cloud, Pair, Result, Stop};

/// Added to each distance, since real embeddings have duplicate rows.
const FLOOR: f64 = 1e-7;

/// The mean over rows of (ℓx − ℓy)². The neighbours are those in X, and serve for both spaces.
pub(crate) fn local_nsa(pair: Pair, neighbors: i64, stop: Stop) -> Result<f64> {
    let k = neighbor_count(neighbors, pair.rows())?;
    let mut total = 0.0;
    nearest(
        pair.x,
        k,
        stop,
        |i, j| i != j,
        |i, found| (spread(pair.x, i, &found) - spread(pair.y, i, &found)).powi(2),
        |square| total += square,
    )?;
    Ok(total / pair.rows() as f64)
}

/// ℓ: the mean of log₁₀(distance to a neighbour / distance to the last neighbour).
fn spread(cloud: Cloud, row: usize, neighbors: &[Neighbor]) -> f64 {
    let distance = |neighbor: &Neighbor| cloud.distance(row, neighbor.row) + FLOOR;
    let last = distance(&neighbors[neighbors.len() - 1]);
    let logs = neighbors.iter().map(|n| (distance(n) / last).log10());
    logs.sum::<f64>() / neighbors.len() as f64
}
