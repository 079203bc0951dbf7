//! Distance correlation (Székely, Rizzo and Bakirov, 2007), without storing the distances.

use crate::distances::{Line, STRIP};
use crate::svd::dot;
use crate::sweep::{Tile, add, upper_triangle};
use crate::{Pair, Result, Scales, Stop};

/// The square root of the correlation between the two doubly centred matrices of distances.
pub(crate) fn distance_correlation(pair: Pair, stop: Stop) -> Result<f64> {
    pair.require_rows(2)?;
    let mut products = [0.0; 3];
    let mut totals = [(); 2].map(|()| memory::filled(0.0, pair.rows()));
    upper_triangle(pair, stop, Sums::of, |tile, sums| {
        let copies = if tile.is_mirrored() { 2.0 } else { 1.0 };
        add(&mut products, &sums.products.map(|product| copies * product));
        for (side, totals) in totals.iter_mut().enumerate() {
            add(&mut totals[tile.rows.clone()], &sums.rows[side]);
            if tile.is_mirrored() {
                add(&mut totals[tile.columns.clone()], &sums.columns[side]);
            }
        }
    })?;

    let n = pair.rows() as f64;
    let covariance = |product: f64, a: &[f64], b: &[f64]| {
        product - 2.0 * dot(a, b) / n + a.iter().sum::<f64>() * b.iter().sum::<f64>() / (n * n)
    };
    let ([xy, xx, yy], [x, y]) = (products, &totals);
    let scales = Scales::new(covariance(xx, x, x).sqrt(), covariance(yy, y, y).sqrt())?;
    Ok((covariance(xy, x, y) / scales.x / scales.y).clamp(0.0, 1.0).sqrt())
}

/// The sums of a tile's distances in each space, and of their products xy, xx and yy.
struct Sums {
    rows: [Vec<f64>; 2],
    columns: [[f64; STRIP]; 2],
    products: [f64; 3],
}

impl Sums {
    fn of(tile: &Tile, x: &[Line], y: &[Line]) -> Self {
        let rows = [(); 2].map(|()| memory::with_capacity(x.len()));
        let mut sums = Self { rows, columns: [[0.0; STRIP]; 2], products: [0.0; 3] };
        for (x, y) in x.iter().zip(y) {
            let lines = [x, y].map(|line| line.0.map(f64::sqrt));
            let [x, y] = lines.each_ref().map(|line| &line[..tile.columns.len()]);
            for (side, line) in [x, y].into_iter().enumerate() {
                sums.rows[side].push(line.iter().sum());
                add(&mut sums.columns[side], line);
            }
            add(&mut sums.products, &[dot(x, y), dot(x, x), dot(y, y)]);
        }
        sums
    }
}
