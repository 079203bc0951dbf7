//! Orthogonal Procrustes: the rotation that brings one space nearest another (Schönemann, 1966).

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView1, ArrayView2};

use crate::centered::{Centered, Components, components_bytes};
use crate::error::poll;
use crate::product::{Matrix, product};
use crate::svd::{Svd, nuclear_norm};
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Error, Pair, Result, Side, Size, Stop};

/// The least ‖XR − Y‖ over orthogonal R, once both spaces are centred and have norm 1.
pub(crate) fn procrustes(pair: Pair, stop: Stop) -> Result<f64> {
    let [x, y] = centered(pair, stop)?;
    let norms = x.norm() * y.norm();
    let fit = nuclear_norm(&*narrowed(x, stop)?, &*narrowed(y, stop)?, stop)? / norms;
    Ok((2.0 - 2.0 * fit).max(0.0).sqrt())
}

/// The working memory of [`procrustes`].
pub(crate) fn procrustes_bytes(size: Size) -> usize {
    match size.widths {
        [x, y] if x.max(y) <= size.rows => x * y * size_of::<f64>(),
        _ => components_bytes(size),
    }
}

fn centered<'a>(pair: Pair<'a>, stop: Stop) -> Result<[Centered<'a>; 2]> {
    pair.require_rows(2)?;
    Ok([Centered::new(pair.x, Side::X, stop)?, Centered::new(pair.y, Side::Y, stop)?])
}

/// The same points, turned so that they need no more coordinates than there are points.
fn narrowed<'a>(space: Centered<'a>, stop: Stop) -> Result<Box<dyn Matrix + 'a>> {
    if !space.is_wide() {
        return Ok(Box::new(space));
    }
    let Components { mut scores, lengths } = space.components(f64::INFINITY, stop)?;
    scores *= &ArrayView1::from(&lengths);
    Ok(Box::new(scores))
}

/// x ↦ scale · x · rotation + shift.
pub struct Map<Values> {
    /// A row for each column of x, and a column for each of y.
    pub rotation: Values,
    pub scale: f64,
    /// One row.
    pub shift: Values,
}

impl Map<Vec<f32>> {
    /// The working memory of [`Map::fit`], with its result.
    pub fn bytes(Size { widths: [x, y], .. }: Size) -> usize {
        3 * x * y * size_of::<f64>()
    }

    /// The map that brings X nearest Y, as if the narrower space were padded with zeros.
    pub fn fit(pair: Pair, stop: Stop) -> Result<Self> {
        let [x, y] = centered(pair, stop)?;
        let Svd { values, left, right } = Svd::new(&x, &y, stop)?;
        let rotation = product(&left, &right, stop)?;
        drop((left, right));
        let scale = values.iter().sum::<f64>() / x.squared_norms.sum();
        let moved = ArrayView1::from(&x.mean).dot(&rotation);
        let shift = memory::collect(y.mean.iter().zip(moved).map(|(y, x)| (y - scale * x) as f32));
        if !shift.iter().all(|value| value.is_finite()) {
            return Err(Error::MapOverflow);
        }
        Ok(Self { rotation: memory::collect(rotation.iter().map(|&v| v as f32)), scale, shift })
    }
}

impl Map<Cloud<'_>> {
    /// The image of each row of `x`, which must have a column for each row of the rotation.
    pub fn apply(&self, x: Cloud, stop: Stop) -> Result<Vec<f32>> {
        /// The most values that are held in float64 at once, of each operand.
        const VALUES: usize = 1 << 15;
        let width = self.rotation.width();
        let step = VALUES.div_ceil(width).min(128);
        let mut image = memory::with_capacity(x.len() * width);
        let work = |(): &mut (), rows| {
            let points = view(x.slice(&rows));
            let mut turned = Array2::zeros((rows.len(), width));
            for columns in pieces(0..x.width(), step) {
                poll(stop)?;
                let rotation = view(self.rotation.slice(&columns)).mapv(f64::from);
                let points = points.slice(ndarray::s![.., columns]).mapv(f64::from);
                general_mat_mul(self.scale, &points, &rotation, 1.0, &mut turned);
            }
            let shifted = turned.iter().zip(self.shift.values().iter().cycle());
            Ok(memory::collect(shifted.map(|(value, &shift)| (value + f64::from(shift)) as f32)))
        };
        in_order(pieces(0..x.len(), step), 32, || (), work, |part| image.extend(part))?;
        match image.iter().position(|value: &f32| !value.is_finite()) {
            Some(at) => Err(Error::MappedOverflow { row: at / width + 1 }),
            None => Ok(image),
        }
    }
}

fn view(cloud: Cloud<'_>) -> ArrayView2<'_, f32> {
    ArrayView2::from_shape([cloud.len(), cloud.width()], cloud.values()).expect("rows are whole")
}
