//! The unit in which NSA measures a space: a quantile of its row norms.

use memory::MakeRoom;
use serde::{Deserialize, Serialize};

use crate::cloud::squared_distance;
use crate::error::poll;
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Error, Pair, Result, Side, Stop, Undefined};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub quantile: Quantile,
    /// Whether norms are taken from the mean row, and not from the origin.
    pub center: bool,
}

impl Options {
    pub fn new(quantile: f64, center: bool) -> Result<Self> {
        if !(0.0..=1.0).contains(&quantile) {
            return Err(Error::InvalidQuantile(quantile));
        }
        let quantile = Quantile(quantile);
        Ok(Self { quantile, center })
    }
}

/// A fraction from 0 to 1, interpolated as SQL's `percentile_cont` does.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantile(pub(crate) f64);

impl Quantile {
    pub fn fraction(self) -> f64 {
        self.0
    }

    /// The two ranks among `count` values, numbered from 0 upward, and the weight of each.
    pub fn ranks(self, count: usize) -> [(usize, f64); 2] {
        let position = self.0 * (count - 1) as f64;
        [
            (position.floor() as usize, 1.0 - position.fract()),
            (position.ceil() as usize, position.fract()),
        ]
    }

    /// The values at those ranks, with their weights.
    pub(crate) fn statistics(self, values: &[f64]) -> [(f64, f64); 2] {
        let mut values = memory::copied(values);
        self.ranks(values.len()).map(|(rank, weight)| {
            let (_, value, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
            (*value, weight)
        })
    }

    pub(crate) fn of(self, values: &[f64]) -> f64 {
        let statistics = self.statistics(values);
        statistics.iter().map(|(value, weight)| value * weight).sum()
    }
}

/// The scale of each space. Neither is 0.
#[derive(Clone, Copy, Debug)]
pub struct Scales {
    pub(crate) x: f64,
    pub(crate) y: f64,
}

impl Scales {
    pub fn new(x: f64, y: f64) -> Result<Self> {
        match (x, y) {
            (0.0, _) => Err(Undefined::ZeroScale(Side::X).into()),
            (_, 0.0) => Err(Undefined::ZeroScale(Side::Y).into()),
            _ => Ok(Self { x, y }),
        }
    }

    pub fn of(pair: Pair, options: Options, stop: Stop) -> Result<Self> {
        let scale = |cloud: Cloud| -> Result<f64> {
            // For a group of a few rows, allocating would take longer than the rest.
            static ZEROS: [f32; 1024] = [0.0; 1024];
            if options.quantile.0 == 1.0 && !options.center && cloud.values().len() <= ZEROS.len() {
                let squares = cloud.rows().map(|row| squared_distance(row, &ZEROS[..row.len()]));
                return Ok(squares.fold(0.0, f64::max).sqrt());
            }
            let origin = origin(cloud, options.center, stop)?;
            Ok(options.quantile.of(&norms(cloud, &origin, stop)?))
        };
        Self::new(scale(pair.x)?, scale(pair.y)?)
    }
}

/// The mean of rows that arrive one at a time. That of equal rows is exact.
#[derive(Default)]
pub struct Mean {
    sums: Vec<f64>,
    rows: usize,
}

impl Mean {
    pub fn add(&mut self, row: &[f32]) {
        if self.rows == 0 {
            self.sums.make_room(row.len()).resize(row.len(), 0.0);
        }
        for (sum, &value) in self.sums.iter_mut().zip(row) {
            *sum += f64::from(value);
        }
        self.rows += 1;
    }

    pub fn finish(mut self) -> Vec<f64> {
        self.sums.iter_mut().for_each(|sum| *sum /= self.rows as f64);
        self.sums
    }
}

/// The distance to `row` from `origin`, which has the same width.
pub fn norm(row: &[f32], origin: &[f64]) -> f64 {
    squared_distance(row, origin).sqrt()
}

/// The mean row, or zeros.
pub(crate) fn origin(cloud: Cloud, center: bool, stop: Stop) -> Result<Vec<f64>> {
    if !center {
        return Ok(memory::filled(0.0, cloud.width()));
    }
    let mut mean = Mean::default();
    for row in cloud.rows() {
        poll(stop)?;
        mean.add(row);
    }
    Ok(mean.finish())
}

pub(crate) fn norms(cloud: Cloud, origin: &[f64], stop: Stop) -> Result<Vec<f64>> {
    const VALUES: usize = 1 << 16;
    let of = |rows: Cloud| -> Result<Vec<f64>> {
        poll(stop)?;
        Ok(memory::collect(rows.rows().map(|row| norm(row, origin))))
    };
    if cloud.values().len() <= VALUES {
        return of(cloud);
    }
    let mut norms = memory::with_capacity(cloud.len());
    let tasks = pieces(0..cloud.len(), VALUES.div_ceil(cloud.width()));
    in_order(tasks, 16, || (), |(), rows| of(cloud.slice(&rows)), |part| norms.extend(part))?;
    Ok(norms)
}
