//! Linear centred kernel alignment (Kornblith et al., 2019), in float64.

use ndarray::Array2;

use crate::centered::Centered;
use crate::product::{Transposed, for_each_block, product_block};
use crate::sweep::add;
use crate::{Pair, Result, Side, Stop, Undefined};

/// ‖XᵀY‖² / (‖XᵀX‖·‖YᵀY‖). `debiased` puts the unbiased estimator of HSIC for each of the three.
pub(crate) fn cka(pair: Pair, debiased: bool, stop: Stop) -> Result<f64> {
    pair.require_rows(if debiased { 4 } else { 2 })?;
    let x = Centered::new(pair.x, Side::X, stop)?;
    let y = Centered::new(pair.y, Side::Y, stop)?;
    let [mut xy, mut xx, mut yy] = if pair.rows() < pair.x.width().max(pair.y.width()) {
        by_rows(&x, &y, stop)?
    } else {
        [by_columns(&x, &y, stop)?, by_columns(&x, &x, stop)?, by_columns(&y, &y, stop)?]
    };
    if debiased {
        xy -= bias(&x, &y);
        for (own, space, side) in [(&mut xx, &x, Side::X), (&mut yy, &y, Side::Y)] {
            let noise = 1e-12 * *own;
            *own -= bias(space, space);
            if *own <= noise {
                return Err(Undefined::NoDebiasedVariance(side).into());
            }
        }
    }
    Ok((xy / (xx.sqrt() * yy.sqrt())).clamp(-1.0, 1.0))
}

/// What the diagonals of the two Gram matrices add to ‖XᵀY‖² (Song et al., 2012).
fn bias(x: &Centered, y: &Centered) -> f64 {
    let (k, l) = (&x.squared_norms, &y.squared_norms);
    let n = k.len() as f64;
    n / (n - 2.0) * k.dot(l) - k.sum() * l.sum() / ((n - 1.0) * (n - 2.0))
}

/// ‖AᵀB‖², from the products of columns.
fn by_columns(a: &Centered, b: &Centered, stop: Stop) -> Result<f64> {
    let mut total = 0.0;
    for_each_block(
        [a.cloud.width(), b.cloud.width()],
        |block| Ok(product_block(a, b, block, stop)?.pow2().sum()),
        |_, sum| total += sum,
    )?;
    Ok(total)
}

/// ‖XᵀY‖², ‖XᵀX‖² and ‖YᵀY‖² from the products of rows, which is less work for few, wide rows.
fn by_rows(x: &Centered, y: &Centered, stop: Stop) -> Result<[f64; 3]> {
    let mut totals = [0.0; 3];
    for_each_block(
        [x.cloud.len(); 2],
        |block| {
            let gram = |space| -> Result<Array2<f64>> {
                product_block(&Transposed(space), &Transposed(space), block, stop)
            };
            let (k, l) = (gram(x)?, gram(y)?);
            Ok([[&k, &l], [&k, &k], [&l, &l]].map(|[a, b]| (a * b).sum()))
        },
        |_, sums| add(&mut totals, &sums),
    )?;
    Ok(totals)
}
