//! Linear centred kernel alignment (Kornblith et al., 2019), in float64.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2};

use crate::error::poll;
use crate::scale::{norms, origin};
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Pair, Result, Side, Stop, Undefined};

/// The side of the blocks in which products are formed.
const SIDE: usize = 256;

/// ‖XᵀY‖² / (‖XᵀX‖·‖YᵀY‖). `debiased` puts the unbiased estimator of HSIC for each of the three.
pub fn cka(pair: Pair, debiased: bool, stop: Stop) -> Result<f64> {
    pair.require_rows(if debiased { 4 } else { 2 })?;
    let x = Centered::new(pair.x, Side::X, stop)?;
    let y = Centered::new(pair.y, Side::Y, stop)?;
    let [mut xy, mut xx, mut yy] = if pair.rows() < pair.x.width().max(pair.y.width()) {
        by_rows(&x, &y, stop)?
    } else {
        [by_columns(&x, &y, stop)?, by_columns(&x, &x, stop)?, by_columns(&y, &y, stop)?]
    };
    if debiased {
        xy -= x.bias(&y);
        for (own, space, side) in [(&mut xx, &x, Side::X), (&mut yy, &y, Side::Y)] {
            let noise = 1e-12 * *own;
            *own -= space.bias(space);
            if *own <= noise {
                return Err(Undefined::NoDebiasedVariance(side).into());
            }
        }
    }
    Ok((xy / (xx.sqrt() * yy.sqrt())).clamp(-1.0, 1.0))
}

/// A cloud less its mean row.
struct Centered<'a> {
    cloud: Cloud<'a>,
    mean: Vec<f64>,
    squared_norms: Array1<f64>,
}

impl<'a> Centered<'a> {
    fn new(cloud: Cloud<'a>, side: Side, stop: Stop) -> Result<Self> {
        let mean = origin(cloud, true, stop)?;
        let squared_norms = Array1::from(norms(cloud, &mean, stop)?).mapv_into(|n| n * n);
        if squared_norms.sum() == 0.0 {
            return Err(Undefined::ZeroScale(side).into());
        }
        Ok(Self { cloud, mean, squared_norms })
    }

    fn block(&self, rows: &Range<usize>, columns: &Range<usize>) -> Array2<f64> {
        Array2::from_shape_fn((rows.len(), columns.len()), |(row, column)| {
            let column = columns.start + column;
            f64::from(self.cloud.row(rows.start + row)[column]) - self.mean[column]
        })
    }

    /// What the diagonals of the two Gram matrices add to ‖XᵀY‖² (Song et al., 2012).
    fn bias(&self, other: &Self) -> f64 {
        let (k, l) = (&self.squared_norms, &other.squared_norms);
        let n = k.len() as f64;
        n / (n - 2.0) * k.dot(l) - k.sum() * l.sum() / ((n - 1.0) * (n - 2.0))
    }
}

/// The blocks that tile a matrix of the given size.
fn blocks(rows: usize, columns: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    pieces(0..rows, SIDE).flat_map(move |a| pieces(0..columns, SIDE).map(move |b| (a.clone(), b)))
}

/// ‖AᵀB‖², from the products of columns.
fn by_columns(a: &Centered, b: &Centered, stop: Stop) -> Result<f64> {
    let work = |(): &mut (), (left, right): (Range<usize>, Range<usize>)| {
        let mut product = Array2::zeros((left.len(), right.len()));
        for rows in pieces(0..a.cloud.len(), SIDE) {
            poll(stop)?;
            let (a, b) = (a.block(&rows, &left), b.block(&rows, &right));
            general_mat_mul(1.0, &a.t(), &b, 1.0, &mut product);
        }
        Ok(product.pow2().sum())
    };
    let mut total = 0.0;
    let tasks = blocks(a.cloud.width(), b.cloud.width());
    in_order(tasks, 1024, || (), work, |sum: f64| total += sum)?;
    Ok(total)
}

/// ‖XᵀY‖², ‖XᵀX‖² and ‖YᵀY‖² from the products of rows, which is less work for few, wide rows.
fn by_rows(x: &Centered, y: &Centered, stop: Stop) -> Result<[f64; 3]> {
    let work = |(): &mut (), (left, right): (Range<usize>, Range<usize>)| {
        let gram = |space: &Centered| -> Result<Array2<f64>> {
            let mut product = Array2::zeros((left.len(), right.len()));
            for columns in pieces(0..space.cloud.width(), SIDE) {
                poll(stop)?;
                let (a, b) = (space.block(&left, &columns), space.block(&right, &columns));
                general_mat_mul(1.0, &a, &b.t(), 1.0, &mut product);
            }
            Ok(product)
        };
        let (k, l) = (gram(x)?, gram(y)?);
        Ok([&k * &l, &k * &k, &l * &l].map(|terms| terms.sum()))
    };
    let mut totals = [0.0; 3];
    let merge = |sums: [f64; 3]| totals.iter_mut().zip(sums).for_each(|(t, sum)| *t += sum);
    let tasks = blocks(x.cloud.len(), x.cloud.len());
    in_order(tasks, 1024, || (), work, merge)?;
    Ok(totals)
}
