//! NSA itself: for each item, the mean over all items of | dx / sx − dy / sy |.

use pulp::{Arch, Simd, WithSimd};

use crate::distances::{Line, Real, STRIP};
use crate::scale::{norms, origin};
use crate::sweep::upper_triangle;
use crate::{Cloud, Options, Pair, Result, Scales, Stop};

/// The working memory for each item, beside the input and a few megabytes of tiles.
pub const BYTES_PER_ROW: usize = 4 * size_of::<f64>();

/// Up to this many squared differences, float64 costs no time that anyone would notice.
const SMALL: usize = 1 << 24;

pub fn nsa(pair: Pair, options: Options, stop: Stop) -> Result<f64> {
    let values = pointwise(pair, options, stop)?;
    Ok(values.iter().sum::<f64>() / values.len() as f64)
}

/// NSA(X, Y, i) for each row i.
pub fn pointwise(pair: Pair, options: Options, stop: Stop) -> Result<Vec<f64>> {
    row_means(pair, Scales::of(pair, options, stop)?, stop)
}

/// Each mean is good to 1e-6 + 1e-5 of its value. Float32 is tried first, being twice as fast.
pub(crate) fn row_means(pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    let work = (pair.x.width() + pair.y.width()).saturating_mul(pair.rows().pow(2));
    if work > SMALL
        && let Some(x) = float32_errors(pair.x, scales.x, stop)?
        && let Some(y) = float32_errors(pair.y, scales.y, stop)?
    {
        let means = row_means_in::<f32>(pair, scales, stop)?;
        let mut rows = means.iter().zip(x.iter().zip(y));
        if rows.all(|(mean, (x, y))| x + y <= 1e-6 + 1e-5 * mean) {
            return Ok(means);
        }
    }
    row_means_in::<f64>(pair, scales, stop)
}

/// How far float32 may leave each row's mean distance off, or `None` if squares exceed its range.
///
/// The error is in proportion to the distances, which a low quantile can make many times the scale.
/// It is an estimate with a margin: the worst case of every rounding going one way does not occur.
fn float32_errors(cloud: Cloud, scale: f64, stop: Stop) -> Result<Option<Vec<f64>>> {
    let mut radii = norms(cloud, &origin(cloud, true, stop)?, stop)?;
    if scale < 1e-10 || radii.iter().any(|&radius| radius > 1e15) {
        return Ok(None);
    }
    let relative = 2.5e-7 * (cloud.width() as f64 / 4096.0).max(1.0);
    let variance = radii.iter().map(|r| r * r).sum::<f64>() / radii.len() as f64;
    for radius in &mut radii {
        let root_mean_square = (radius.powi(2) + variance).sqrt();
        *radius = relative * root_mean_square / scale;
    }
    Ok(Some(radii))
}

fn row_means_in<T: Real>(pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    let units = [scales.x, scales.y].map(|scale| T::rounded(scale.recip()));
    let mut totals = vec![0.0; pair.rows()];
    let add = |totals: &mut [f64], sums: &[f64]| {
        totals.iter_mut().zip(sums).for_each(|(t, sum)| *t += sum);
    };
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
    )?;
    totals.iter_mut().for_each(|t| *t /= pair.rows() as f64);
    Ok(totals)
}

/// The sums of | dx / sx − dy / sy | along a tile's rows and along its columns, in float64.
struct GapSums<'a, T> {
    x: &'a [Line<T>],
    y: &'a [Line<T>],
    columns: usize,
    /// The reciprocals of the scales.
    units: [T; 2],
}

impl<T: Real> WithSimd for GapSums<'_, T> {
    type Output = (Vec<f64>, [f64; STRIP]);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut rows = vec![0.0; self.x.len()];
        let mut columns = [0.0; STRIP];
        let mut gaps = [T::zero(); STRIP];
        for (row, (x, y)) in rows.iter_mut().zip(self.x.iter().zip(self.y)) {
            for (gap, (x, y)) in gaps.iter_mut().zip(x.0.iter().zip(&y.0)) {
                *gap = (x.sqrt() * self.units[0] - y.sqrt() * self.units[1]).abs();
            }
            if self.columns < STRIP {
                gaps[self.columns..].fill(T::zero());
            }
            let mut wide = [0.0; STRIP];
            for (wide, gap) in wide.iter_mut().zip(gaps) {
                *wide = gap.into();
            }
            let mut sum = simd.splat_f64s(0.0);
            let columns = S::as_mut_simd_f64s(&mut columns).0;
            for (column, &gap) in columns.iter_mut().zip(S::as_simd_f64s(&wide).0) {
                *column = simd.add_f64s(*column, gap);
                sum = simd.add_f64s(sum, gap);
            }
            *row = simd.reduce_sum_f64s(sum);
        }
        (rows, columns)
    }
}
