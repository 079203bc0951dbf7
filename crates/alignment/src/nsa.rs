//! NSA itself: for each item, the mean over all items of | dx / sx − dy / sy |.

use pulp::{Arch, Simd, WithSimd};

use crate::distances::{Line, STRIP};
use crate::error::poll;
use crate::float32;
use crate::scale::{norms, origin};
use crate::sweep::{add, upper_triangle};
use crate::{Pair, Result, Scales, Stop};

/// The working memory for each item, beside the input and a few megabytes of tiles.
pub const BYTES_PER_ROW: usize = 4 * size_of::<f64>();

/// Up to this many squared differences, float64 costs no time that anyone would notice.
const SMALL: usize = 1 << 24;

/// Up to this many rows, it would take longer to set up the kernel than to do without it.
const FEW_ROWS: usize = 12;

/// NSA(X, Y, i) for each row i, good to 1e-6 + 1e-5 of its value. Float32 is tried first, being
/// three times as fast.
pub fn row_means(pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    if pair.work() > SMALL
        && let Some(errors) = float32_errors(pair, scales, stop)?
    {
        let means = float32::row_means(pair, scales, stop)?;
        if errors.iter().zip(&means).all(|(&error, &mean)| tolerates(error, mean)) {
            return Ok(means);
        }
    }
    row_means_in_float64(pair, scales, stop)
}

/// How far each row's mean may be off in float32, or `None` if that cannot serve. The error
/// is in proportion to the distances, which a low quantile can make many times the scale.
fn float32_errors(pair: Pair, scales: Scales, stop: Stop) -> Result<Option<Vec<f64>>> {
    let mut errors = memory::filled(0.0, pair.rows());
    for (cloud, scale) in [(pair.x, scales.x), (pair.y, scales.y)] {
        let radii = norms(cloud, &origin(cloud, true, stop)?, stop)?;
        if cloud.width() > float32::MAX_WIDTH
            || scale < 1e-10
            || radii.iter().any(|&radius| radius > 1e15)
        {
            return Ok(None);
        }
        let relative = float32::relative_error(cloud.width());
        let variance = radii.iter().map(|r| r * r).sum::<f64>() / radii.len() as f64;
        for (error, radius) in errors.iter_mut().zip(radii) {
            let root_mean_square = (radius.powi(2) + variance).sqrt();
            *error += relative * root_mean_square / scale;
        }
    }
    Ok(Some(errors))
}

/// Whether a row's mean is within the tolerance, of which 2e-6 is left for adding up the gaps.
pub(crate) fn tolerates(error: f64, mean: f64) -> bool {
    error <= 1e-6 + 8e-6 * mean
}

/// As [`row_means`], for a pair for which float32 is known not to do.
pub fn row_means_in_float64(pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    let units = [scales.x, scales.y].map(f64::recip);
    let mut totals = memory::filled(0.0, pair.rows());
    if pair.rows() <= FEW_ROWS {
        add_gaps_one_by_one(pair, units, &mut totals, stop)?;
    } else {
        add_gaps_by_tiles(pair, units, &mut totals, stop)?;
    }
    totals.iter_mut().for_each(|t| *t /= pair.rows() as f64);
    Ok(totals)
}

fn add_gaps_one_by_one(pair: Pair, units: [f64; 2], totals: &mut [f64], stop: Stop) -> Result<()> {
    for i in 1..pair.rows() {
        poll(stop)?;
        for j in 0..i {
            let gap = (pair.x.distance(i, j) * units[0] - pair.y.distance(i, j) * units[1]).abs();
            totals[i] += gap;
            totals[j] += gap;
        }
    }
    Ok(())
}

fn add_gaps_by_tiles(pair: Pair, units: [f64; 2], totals: &mut [f64], stop: Stop) -> Result<()> {
    upper_triangle(
        pair,
        stop,
        |tile, x, y| {
            let columns = tile.columns.len();
            Arch::new().dispatch(GapSums { x, y, columns, units })
        },
        |tile, (rows, columns)| {
            if tile.is_mirrored() {
                add(&mut totals[tile.columns], &columns);
            }
            add(&mut totals[tile.rows], &rows);
        },
    )
}

/// The sums of | dx / sx − dy / sy | along a tile's rows and along its columns.
struct GapSums<'a> {
    x: &'a [Line],
    y: &'a [Line],
    columns: usize,
    /// The reciprocals of the scales.
    units: [f64; 2],
}

impl WithSimd for GapSums<'_> {
    type Output = (Vec<f64>, [f64; STRIP]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut rows = vec![0.0; self.x.len()];
        let mut columns = [0.0; STRIP];
        let mut gaps = [0.0; STRIP];
        for (row, (x, y)) in rows.iter_mut().zip(self.x.iter().zip(self.y)) {
            for (gap, (x, y)) in gaps.iter_mut().zip(x.0.iter().zip(&y.0)) {
                *gap = (x.sqrt() * self.units[0] - y.sqrt() * self.units[1]).abs();
            }
            if self.columns < STRIP {
                gaps[self.columns..].fill(0.0);
            }
            let mut sum = simd.splat_f64s(0.0);
            let columns = S::as_mut_simd_f64s(&mut columns).0;
            for (column, &gap) in columns.iter_mut().zip(S::as_simd_f64s(&gaps).0) {
                *column = simd.add_f64s(*column, gap);
                sum = simd.add_f64s(sum, gap);
            }
            *row = simd.reduce_sum_f64s(sum);
        }
        (rows, columns)
    }
}
