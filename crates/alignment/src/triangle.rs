//! A number for every pair of rows, for the few jobs that must keep them all.

use std::ops::Range;

use crate::distances::{Distances, STRIP};
use crate::error::poll;
use crate::sort::sort;
use crate::svd::dot;
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Result, Side, Stop, Undefined};

/// Rows in one task.
const ROWS: usize = 48;

/// The part of a symmetric matrix below its diagonal, row by row.
pub(crate) struct Triangle {
    pub rows: usize,
    values: Vec<f64>,
}

/// Where a row is in a triangle's values.
#[inline(always)]
pub(crate) fn span(row: usize) -> Range<usize> {
    let start = (row * row - row) / 2;
    start..start + row
}

impl Triangle {
    pub fn of_distances(cloud: Cloud, stop: Stop) -> Result<Self> {
        let work = |distances: &mut Distances, rows: Range<usize>| {
            let mut part = Vec::from_iter(rows.clone().map(memory::with_capacity));
            for columns in pieces(0..rows.end, STRIP) {
                let lines = distances.squared(cloud.slice(&rows), cloud.slice(&columns), stop)?;
                for ((row, line), values) in rows.clone().zip(lines).zip(&mut part) {
                    let below = row.saturating_sub(columns.start);
                    values.extend(line.0.iter().take(below).map(|square| square.sqrt()));
                }
            }
            Ok(part)
        };
        let mut values = memory::with_capacity(span(cloud.len()).start);
        let merge = |part: Vec<Vec<f64>>| part.into_iter().for_each(|row| values.extend(row));
        in_order(pieces(0..cloud.len(), ROWS), 8, Distances::new, work, merge)?;
        Ok(Self { rows: cloud.len(), values })
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[span(row)]
    }

    /// The sum of `term` over the rows, by number.
    pub fn sum(&self, stop: Stop, term: impl Fn(usize, &[f64]) -> f64) -> Result<f64> {
        (0..self.rows).map(|row| poll(stop).map(|()| term(row, self.row(row)))).sum()
    }

    /// Replaces each value by `new(row, column, value)`.
    pub fn update(
        &mut self,
        stop: Stop,
        mut new: impl FnMut(usize, usize, f64) -> f64,
    ) -> Result<()> {
        for row in 0..self.rows {
            poll(stop)?;
            for (column, value) in self.values[span(row)].iter_mut().enumerate() {
                *value = new(row, column, *value);
            }
        }
        Ok(())
    }

    /// Replaces values that are not negative by their ranks. Equal ones share the mean of theirs.
    pub fn rank(&mut self, stop: Stop) -> Result<()> {
        let mut sorted = memory::with_capacity(self.values.len());
        for row in 0..self.rows {
            poll(stop)?;
            sorted.extend(self.row(row).iter().map(|value| value.to_bits()).zip(span(row)));
        }
        sort(&mut sorted, stop)?;
        let mut done = 0;
        for equal in sorted.chunk_by(|a, b| a.0 == b.0) {
            let rank = done as f64 + (equal.len() + 1) as f64 / 2.0;
            for &(_, at) in equal {
                if done % 4096 == 0 {
                    poll(stop)?;
                }
                self.values[at] = rank;
                done += 1;
            }
        }
        Ok(())
    }

    /// Gives the values a mean of 0 and a sum of squares of 1, so that a dot product is Pearson's r.
    pub fn standardize(&mut self, side: Side, stop: Stop) -> Result<()> {
        let mean = self.sum(stop, |_, row| row.iter().sum())? / self.values.len() as f64;
        self.update(stop, |_, _, value| value - mean)?;
        let length = self.sum(stop, |_, row| dot(row, row))?.sqrt();
        if length == 0.0 {
            return Err(Undefined::EqualDistances(side).into());
        }
        self.update(stop, |_, _, value| value / length)
    }
}
