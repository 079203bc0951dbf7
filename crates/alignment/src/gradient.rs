//! The gradient of NSA with respect to X, in float64, where the sign of each gap is reliable.

use std::ops::Range;

use pulp::Arch;

use crate::distances::{Distances, STRIP};
use crate::error::poll;
use crate::scale::{norms, origin};
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Error, Options, Pair, Result, Scales, Stop};

/// Rows in one task: few, so that their gradients stay in the cache.
const ROWS: usize = 48;

/// The gradients of unfinished tasks, which wait to be put in order, are about this many values.
const WAVE_VALUES: usize = 1 << 20;

/// A gap this small beside its distances is rounding, and has sign 0.
const TIE: f64 = 1e-14;

/// ∂NSA/∂X, row by row.
///
/// With σ the sign of dx/sx − dy/sy, N²·sx times row i is 2·Σⱼ σᵢⱼ·(xᵢ − xⱼ)/dxᵢⱼ, through the
/// distances, less (Σⱼₖ σⱼₖ·dxⱼₖ)/sx times ∂sx/∂xᵢ, through the scale.
pub fn gradient(pair: Pair, options: Options, stop: Stop) -> Result<Vec<f32>> {
    let scales = Scales::of(pair, options, stop)?;
    let width = pair.x.width();
    let mut pulls = memory::with_capacity(pair.rows() * width);
    let mut signed_distances = 0.0;
    in_order(
        pieces(0..pair.rows(), ROWS),
        (WAVE_VALUES / (ROWS * width)).clamp(4, 64),
        || [Distances::new(), Distances::new()],
        |distances, rows| pull(pair, scales, &rows, distances, stop),
        |(rows, signed)| {
            pulls.extend(rows);
            signed_distances += signed;
        },
    )?;

    let scale = ScaleGradient::new(pair.x, options, stop)?;
    let divisor = (pair.rows() as f64).powi(2) * scales.x;
    let mut gradient = memory::with_capacity(pulls.len());
    for (row, pulls) in pulls.chunks(width).enumerate() {
        poll(stop)?;
        for (pull, slope) in pulls.iter().zip(scale.row(row)) {
            let value = ((2.0 * pull - signed_distances / scales.x * slope) / divisor) as f32;
            if !value.is_finite() {
                return Err(Error::Overflow { row: row + 1 });
            }
            gradient.push(value);
        }
    }
    Ok(gradient)
}

/// Σⱼ σᵢⱼ·(xᵢ − xⱼ)/dxᵢⱼ for each of `rows`, and the sum of σᵢⱼ·dxᵢⱼ over them all.
fn pull(
    pair: Pair,
    scales: Scales,
    rows: &Range<usize>,
    [x, y]: &mut [Distances; 2],
    stop: Stop,
) -> Result<(Vec<f64>, f64)> {
    let block = pair.x.slice(rows);
    let mut pulls = memory::filled(0.0, rows.len() * block.width());
    let mut signed = 0.0;
    for columns in pieces(0..pair.rows(), STRIP) {
        let strip = pair.x.slice(&columns);
        let x = x.squared(block, strip, stop)?;
        let y = y.squared(pair.y.slice(rows), pair.y.slice(&columns), stop)?;
        let points = block.rows().zip(pulls.chunks_mut(block.width()));
        for ((point, pull), (x, y)) in points.zip(x.iter().zip(y)) {
            Arch::new().dispatch(
                #[inline(always)]
                || {
                    for (other, (x, y)) in strip.rows().zip(x.0.iter().zip(&y.0)) {
                        let distance = x.sqrt();
                        let gap = distance / scales.x - y.sqrt() / scales.y;
                        if distance == 0.0 || gap.abs() <= TIE * distance / scales.x {
                            continue;
                        }
                        signed += distance.copysign(gap);
                        let weight = distance.copysign(gap).recip();
                        for (pull, (&a, &b)) in pull.iter_mut().zip(point.iter().zip(other)) {
                            *pull += weight * (f64::from(a) - f64::from(b));
                        }
                    }
                },
            );
        }
    }
    Ok((pulls, signed))
}

/// ∂sx/∂X. Only the rows at the quantile's two ranks move the scale, and the mean, if it is used.
struct ScaleGradient<'a> {
    cloud: Cloud<'a>,
    origin: Vec<f64>,
    /// Each row's share of the quantile, divided by its norm.
    weights: Vec<f64>,
    /// What every row loses by moving the mean.
    through_mean: Vec<f64>,
}

impl<'a> ScaleGradient<'a> {
    fn new(cloud: Cloud<'a>, options: Options, stop: Stop) -> Result<Self> {
        let origin = origin(cloud, options.center, stop)?;
        let norms = norms(cloud, &origin, stop)?;
        let mut weights = memory::filled(0.0, norms.len());
        for (value, share) in options.quantile.statistics(&norms) {
            let tied = || (0..norms.len()).filter(|&row| value > 0.0 && norms[row] == value);
            let weight = share / tied().count() as f64 / value;
            tied().for_each(|row| weights[row] += weight);
        }

        let mut gradient = Self { cloud, origin, weights, through_mean: vec![0.0; cloud.width()] };
        if options.center {
            let mut mean = vec![0.0; cloud.width()];
            for row in (0..cloud.len()).filter(|&row| gradient.weights[row] > 0.0) {
                for (mean, slope) in mean.iter_mut().zip(gradient.row(row)) {
                    *mean += slope / norms.len() as f64;
                }
            }
            gradient.through_mean = mean;
        }
        Ok(gradient)
    }

    fn row(&self, row: usize) -> impl Iterator<Item = f64> {
        let values = self.cloud.row(row).iter().zip(&self.origin);
        values
            .zip(&self.through_mean)
            .map(move |((&x, origin), mean)| self.weights[row] * (f64::from(x) - origin) - mean)
    }
}
