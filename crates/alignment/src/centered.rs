//! A cloud less its mean row, and its principal components.

use ndarray::{Array1, Array2, s};

use crate::error::poll;
use crate::product::{Block, Matrix, Transposed, product};
use crate::scale::{norms, origin};
use crate::svd::Svd;
use crate::{Cloud, Result, Side, Size, Stop, Undefined};

/// A component with a smaller share of the first one's variance is rounding.
const NOISE: f64 = 1e-13;

pub(crate) struct Centered<'a> {
    pub cloud: Cloud<'a>,
    pub mean: Vec<f64>,
    pub squared_norms: Array1<f64>,
}

/// Principal components, the largest first.
pub(crate) struct Components {
    /// A column of length 1 for each, with an entry for each row of the cloud.
    pub scores: Array2<f64>,
    /// The singular value of each.
    pub lengths: Vec<f64>,
}

impl<'a> Centered<'a> {
    pub fn new(cloud: Cloud<'a>, side: Side, stop: Stop) -> Result<Self> {
        let mean = origin(cloud, true, stop)?;
        let squared_norms = Array1::from(norms(cloud, &mean, stop)?).mapv_into(|n| n * n);
        if squared_norms.sum() == 0.0 {
            return Err(Undefined::ZeroScale(side).into());
        }
        Ok(Self { cloud, mean, squared_norms })
    }

    /// The Frobenius norm.
    pub fn norm(&self) -> f64 {
        self.squared_norms.sum().sqrt()
    }

    pub fn is_wide(&self) -> bool {
        self.cloud.width() > self.cloud.len()
    }

    /// The fewest components that hold a `share` of the variance, by the smaller Gram matrix.
    pub fn components(&self, share: f64, stop: Stop) -> Result<Components> {
        let columns = Transposed(self);
        let tall: &dyn Matrix = if self.is_wide() { &columns } else { self };
        let Svd { values, left: mut vectors, .. } = Svd::new(tall, tall, stop)?;

        let mut missing = share * values.iter().sum::<f64>();
        let is_needed = |&&variance: &&f64| {
            let is_short = missing > 0.0;
            missing -= variance;
            is_short && variance > NOISE * values[0]
        };
        let lengths = memory::collect(values.iter().take_while(is_needed).map(|v| v.sqrt()));
        vectors.slice_collapse(s![..lengths.len(), ..]);
        if self.is_wide() {
            return Ok(Components { scores: vectors.reversed_axes(), lengths });
        }
        for (mut vector, &length) in vectors.rows_mut().into_iter().zip(&lengths) {
            poll(stop)?;
            vector /= length;
        }
        Ok(Components { scores: product(&columns, &Transposed(&vectors), stop)?, lengths })
    }
}

/// The memory to find and compare the components of two spaces.
pub(crate) fn components_bytes(size: Size) -> usize {
    let ranks = size.widths.map(|width| width.min(size.rows));
    (size.rows * (ranks[0] + ranks[1]) + 3 * ranks[0].max(ranks[1]).pow(2)) * size_of::<f64>()
}

impl Matrix for Centered<'_> {
    fn size(&self) -> [usize; 2] {
        [self.cloud.len(), self.cloud.width()]
    }

    fn block(&self, [rows, columns]: Block) -> Array2<f64> {
        let size = (rows.len(), columns.len());
        let mut values = Vec::with_capacity(size.0 * size.1);
        for row in rows {
            let row = self.cloud.row(row)[columns.clone()].iter().zip(&self.mean[columns.clone()]);
            values.extend(row.map(|(&value, mean)| f64::from(value) - mean));
        }
        Array2::from_shape_vec(size, values).expect("the values fill the block")
    }
}
