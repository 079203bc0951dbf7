//! The input of every measure.

use std::fmt;
use std::ops::Range;
use std::slice::ChunksExact;

use crate::error::poll;
use crate::{Error, Result, Stop, Undefined};

/// One or more points with finite coordinates, row by row.
#[derive(Clone, Copy)]
pub struct Cloud<'a> {
    values: &'a [f32],
    width: usize,
}

impl<'a> Cloud<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Self {
        assert!(!values.is_empty() && values.len().is_multiple_of(width));
        Self { values, width }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.values.len() / self.width
    }

    #[inline(always)]
    pub fn width(self) -> usize {
        self.width
    }

    pub fn values(self) -> &'a [f32] {
        self.values
    }

    #[inline(always)]
    pub(crate) fn row(self, row: usize) -> &'a [f32] {
        &self.values[row * self.width..][..self.width]
    }

    #[inline(always)]
    pub(crate) fn rows(self) -> ChunksExact<'a, f32> {
        self.values.chunks_exact(self.width)
    }

    pub(crate) fn slice(self, rows: &Range<usize>) -> Self {
        let values = &self.values[rows.start * self.width..rows.end * self.width];
        Self::new(values, self.width)
    }

    /// A copy of some rows, in the order given.
    pub(crate) fn select(self, rows: &[usize], stop: Stop) -> Result<Vec<f32>> {
        let mut values = memory::with_capacity(rows.len() * self.width);
        for &row in rows {
            poll(stop)?;
            values.extend_from_slice(self.row(row));
        }
        Ok(values)
    }

    #[inline]
    pub(crate) fn distance(self, i: usize, j: usize) -> f64 {
        squared_distance(self.row(i), self.row(j)).sqrt()
    }
}

/// In float64, where no square of a float32 overflows or underflows.
#[inline]
pub(crate) fn squared_distance<T: Copy + Into<f64>>(a: &[f32], b: &[T]) -> f64 {
    let square = |(&a, &b): (&f32, &T)| (f64::from(a) - b.into()).powi(2);
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    // Separate sums, which the compiler may keep in vector lanes.
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for (sum, values) in sums.iter_mut().zip(a.iter().zip(b)) {
            *sum += square(values);
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(square);
    sums.into_iter().chain(rest).sum()
}

/// The same items in two spaces, whose widths may differ.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub(crate) x: Cloud<'a>,
    pub(crate) y: Cloud<'a>,
}

impl<'a> Pair<'a> {
    pub fn new(x: Cloud<'a>, y: Cloud<'a>) -> Result<Self> {
        if x.len() != y.len() {
            let (x, y) = (x.len(), y.len());
            return Err(Error::RowMismatch { x, y });
        }
        Ok(Self { x, y })
    }

    pub fn clouds(self) -> [Cloud<'a>; 2] {
        [self.x, self.y]
    }

    /// The number of items.
    pub fn rows(self) -> usize {
        self.x.len()
    }

    pub fn size(self) -> Size {
        Size { rows: self.rows(), widths: [self.x.width, self.y.width] }
    }

    /// The squared differences in all the distances of both spaces.
    pub fn work(self) -> usize {
        (self.x.width + self.y.width).saturating_mul(self.rows().pow(2))
    }

    /// A copy of some items, in the order given.
    pub(crate) fn select(self, rows: &[usize], stop: Stop) -> Result<Selection> {
        let values = [self.x.select(rows, stop)?, self.y.select(rows, stop)?];
        Ok(Selection { values, widths: self.size().widths })
    }

    pub(crate) fn require_rows(self, least: usize) -> Result<()> {
        if self.rows() < least {
            return Err(Undefined::TooFewRows(least).into());
        }
        Ok(())
    }
}

/// Some of the items of a [`Pair`].
pub(crate) struct Selection {
    values: [Vec<f32>; 2],
    widths: [usize; 2],
}

impl Selection {
    pub fn pair(&self) -> Pair<'_> {
        let [x, y] = [0, 1].map(|side| Cloud::new(&self.values[side], self.widths[side]));
        Pair { x, y }
    }
}

/// The shape of a [`Pair`], from which its needs are known before it is read.
#[derive(Clone, Copy)]
pub struct Size {
    pub rows: usize,
    pub widths: [usize; 2],
}

impl Size {
    /// The memory that the values take.
    pub fn bytes(self) -> usize {
        self.rows * (self.widths[0] + self.widths[1]) * size_of::<f32>()
    }

    /// The memory for so many bytes for each pair of rows. It is capped far above any limit, so
    /// that sums do not overflow.
    pub(crate) fn for_each_pair(self, bytes: usize) -> usize {
        (self.rows.saturating_pow(2) / 2).saturating_mul(bytes).min(usize::MAX / 16)
    }
}

/// Which space of a [`Pair`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    X,
    Y,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::X => "first",
            Self::Y => "second",
        })
    }
}
