//! The float32 kernel: the gaps between some rows and one group of columns.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use crate::error::poll;
use crate::prefetch::prefetch;
use crate::sweep::pieces;
use crate::{Cloud, Pair, Result, Stop};

/// The most points in a group.
pub(super) const COLUMNS: usize = 256;
/// Coordinates summed before the sum joins the total, which keeps rounding errors from piling up.
pub(super) const RUN: usize = 32;
/// Products are smaller than squares, so twice as many are summed at once.
const PRODUCT_RUNS: usize = 2;
/// Gaps summed in float32 before the sum joins a total in float64.
const GAP_RUN: usize = 16;
/// Rows taken at once. With two vectors each they fill the 16 registers of AVX2.
const ROWS: usize = 6;

/// If more than one in so many products cancel, it is quicker to sum differences for all of them.
const REPAIR_RATIO: usize = 64;
/// How many times differences are then summed before products are tried again.
const PAUSE: usize = 40;

/// One run of a point's coordinates, padded with zeros.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Run([f32; RUN]);

/// One number for each column.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f32; COLUMNS]);

/// The columns that the innermost loop works on.
type Panel<S> = [<S as Simd>::f32s; 2];

impl Line {
    #[inline(always)]
    fn panels<S: Simd>(&self) -> &[Panel<S>] {
        cast_slice(&self.0)
    }

    #[inline(always)]
    fn panels_mut<S: Simd>(&mut self) -> &mut [Panel<S>] {
        cast_slice_mut(&mut self.0)
    }
}

/// What one space needs in a tile.
#[derive(Default)]
pub(super) struct Buffers {
    /// The mean of the columns.
    center: Vec<Run>,
    /// The columns less the centre: panel by panel, and within one coordinate by coordinate.
    panels: Vec<Run>,
    /// The rows in hand less the centre, run by run.
    points: Vec<[Run; ROWS]>,
}

/// The sums of | dx / sx − dy / sy | along a tile's rows and along its columns.
pub(super) struct GapSums<'a> {
    pub pair: Pair<'a>,
    /// The reciprocals of the scales.
    pub units: [f32; 2],
    /// The rows' points in each space, and the numbers of the columns in `pair`.
    pub rows: [Cloud<'a>; 2],
    pub columns: &'a [usize],
    pub buffers: &'a mut [Buffers; 2],
    pub stop: Stop<'a>,
}

impl WithSimd for GapSums<'_> {
    type Output = Result<[Vec<f64>; 2]>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let [x, y] = self.buffers;
        let mut x = Space::new(simd, self.pair.x, self.columns, x);
        let mut y = Space::new(simd, self.pair.y, self.columns, y);
        // The columns that pad the last panel get units of 0, and so gaps of 0.
        let mut units = [Line::zeroed(); 2];
        for (line, unit) in units.iter_mut().zip(self.units) {
            line.0[..self.columns.len()].fill(unit);
        }
        let panels = self.columns.len().div_ceil(Space::<S>::PANEL);
        let [x_units, y_units] =
            [&units[0].panels::<S>()[..panels], &units[1].panels::<S>()[..panels]];
        let mut row_sums = memory::with_capacity(self.rows[0].len());
        let mut column_sums = vec![0.0; self.columns.len()];

        for rows in pieces(0..self.rows[0].len(), ROWS) {
            poll(self.stop)?;
            let (x, y) = (x.squares(self.rows[0], &rows), y.squares(self.rows[1], &rows));
            let mut down = Line::zeroed();
            for (x, y) in x.iter().zip(y) {
                let (x, y) = (&x.panels::<S>()[..panels], &y.panels::<S>()[..panels]);
                let down = &mut down.panels_mut::<S>()[..panels];
                let mut row_sum = 0.0;
                for run in pieces(0..panels, GAP_RUN) {
                    let mut across = [simd.splat_f32s(0.0); 2];
                    for at in run {
                        for half in 0..2 {
                            let x = simd.mul_f32s(simd.sqrt_f32s(x[at][half]), x_units[at][half]);
                            let y = simd.mul_f32s(simd.sqrt_f32s(y[at][half]), y_units[at][half]);
                            let gaps = simd.abs_f32s(simd.sub_f32s(x, y));
                            across[half] = simd.add_f32s(across[half], gaps);
                            down[at][half] = simd.add_f32s(down[at][half], gaps);
                        }
                    }
                    row_sum += f64::from(simd.reduce_sum_f32s(simd.add_f32s(across[0], across[1])));
                }
                row_sums.push(row_sum);
            }
            column_sums.iter_mut().zip(&down.0).for_each(|(sum, &gap)| *sum += f64::from(gap));
        }
        Ok([row_sums, column_sums])
    }
}

/// One space's side of a tile.
struct Space<'a, S> {
    simd: S,
    cloud: Cloud<'a>,
    columns: &'a [usize],
    buffers: &'a mut Buffers,
    /// The squared distances of the columns from the centre.
    norms: Line,
    squares: [Line; ROWS],
    /// How many more times differences are to be summed without trying products.
    pause: usize,
}

impl<'a, S: Simd> Space<'a, S> {
    const PANEL: usize = size_of::<Panel<S>>() / size_of::<f32>();

    #[inline(always)]
    fn new(simd: S, cloud: Cloud<'a>, columns: &'a [usize], buffers: &'a mut Buffers) -> Self {
        let runs = cloud.width().div_ceil(RUN);
        memory::refill(&mut buffers.center, runs, Run::zeroed());
        memory::refill(&mut buffers.points, runs, [Run::zeroed(); ROWS]);
        let padded = columns.len().next_multiple_of(Self::PANEL);
        memory::refill(&mut buffers.panels, runs * padded, Run::zeroed());

        let mut sums = vec![0.0; cloud.width()];
        for &column in columns {
            sums.iter_mut().zip(cloud.row(column)).for_each(|(sum, &v)| *sum += f64::from(v));
        }
        for (center, sum) in cast_slice_mut::<Run, f32>(&mut buffers.center).iter_mut().zip(sums) {
            *center = (sum / columns.len() as f64) as f32;
        }

        // Narrow spaces gain nothing from products.
        let pause = if cloud.width() < RUN { usize::MAX } else { 0 };
        let (norms, squares) = Zeroable::zeroed();
        let mut space = Self { simd, cloud, columns, buffers, norms, squares, pause };
        for (at, &column) in columns.iter().enumerate() {
            space.load(cloud.row(column), 0);
            space.norms.0[at] = space.norm(0);
            let Buffers { panels, points, .. } = &mut *space.buffers;
            let panel =
                cast_slice_mut::<Run, f32>(&mut panels[at / Self::PANEL * Self::PANEL * runs..]);
            for (run, point) in panel.chunks_exact_mut(RUN * Self::PANEL).zip(&*points) {
                for (line, value) in run.chunks_exact_mut(Self::PANEL).zip(point[0].0) {
                    line[at % Self::PANEL] = value;
                }
            }
        }
        space
    }

    /// Puts a row less the centre in one of the slots of `points`.
    #[inline(always)]
    fn load(&mut self, row: &[f32], slot: usize) {
        let Buffers { center, points, .. } = &mut *self.buffers;
        let (runs, rest) = row.as_chunks::<RUN>();
        for ((points, center), run) in points.iter_mut().zip(&*center).zip(runs) {
            points[slot].0 = difference(self.simd, run, &center.0);
        }
        for (at, value) in rest.iter().enumerate() {
            points[runs.len()][slot].0[at] = value - center[runs.len()].0[at];
        }
    }

    /// The squared norm of the point in a slot.
    #[inline(always)]
    fn norm(&self, slot: usize) -> f32 {
        let mut squares = SquareSum::new(self.simd);
        for points in &self.buffers.points {
            squares.add(&points[slot].0);
        }
        squares.total()
    }

    /// The squared distances from some rows of a block to each column.
    #[inline(always)]
    fn squares(&mut self, block: Cloud, rows: &Range<usize>) -> &[Line] {
        let (next, rows) = (&block.values()[rows.end * block.width()..], block.slice(rows));
        for (slot, row) in rows.rows().enumerate() {
            self.load(row, slot);
        }
        let mut norms = [0.0; ROWS];
        if self.pause == 0 {
            for (slot, norm) in norms.iter_mut().enumerate() {
                *norm = self.norm(slot);
            }
            let any_cancels = self.sum_terms::<true>(norms, next);
            if !any_cancels || self.repair(rows, norms) {
                return &self.squares[..rows.len()];
            }
            self.pause = PAUSE;
        }
        self.pause -= 1;
        self.sum_terms::<false>(norms, next);
        &self.squares[..rows.len()]
    }

    /// Fills `squares` by way of products, or else of differences. Returns whether any [`cancels`].
    /// Meanwhile it fetches the values that come `next`.
    #[inline(always)]
    fn sum_terms<const PRODUCTS: bool>(&mut self, norms: [f32; ROWS], next: &[f32]) -> bool {
        let (simd, width) = (self.simd, self.cloud.width());
        let Buffers { panels, points, .. } = &*self.buffers;
        let panels = cast_slice::<Run, Panel<S>>(panels).as_chunks::<RUN>().0;
        let step = if PRODUCTS { PRODUCT_RUNS } else { 1 };
        let mut next = next.chunks((ROWS * width).div_ceil(panels.len() / points.len()));
        let mut least = [simd.splat_f32s(0.0); 2];
        for (at, (panel, columns)) in
            panels.chunks_exact(points.len()).zip(self.norms.panels::<S>()).enumerate()
        {
            prefetch(next.next().unwrap_or_default());
            let mut totals = [[simd.splat_f32s(0.0); 2]; ROWS];
            for runs in pieces(0..points.len(), step) {
                let mut sums = [[simd.splat_f32s(0.0); 2]; ROWS];
                for run in runs {
                    add_run::<S, PRODUCTS>(
                        simd,
                        &mut sums,
                        &points[run],
                        &panel[run],
                        width - run * RUN,
                    );
                }
                for (total, &sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                    *total = simd.add_f32s(*total, sum);
                }
            }
            for ((line, mut totals), norm) in self.squares.iter_mut().zip(totals).zip(norms) {
                for half in (0..2).filter(|_| PRODUCTS) {
                    let norms = simd.add_f32s(simd.splat_f32s(norm), columns[half]);
                    let twice = simd.add_f32s(totals[half], totals[half]);
                    totals[half] = simd.sub_f32s(norms, twice);
                    least[half] = simd.min_f32s(least[half], simd.sub_f32s(totals[half], twice));
                }
                line.panels_mut::<S>()[at] = totals;
            }
        }
        simd.reduce_min_f32s(simd.min_f32s(least[0], least[1])) < 0.0
    }

    /// Sums differences for the squares that cancelled, or gives up if they are too many.
    #[inline(always)]
    fn repair(&mut self, rows: Cloud, norms: [f32; ROWS]) -> bool {
        let mut counts = [0; ROWS];
        for ((line, norm), count) in self.squares.iter().zip(norms).zip(&mut counts[..rows.len()]) {
            for (&square, column) in line.0[..self.columns.len()].iter().zip(&self.norms.0) {
                *count += u32::from(cancels(square, norm + column));
            }
        }
        if counts.iter().sum::<u32>() as usize * REPAIR_RATIO > rows.len() * self.columns.len() {
            return false;
        }
        for (slot, row) in rows.rows().enumerate().filter(|&(slot, _)| counts[slot] > 0) {
            let squares = self.squares[slot].0.iter_mut().zip(&self.norms.0);
            for ((square, norm), &column) in squares.zip(self.columns) {
                if cancels(*square, norms[slot] + norm) {
                    *square = squared_distance(self.simd, row, self.cloud.row(column));
                }
            }
        }
        true
    }
}

/// Whether subtracting twice the product took more than half of the squared `norms`.
#[inline(always)]
fn cancels(square: f32, norms: f32) -> bool {
    square + square < norms
}

/// Adds the terms of a run, of which no more than `length` are not padding.
#[inline(always)]
fn add_run<S: Simd, const PRODUCTS: bool>(
    simd: S,
    sums: &mut [Panel<S>; ROWS],
    points: &[Run; ROWS],
    columns: &[Panel<S>; RUN],
    length: usize,
) {
    // Differences leave no register to spare for unrolling.
    let unrolled = if PRODUCTS { 4 } else { 1 };
    for step in 0..length.min(RUN).div_ceil(unrolled) {
        for offset in 0..unrolled {
            let at = step % (RUN / unrolled) * unrolled + offset;
            for (sums, point) in sums.iter_mut().zip(points) {
                let value = simd.splat_f32s(point.0[at]);
                for (sum, column) in sums.iter_mut().zip(columns[at]) {
                    let [a, b] =
                        if PRODUCTS { [value, column] } else { [simd.sub_f32s(value, column); 2] };
                    *sum = simd.mul_add_e_f32s(a, b, *sum);
                }
            }
        }
    }
}

#[inline(always)]
fn squared_distance<S: Simd>(simd: S, a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<RUN>(), b.as_chunks::<RUN>());
    let mut squares = SquareSum::new(simd);
    for (a, b) in a.iter().zip(b) {
        squares.add(&difference(simd, a, b));
    }
    let rest: f32 = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b) * (a - b)).sum();
    squares.total() + rest
}

#[inline(always)]
fn difference<S: Simd>(simd: S, a: &[f32; RUN], b: &[f32; RUN]) -> [f32; RUN] {
    let mut difference = *a;
    for (a, &b) in S::as_mut_simd_f32s(&mut difference).0.iter_mut().zip(S::as_simd_f32s(b).0) {
        *a = simd.sub_f32s(*a, b);
    }
    difference
}

/// A sum of squares, kept as a separate sum for each place in a run.
struct SquareSum<S>(S, Run);

impl<S: Simd> SquareSum<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self(simd, Run::zeroed())
    }

    #[inline(always)]
    fn add(&mut self, run: &[f32; RUN]) {
        let sums = S::as_mut_simd_f32s(&mut self.1.0).0;
        for (sum, &value) in sums.iter_mut().zip(S::as_simd_f32s(run).0) {
            *sum = self.0.mul_add_e_f32s(value, value, *sum);
        }
    }

    /// Added in halves, so that no term goes through many roundings.
    #[inline(always)]
    fn total(mut self) -> f32 {
        let sums = S::as_mut_simd_f32s(&mut self.1.0).0;
        let mut half = sums.len() / 2;
        while half > 0 {
            for at in 0..half {
                sums[at] = self.0.add_f32s(sums[at], sums[at + half]);
            }
            half /= 2;
        }
        self.0.reduce_sum_f32s(sums[0])
    }
}
