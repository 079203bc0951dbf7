//! Node codes: four bytes for each node, which bound its cost against any query node.
//!
//! The nodes of real graphs repeat, or nearly do, because their neighbourhoods do. A [`Codebook`]
//! keeps some thousands of them as centroids. A node is stored as the number of a near centroid and
//! its distance from it, so by the triangle inequality it costs at least what the centroid costs,
//! less that distance. A query works out its costs against all the centroids once, in a [`LookupTable`],
//! and then bounds a graph with one look-up for each node, whatever the width.
//!
//! Centroids are only ever added, so what is stored stays true. Centroid 0 is the origin.

mod codebook;
mod fill;
mod priced;
mod table;

use bytemuck::{Pod, Zeroable, cast};

pub use self::codebook::Codebook;
pub use self::fill::LookupTableBuilder;
pub use self::table::LookupTable;
use crate::bytes::{Block, Bytes};

/// A larger graph has no codes, and a larger query no table.
pub const MAX_NODES: usize = 127;

/// No centroid, and no query with a table, has a larger value. So float32 sums cannot overflow.
const MAX_VALUE: f32 = 1e12;

/// One node. This is stored on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct NodeCode {
    /// Of its centroid.
    pub id: u16,
    /// The sum of `|node - centroid|`.
    gap: Residual,
    /// The sum of `max(node - centroid, 0)`.
    excess: Residual,
}

impl NodeCode {
    /// About the node's distance from its centroid, unless that is too great to be stored.
    pub fn gap(self) -> Option<f32> {
        Some(self.gap.distance() - Residual(0).distance()).filter(|gap| gap.is_finite())
    }
}

/// An upper limit on a distance: the exponent and top two mantissa bits of a float32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
struct Residual(u8);

impl Residual {
    const SHIFT: u32 = 21;
    /// The least is 2^-32. The greatest, near 2^32, stands for any distance.
    const LEAST: u32 = (127 - 32) << 2;
    const UNKNOWN: f32 = f32::from_bits(Self(255).finite_bits());

    fn covering(distance: f32) -> Self {
        let above = distance.to_bits().div_ceil(1 << Self::SHIFT);
        Self(above.saturating_sub(Self::LEAST).min(255) as u8)
    }

    fn distance(self) -> f32 {
        match self.0 {
            255 => f32::INFINITY,
            _ => f32::from_bits(self.finite_bits()),
        }
    }

    /// The bits of the distance, or of [`Self::UNKNOWN`] for the greatest.
    const fn finite_bits(self) -> u32 {
        (self.0 as u32 + Self::LEAST) << Self::SHIFT
    }

    /// The same for the gaps or the excesses of eight [`NodeCode`]s.
    #[inline(always)]
    fn of_eight<const EXCESS: bool>(bytes: impl Bytes, nodes: Block) -> [f32; 8] {
        const { assert!(cfg!(target_endian = "little")) };
        let at = if EXCESS { 24 } else { 16 };
        let codes = cast(bytes.lesser(nodes, cast([0xFF_u32 << at; 8])));
        let placed = match EXCESS {
            true => bytes.shift_right(codes, [u64::from(24 - Self::SHIFT); 4]),
            false => bytes.shift_left(codes, [u64::from(Self::SHIFT - 16); 4]),
        };
        cast(bytes.wrapping_add(cast(placed), [Self(0).finite_bits(); 8]))
    }
}

/// A centroid is stored as this many floats: its sum, the sum of its magnitudes, and its values.
pub fn record_floats(width: usize) -> usize {
    2 + width
}

/// The stored form of a centroid, unless the node is too large to be one.
pub fn record(node: &[f32]) -> Option<Vec<f32>> {
    let sums = [node.iter().sum(), node.iter().map(|value| value.abs()).sum()];
    node.iter().all(|value| value.abs() <= MAX_VALUE).then(|| [&sums, node].concat())
}
