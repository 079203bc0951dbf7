//! Signatures: a fixed number of bytes for each graph, whose distance bounds that of the graphs.
//!
//! For each coordinate, the positive values are ranked, largest first, and summed in blocks of
//! ranks; so are the negative values, most negative first. The sorted order is the best matching
//! of one coordinate alone, and summing before comparing can only hide differences, so the cost
//! between two signatures is at most the distance. Padding adds zeros, and so changes nothing.

mod query;
mod ranks;
mod region;

use std::sync::Arc;

use ndarray::ArrayView2;

pub use self::query::SignatureQuery;
use self::ranks::Ranks;
pub use self::region::Region;
use crate::Isa;
use crate::bytes::{BLOCK, Bytes, LANE, Shifts, WithBytes};
use crate::grid::{Axis, Rounding, Scale};

/// Neighbouring coordinates of a wider matrix share their sums, so that a region fits a page.
const MOST_COLUMNS: usize = 1024;

/// The meaning of each byte in the signatures of one width. This is stored on disk.
///
/// Each block of ranks has its positive sums, its negative ones, and zeros up to a multiple of 8
/// bytes; the whole has zeros up to a multiple of 32. A block sums about twice as many ranks as
/// the one before, so its step is twice as large.
#[derive(Clone, Debug)]
pub struct Layout {
    width: usize,
    /// The sums of each sign in a block.
    columns: usize,
    /// The first rank of each block, from 0.
    blocks: &'static [usize],
    axes: Arc<[Axis]>,
    shifts: Arc<[Shifts]>,
}

/// A signature rounded to bytes.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    pub rounding: Rounding,
    pub codes: &'a [u8],
}

impl Layout {
    pub fn new(width: usize) -> Self {
        // As many as fit in 128 bytes. More would make a search turn more pages than they save.
        let blocks: &[usize] = match width {
            ..=16 => &[0, 1, 3, 7],
            17..=32 => &[0, 4],
            _ => &[0],
        };
        let columns = width.div_ceil(width.div_ceil(MOST_COLUMNS));
        let stride = (2 * columns).next_multiple_of(LANE);
        let bytes = (blocks.len() * stride).next_multiple_of(BLOCK);
        let shift = |at: usize| (at / stride).min(blocks.len() - 1) as u64;
        // A sum's sign is known, so all 8 bits hold its magnitude.
        let zero = |at: usize| {
            if (columns..2 * columns).contains(&(at % stride)) { 255 } else { 0 }
        };
        let axes = (0..bytes).map(|at| Axis::new(zero(at), 1 << shift(at))).collect();
        let lanes = |first| std::array::from_fn(|lane| shift(first + lane * LANE));
        Self {
            width,
            columns,
            blocks,
            axes,
            shifts: (0..bytes).step_by(BLOCK).map(lanes).collect(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.axes.len()
    }

    /// The unrounded signature of a matrix.
    pub fn sums(&self, matrix: ArrayView2<f32>) -> Vec<f64> {
        assert_eq!(matrix.ncols(), self.width);
        let mut sums = vec![0.0; self.bytes()];
        let stride = (2 * self.columns).next_multiple_of(LANE);
        let sharing = self.width.div_ceil(MOST_COLUMNS);
        let matrix = matrix.as_standard_layout();
        let rows = matrix.as_slice().expect("standard layout").chunks_exact(self.width);
        for first in (0..self.width).step_by(Ranks::LANES) {
            let (mut positive, mut negative) = (Ranks::default(), Ranks::default());
            for row in rows.clone() {
                let values = std::array::from_fn(|lane| *row.get(first + lane).unwrap_or(&0.0));
                positive.add(values);
                negative.add(values.map(|value| -value));
            }
            for (block, &start) in self.blocks.iter().enumerate() {
                let end = self.blocks.get(block + 1).copied();
                for lane in 0..Ranks::LANES.min(self.width - first) {
                    let at = block * stride + (first + lane) / sharing;
                    sums[at] += positive.sum(lane, start, end);
                    sums[at + self.columns] -= negative.sum(lane, start, end);
                }
            }
        }
        sums
    }

    /// Rounds `sums` into `codes`.
    pub fn encode(&self, sums: &[f64], codes: &mut [u8]) -> Rounding {
        let values = sums.iter().copied().zip(self.axes.iter().copied());
        let largest =
            values.clone().fold(0.0, |largest, (sum, axis)| (sum.abs() / axis.weight).max(largest));
        let values = values.zip(codes).map(|((sum, axis), code)| (sum, axis, code));
        Rounding::encode(Scale::covering(largest, 255), values)
    }

    /// The sums that a signature stands for, each to within half a step.
    pub fn decode(&self, signature: Signature) -> impl Iterator<Item = f64> {
        let step = signature.rounding.scale.step();
        let codes = signature.codes.iter().zip(&*self.axes);
        codes.map(move |(&code, axis)| (f64::from(code) - axis.zero) * axis.weight * step)
    }

    /// The nearest codes on another scale, where [`Layout::nearest`] can compare them.
    pub fn rescale(&self, signature: Signature, scale: Scale) -> impl Iterator<Item = u8> {
        self.rescale_codes(signature.codes, signature.rounding.scale.step() / scale.step(), 0.5)
    }

    /// Multiplies the codes' values by `ratio`, adds `shift` steps, and rounds down.
    fn rescale_codes(&self, codes: &[u8], ratio: f64, shift: f64) -> impl Iterator<Item = u8> {
        let codes = codes.iter().zip(&*self.axes);
        codes.map(move |(&code, axis)| {
            ((f64::from(code) - axis.zero) * ratio + axis.zero + shift) as u8
        })
    }

    /// Which of `means`, laid end to end, is nearest to `point`, and by how many steps.
    pub fn nearest(&self, isa: Isa, point: &[u8], means: &[u8]) -> (usize, u32) {
        let best = isa.run_bytes(Nearest { shifts: &self.shifts, point, means });
        (best as u32 as usize, (best >> 32) as u32)
    }
}

struct Nearest<'a> {
    shifts: &'a [Shifts],
    point: &'a [u8],
    means: &'a [u8],
}

impl WithBytes for Nearest<'_> {
    type Output = u64;

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) -> u64 {
        let mut best = u64::MAX;
        for (number, mean) in self.means.chunks_exact(self.point.len()).enumerate() {
            let distance = bytes.total::<false>(self.point, mean, self.shifts);
            best = best.min(u64::from(distance) << 32 | number as u64);
        }
        best
    }
}
