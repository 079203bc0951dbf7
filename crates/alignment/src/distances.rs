//! The kernel: squared distances from a block of points to a strip of points.
//!
//! It sums squared differences, and never expands them into ‖a‖² + ‖b‖² − 2a·b. The expansion saves
//! a subtraction but cancels for close points and for clouds far from the origin. Here a distance
//! has the same small relative error wherever its points lie, equal points are exactly 0 apart,
//! d(a, b) has the bits of d(b, a), and the input is read in place.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::NdFloat;
use pulp::{Arch, Simd, WithSimd};

use crate::Cloud;

/// The most points in a block. They share the cost of transposing a strip.
pub(crate) const BLOCK: usize = 768;
/// The most points in a strip.
pub(crate) const STRIP: usize = 64;
/// Coordinates of a strip that are transposed at once.
const CHUNK: usize = 64;
/// Coordinates summed before the sum joins the total, which keeps rounding errors from piling up.
pub(crate) const RUN: usize = 32;
/// Points of the block taken at once. With two vectors each they fill the 16 registers of AVX2.
const ROWS: usize = 6;

/// One number for each point of a strip.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Line<T>(pub [T; STRIP]);

/// The kernel's buffers, in the precision `T`.
pub(crate) struct Distances<T> {
    arch: Arch,
    transposed: Box<[Line<T>; CHUNK]>,
    squares: Vec<Line<T>>,
}

impl<T: Real> Distances<T> {
    pub fn new() -> Self {
        Self {
            arch: Arch::new(),
            transposed: Box::new([Line([T::zero(); STRIP]); CHUNK]),
            squares: Vec::new(),
        }
    }

    /// A line for each point of `block`. Entries past the end of `strip` are meaningless.
    pub fn squared(&mut self, block: Cloud, strip: Cloud) -> &[Line<T>] {
        let zeros = Line([T::zero(); STRIP]);
        self.squares.resize(block.len().next_multiple_of(ROWS), zeros);
        self.arch.dispatch(Kernel {
            block,
            strip,
            transposed: &mut self.transposed,
            squares: &mut self.squares,
        });
        &self.squares[..block.len()]
    }
}

struct Kernel<'a, T> {
    block: Cloud<'a>,
    strip: Cloud<'a>,
    transposed: &'a mut [Line<T>; CHUNK],
    squares: &'a mut [Line<T>],
}

impl<T: Real> WithSimd for Kernel<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let width = self.block.width();
        let panels = (self.strip.len() * size_of::<T>()).div_ceil(size_of::<Panel<T, S>>());
        let mut points = [[T::zero(); CHUNK]; ROWS];

        for start in (0..width).step_by(CHUNK) {
            for (column, point) in self.strip.rows().take(STRIP).enumerate() {
                for (line, &value) in self.transposed.iter_mut().zip(&point[start..]) {
                    line.0[column] = value.into();
                }
            }

            let (mut block, length) = (self.block.rows(), CHUNK.min(width - start));
            for squares in self.squares.as_chunks_mut::<ROWS>().0 {
                for (copy, point) in points.iter_mut().zip(&mut block) {
                    for (copy, &value) in copy.iter_mut().zip(&point[start..]) {
                        *copy = value.into();
                    }
                }
                for panel in 0..panels {
                    for first in (0..length).step_by(RUN) {
                        let run = first..length.min(first + RUN);
                        let sums = sum_squares(simd, &points, self.transposed, run, panel);
                        for (line, sums) in squares.iter_mut().zip(sums) {
                            let totals = &mut cast_slice_mut::<T, Panel<T, S>>(&mut line.0)[panel];
                            *totals = match start + first {
                                0 => sums,
                                _ => [0, 1].map(|v| T::plus(simd, totals[v], sums[v])),
                            };
                        }
                    }
                }
            }
        }
    }
}

/// The part of a line that the innermost loop works on.
type Panel<T, S> = [<T as Real>::Vector<S>; 2];

#[inline(always)]
fn sum_squares<T: Real, S: Simd>(
    simd: S,
    points: &[[T; CHUNK]; ROWS],
    transposed: &[Line<T>; CHUNK],
    run: Range<usize>,
    panel: usize,
) -> [Panel<T, S>; ROWS] {
    let mut sums = [[T::splat(simd, T::zero()); 2]; ROWS];
    for at in run.start..run.end.min(CHUNK) {
        let columns = cast_slice::<T, Panel<T, S>>(&transposed[at].0)[panel];
        for (sums, point) in sums.iter_mut().zip(points) {
            let value = T::splat(simd, point[at]);
            for (sum, column) in sums.iter_mut().zip(columns) {
                *sum = T::plus_square(simd, *sum, value, column);
            }
        }
    }
    sums
}

/// A precision that the kernel works in.
pub(crate) trait Real: NdFloat + Pod + From<f32> + Into<f64> {
    type Vector<S: Simd>: Pod;

    fn rounded(value: f64) -> Self;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    /// `sum` + (`a` − `b`)².
    fn plus_square<S: Simd>(
        simd: S,
        sum: Self::Vector<S>,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
    ) -> Self::Vector<S>;
}

macro_rules! real {
    ($real:ty, $vector:ident, $splat:ident, $add:ident, $sub:ident, $mul_add:ident) => {
        impl Real for $real {
            type Vector<S: Simd> = S::$vector;

            fn rounded(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }

            #[inline(always)]
            fn plus<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                simd.$add(a, b)
            }

            #[inline(always)]
            fn plus_square<S: Simd>(
                simd: S,
                sum: S::$vector,
                a: S::$vector,
                b: S::$vector,
            ) -> S::$vector {
                let difference = simd.$sub(a, b);
                simd.$mul_add(difference, difference, sum)
            }
        }
    };
}
real!(f32, f32s, splat_f32s, add_f32s, sub_f32s, mul_add_e_f32s);
real!(f64, f64s, splat_f64s, add_f64s, sub_f64s, mul_add_e_f64s);

#[cfg(test)]
mod tests {
    use super::*;

    /// Small integers make every sum exact, so each instruction set must give the same answer.
    fn check<T: Real>(arch: Arch) {
        let mut distances = Distances::<T>::new();
        distances.arch = arch;
        for (rows, columns, width) in [(BLOCK, STRIP, 3), (1, 1, 1), (7, 33, 65), (13, 17, 200)] {
            let values = |count: usize, step| -> Vec<f32> {
                (0..count * width).map(|i| (i * step % 23) as f32).collect()
            };
            let (a, b) = (values(rows, 5), values(columns, 7));
            let squares = distances.squared(Cloud::new(&a, width), Cloud::new(&b, width));
            assert_eq!(squares.len(), rows);
            for (line, a) in squares.iter().zip(a.chunks(width)) {
                for (&square, b) in line.0.iter().zip(b.chunks(width)) {
                    let expected: f32 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
                    assert_eq!(square, expected.into());
                }
            }
        }
    }

    #[test]
    fn every_instruction_set_sums_ragged_tiles_exactly() {
        let narrower = [
            Some(Arch::Scalar),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Arch::V3),
        ];
        for arch in narrower.into_iter().flatten().chain([Arch::new()]) {
            check::<f32>(arch);
            check::<f64>(arch);
        }
    }
}
