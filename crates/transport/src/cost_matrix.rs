//! The cost of matching each node of one matrix to each node of another.
//!
//! Vector lanes hold different columns, never different coordinates, so each cell is summed in
//! coordinate order whatever the vector width, and has the same bits on every CPU.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::Simd;

use crate::pace::Pace;
use crate::{Costs, Error};

/// Coordinates summed in float32 before the sum moves to float64: a relative error under 4e-6.
const CHUNK: usize = 64;
/// Rows summed at once, to keep the CPU's adders busy.
const ROWS: usize = 4;

/// Two row-major matrices of one width. `costs` edits `smaller` into `larger`.
#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub smaller: &'a [f32],
    pub larger: &'a [f32],
    pub width: usize,
    pub costs: Costs,
}

/// A row for each node of the smaller matrix and a column for each node of the larger. If their
/// sizes differ, one more row stands for all the padding.
#[derive(Default)]
pub(crate) struct CostMatrix {
    cells: Vec<f64>,
    /// The rows that are real nodes; also the index of the padding row.
    pub nodes: usize,
    pub columns: usize,
    /// `columns` rounded up to whole vectors. The extra cells are finite and meaningless.
    pub stride: usize,
}

impl CostMatrix {
    #[inline(always)]
    pub fn rows(&self) -> usize {
        self.nodes + usize::from(self.nodes < self.columns)
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        &self.cells[row * self.stride..][..self.stride]
    }

    pub fn allocated_bytes(&self) -> usize {
        self.cells.capacity() * size_of::<f64>()
    }

    #[inline(always)]
    pub fn fill<S: Simd>(&mut self, simd: S, pair: Pair, pace: &mut Pace) -> Result<(), Error> {
        self.reshape::<S>((pair.smaller.len() / pair.width, pair.larger.len() / pair.width), pace)?;

        let Costs { insert, delete, .. } = pair.costs;
        let mut finite = true;
        if pair.costs.is_symmetric() {
            finite &= self.add::<S, Magnitude>(simd, pair, insert, pace)?;
        } else {
            if delete > 0.0 {
                finite &= self.add::<S, Excess>(simd, pair, delete, pace)?;
            }
            if insert > 0.0 {
                finite &= self.add::<S, Shortfall>(simd, pair, insert, pace)?;
            }
        }
        if finite { Ok(()) } else { self.fill_in_float64(pair, pace) }
    }

    fn reshape<S: Simd>(&mut self, shape: (usize, usize), pace: &mut Pace) -> Result<(), Error> {
        (self.nodes, self.columns) = shape;
        self.stride = self.columns.next_multiple_of(S::F32_LANES);
        self.reset(pace)
    }

    fn reset(&mut self, pace: &mut Pace) -> Result<(), Error> {
        let cells = self.rows() * self.stride;
        self.cells.clear();
        if self.cells.capacity() < cells {
            self.cells = memory::with_capacity(cells);
        }
        // The first touch of half a gigabyte takes long enough to need cancelling.
        while self.cells.len() < cells {
            let more = (cells - self.cells.len()).min(1 << 16);
            self.cells.resize(self.cells.len() + more, 0.0);
            pace.advance(more)?;
        }
        Ok(())
    }

    /// Adds `price` times the sum of `T` to each cell. Returns false if float32 overflowed.
    #[inline(always)]
    fn add<S: Simd, T: Term>(
        &mut self,
        simd: S,
        pair: Pair,
        price: f64,
        pace: &mut Pace,
    ) -> Result<bool, Error> {
        let (lanes, rows, width) = (S::F32_LANES, self.rows(), pair.width);
        let zero = simd.splat_f32s(0.0);
        let mut largest = zero;
        let mut tile = [zero; CHUNK];

        for start in (0..width).step_by(CHUNK) {
            let tile = &mut tile[..CHUNK.min(width - start)];
            let length = tile.len();
            for first_column in (0..self.columns).step_by(lanes) {
                pace.advance(rows * length)?;
                // Spare lanes repeat the last column, so that they overflow only if it does.
                for lane in 0..lanes {
                    let column = (first_column + lane).min(self.columns - 1);
                    let values = &pair.larger[column * width + start..][..length];
                    for (vector, &value) in tile.iter_mut().zip(values) {
                        cast_slice_mut(std::slice::from_mut(vector))[lane] = value;
                    }
                }

                for first_row in (0..rows).step_by(ROWS) {
                    let mut values = [&[0.0; CHUNK][..length]; ROWS];
                    for (offset, values) in values.iter_mut().enumerate() {
                        let row = (first_row + offset).min(rows - 1);
                        if row < self.nodes {
                            *values = &pair.smaller[row * width + start..][..length];
                        }
                    }
                    let mut sums = [zero; ROWS];
                    for (at, &columns) in tile.iter().enumerate() {
                        for (sum, values) in sums.iter_mut().zip(values) {
                            let term = T::of(simd, simd.splat_f32s(values[at]), columns);
                            *sum = simd.add_f32s(*sum, term);
                        }
                    }
                    for (row, sum) in (first_row..rows).zip(sums) {
                        largest = simd.max_f32s(largest, sum);
                        let cells = &mut self.cells[row * self.stride + first_column..][..lanes];
                        for (cell, &sum) in cells.iter_mut().zip(cast_slice::<_, f32>(&[sum])) {
                            *cell += price * f64::from(sum);
                        }
                    }
                }
            }
        }
        Ok(simd.reduce_max_f32s(largest).is_finite())
    }

    /// The slow way, for values near the top of float32's range.
    #[cold]
    fn fill_in_float64(&mut self, pair: Pair, pace: &mut Pace) -> Result<(), Error> {
        self.reset(pace)?;
        for (row, cells) in self.cells.chunks_mut(self.stride).enumerate() {
            let row = &pair.smaller[row * pair.width..];
            for (cell, column) in cells.iter_mut().zip(pair.larger.chunks(pair.width)) {
                pace.advance(pair.width)?;
                let values = row.iter().chain(std::iter::repeat(&0.0)).zip(column);
                *cell = values.map(|(&a, &b)| pair.costs.of(f64::from(a) - f64::from(b))).sum();
            }
        }
        Ok(())
    }
}

/// What one coordinate adds to a cell.
trait Term {
    fn of<S: Simd>(simd: S, row: S::f32s, column: S::f32s) -> S::f32s;
}

struct Magnitude;
struct Excess;
struct Shortfall;

impl Term for Magnitude {
    #[inline(always)]
    fn of<S: Simd>(simd: S, row: S::f32s, column: S::f32s) -> S::f32s {
        simd.abs_f32s(simd.sub_f32s(row, column))
    }
}

impl Term for Excess {
    #[inline(always)]
    fn of<S: Simd>(simd: S, row: S::f32s, column: S::f32s) -> S::f32s {
        simd.max_f32s(simd.sub_f32s(row, column), simd.splat_f32s(0.0))
    }
}

impl Term for Shortfall {
    #[inline(always)]
    fn of<S: Simd>(simd: S, row: S::f32s, column: S::f32s) -> S::f32s {
        Excess::of(simd, column, row)
    }
}
