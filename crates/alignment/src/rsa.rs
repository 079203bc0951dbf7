//! Representational similarity analysis (Kriegeskorte, Mur and Bandettini, 2008).

use crate::svd::dot;
use crate::triangle::Triangle;
use crate::{Cloud, Metric, Pair, Result, Side, Size, Stop};

/// The working memory of [`rsa`]: for each pair a rank in each space, and an item of the sort.
pub(crate) fn rsa_bytes(size: Size, metric: Metric) -> usize {
    size.for_each_pair(4 * size_of::<f64>()) + metric.bytes(size)
}

/// Spearman's correlation between the two spaces' distances, over all pairs i < j.
pub(crate) fn rsa(pair: Pair, metric: Metric, stop: Stop) -> Result<f64> {
    pair.require_rows(3)?;
    let x = standard_ranks(pair.x, Side::X, metric, stop)?;
    let y = standard_ranks(pair.y, Side::Y, metric, stop)?;
    Ok(x.sum(stop, |row, x| dot(x, y.row(row)))?.clamp(-1.0, 1.0))
}

pub(crate) fn standard_ranks(
    cloud: Cloud,
    side: Side,
    metric: Metric,
    stop: Stop,
) -> Result<Triangle> {
    let points = metric.points(cloud, side, stop)?;
    let mut ranks = Triangle::of_distances(Cloud::new(&points, cloud.width()), stop)?;
    ranks.rank(stop)?;
    ranks.standardize(side, stop)?;
    Ok(ranks)
}
