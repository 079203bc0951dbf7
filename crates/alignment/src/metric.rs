//! How far apart two rows are, for the measures that look only at the order of distances.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::error::poll;
use crate::{Cloud, Error, Result, Side, Size, Stop, Undefined};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Metric {
    Euclidean,
    /// 1 less the cosine of the angle between two rows.
    Cosine,
    /// 1 less Pearson's correlation between their values.
    Correlation,
}

impl Metric {
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "euclidean" => Ok(Self::Euclidean),
            "cosine" => Ok(Self::Cosine),
            "correlation" => Ok(Self::Correlation),
            _ => Err(Error::InvalidOption {
                name: "metric",
                wanted: "euclidean, cosine or correlation",
                found: format!("\"{name}\""),
            }),
        }
    }

    /// The memory for [`Metric::points`] of one space at a time.
    pub(crate) fn bytes(self, size: Size) -> usize {
        match self {
            Self::Euclidean => 0,
            _ => size.rows * size.widths[0].max(size.widths[1]) * size_of::<f32>(),
        }
    }

    /// Rows of the same width, whose Euclidean distances are in the order of this metric's.
    pub(crate) fn points<'a>(
        self,
        cloud: Cloud<'a>,
        side: Side,
        stop: Stop,
    ) -> Result<Cow<'a, [f32]>> {
        let (center, fault) = match self {
            Self::Euclidean => return Ok(cloud.values().into()),
            Self::Cosine => (false, "zero, and has no cosine"),
            Self::Correlation => (true, "constant, and has no correlation"),
        };
        let mut points = memory::with_capacity(cloud.values().len());
        for (number, row) in cloud.rows().enumerate() {
            poll(stop)?;
            let values = row.iter().map(|&value| f64::from(value));
            let mean = if center { values.clone().sum::<f64>() / row.len() as f64 } else { 0.0 };
            let length = values.clone().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
            if length == 0.0 {
                return Err(Undefined::NoDirection { side, row: number + 1, fault }.into());
            }
            points.extend(values.map(|value| ((value - mean) / length) as f32));
        }
        Ok(points.into())
    }
}
