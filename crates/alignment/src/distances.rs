//! The float64 kernel: squared distances from a block of points to a strip of points.
//!
//! It sums squared differences, and never expands them into ‖a‖² + ‖b‖² − 2a·b. The expansion saves
//! a subtraction but cancels for close points and for clouds far from the origin. Here a distance
//! has the same small relative error wherever its points lie, equal points are exactly 0 apart,
//! d(a, b) has the bits of d(b, a), and the input is read in place.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::error::poll;
use crate::{Cloud, Result, Stop};

/// The most points in a block. They share the cost of transposing a strip.
pub(crate) const BLOCK: usize = 768;
/// The most points in a strip.
pub(crate) const STRIP: usize = 64;
/// Coordinates of a strip that are transposed at once.
const CHUNK: usize = 64;
/// Points of the block taken at once. With two vectors each they fill the 16 registers of AVX2.
const ROWS: usize = 6;

/// One number for each point of a strip.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct Line(pub [f64; STRIP]);

/// The kernel's buffers.
pub(crate) struct Distances {
    arch: Arch,
    transposed: Box<[Line; CHUNK]>,
    squares: Vec<Line>,
}

impl Distances {
    pub fn new() -> Self {
        Self {
            arch: Arch::new(),
            transposed: Box::new([Line([0.0; STRIP]); CHUNK]),
            squares: Vec::new(),
        }
    }

    /// A line for each point of `block`. Entries past the end of `strip` are meaningless.
    pub fn squared(&mut self, block: Cloud, strip: Cloud, stop: Stop) -> Result<&[Line]> {
        let zeros = Line([0.0; STRIP]);
        self.squares.resize(block.len().next_multiple_of(ROWS), zeros);
        self.arch.dispatch(Kernel {
            block,
            strip,
            transposed: &mut self.transposed,
            squares: &mut self.squares,
            stop,
        })?;
        Ok(&self.squares[..block.len()])
    }
}

struct Kernel<'a> {
    block: Cloud<'a>,
    strip: Cloud<'a>,
    transposed: &'a mut [Line; CHUNK],
    squares: &'a mut [Line],
    stop: Stop<'a>,
}

impl WithSimd for Kernel<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Result<()> {
        let width = self.block.width();
        let panels = (self.strip.len() * size_of::<f64>()).div_ceil(size_of::<Panel<S>>());
        let mut points = [[0.0; CHUNK]; ROWS];

        for start in (0..width).step_by(CHUNK) {
            poll(self.stop)?;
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
                    let sums = sum_squares(simd, &points, self.transposed, length, panel);
                    for (line, sums) in squares.iter_mut().zip(sums) {
                        let totals = &mut cast_slice_mut::<f64, Panel<S>>(&mut line.0)[panel];
                        *totals = match start {
                            0 => sums,
                            _ => [
                                simd.add_f64s(totals[0], sums[0]),
                                simd.add_f64s(totals[1], sums[1]),
                            ],
                        };
                    }
                }
            }
        }
        Ok(())
    }
}

/// The part of a line that the innermost loop works on.
type Panel<S> = [<S as Simd>::f64s; 2];

#[inline(always)]
fn sum_squares<S: Simd>(
    simd: S,
    points: &[[f64; CHUNK]; ROWS],
    transposed: &[Line; CHUNK],
    length: usize,
    panel: usize,
) -> [Panel<S>; ROWS] {
    let mut sums = [[simd.splat_f64s(0.0); 2]; ROWS];
    for at in 0..length.min(CHUNK) {
        let columns = cast_slice::<f64, Panel<S>>(&transposed[at].0)[panel];
        for (sums, point) in sums.iter_mut().zip(points) {
            let value = simd.splat_f64s(point[at]);
            for (sum, column) in sums.iter_mut().zip(columns) {
                let difference = simd.sub_f64s(value, column);
                *sum = simd.mul_add_e_f64s(difference, difference, *sum);
            }
        }
    }
    sums
}

/// Every instruction set that this CPU has.
#[cfg(test)]
pub(crate) fn instruction_sets() -> impl Iterator<Item = Arch> {
    let narrower = [
        Some(Arch::Scalar),
        #[cfg(target_arch = "x86_64")]
        pulp::x86::V3::try_new().map(Arch::V3),
    ];
    narrower.into_iter().flatten().chain([Arch::new()])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small integers make every sum exact, so each instruction set must give the same answer.
    fn check(arch: Arch) {
        let mut distances = Distances::new();
        distances.arch = arch;
        for (rows, columns, width) in [(BLOCK, STRIP, 3), (1, 1, 1), (7, 33, 65), (13, 17, 200)] {
            let values = |count: usize, step| -> Vec<f32> {
                (0..count * width).map(|i| (i * step % 23) as f32).collect()
            };
            let (a, b) = (values(rows, 5), values(columns, 7));
            let squares =
                distances.squared(Cloud::new(&a, width), Cloud::new(&b, width), &|| false).unwrap();
            assert_eq!(squares.len(), rows);
            for (line, a) in squares.iter().zip(a.chunks(width)) {
                for (&square, b) in line.0.iter().zip(b.chunks(width)) {
                    let expected: f32 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
                    assert_eq!(square, f64::from(expected));
                }
            }
        }
    }

    #[test]
    fn every_instruction_set_sums_ragged_tiles_exactly() {
        instruction_sets().for_each(check);
    }
}
