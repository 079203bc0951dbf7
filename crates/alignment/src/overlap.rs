//! The share of each item's nearest neighbours that the two spaces have in common.

use crate::error::poll;
use crate::neighbors::{nearest, neighbor_count};
use crate::{Cloud, Metric, Pair, Result, Side, Size, Stop};

/// The `k` nearest neighbours of each row, in each space.
pub(crate) struct Neighborhoods {
    k: usize,
    x: Vec<usize>,
    y: Vec<usize>,
    /// Whether a tie in Y was settled by the order of the rows, so that another order has other neighbours.
    pub y_depends_on_order: bool,
}

impl Neighborhoods {
    pub fn bytes(size: Size, neighbors: usize, metric: Metric) -> usize {
        4 * size.rows * (neighbors + 1) * size_of::<usize>() + metric.bytes(size)
    }

    pub fn new(pair: Pair, neighbors: i64, metric: Metric, stop: Stop) -> Result<Self> {
        let k = neighbor_count(neighbors, pair.rows())?;
        let find = |cloud: Cloud, side| -> Result<(Vec<usize>, bool)> {
            let points = metric.points(cloud, side, stop)?;
            let (mut all, mut has_ties) = (memory::with_capacity(cloud.len() * k), false);
            nearest(
                Cloud::new(&points, cloud.width()),
                k + 1,
                stop,
                |i, j| i != j,
                |_, found| found,
                |found| {
                    all.extend(found[..k].iter().map(|neighbor| neighbor.row));
                    has_ties |=
                        found.get(k).is_some_and(|next| next.distance() == found[k - 1].distance());
                },
            )?;
            Ok((all, has_ties))
        };
        let ((x, _), (y, y_depends_on_order)) = (find(pair.x, Side::X)?, find(pair.y, Side::Y)?);
        Ok(Self { k, x, y, y_depends_on_order })
    }

    /// The overlap of each row of X, if row i of it is taken to be row `partner(i)` of Y.
    pub fn overlaps(&self, partner: impl Fn(usize) -> usize, stop: Stop) -> Result<Vec<f64>> {
        let rows = self.x.len() / self.k;
        let mut last_listed_by = memory::filled(usize::MAX, rows);
        let mut overlaps = memory::with_capacity(rows);
        for (i, in_x) in self.x.chunks(self.k).enumerate() {
            poll(stop)?;
            self.y[partner(i) * self.k..][..self.k].iter().for_each(|&j| last_listed_by[j] = i);
            let shared = in_x.iter().filter(|&&j| last_listed_by[partner(j)] == i).count();
            overlaps.push(shared as f64 / self.k as f64);
        }
        Ok(overlaps)
    }
}
