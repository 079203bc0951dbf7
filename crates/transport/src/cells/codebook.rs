//! Finding a centre near a node. Any centre is correct; a near one gives tight bounds.

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;
use pulp::{Simd, WithSimd};

use super::{NodeCell, Reach, record};
use crate::Isa;

/// Rows are padded with zeros to a multiple of the widest vector.
const LANES: usize = 16;
const FAN_OUT: usize = 32;
/// The most slots of [`Codebook::recent`], and the new centres after which it is emptied.
const MAX_RECENT: usize = 1 << 16;
const STALE_AFTER: usize = 256;

/// The centres, in a tree: each is filed under the nearest of its parent's siblings, and so on up.
pub struct Codebook {
    isa: Isa,
    width: usize,
    centres: Vec<f32>,
    children: Vec<Children>,
    /// How many centres there were when the tree was last made afresh.
    planted: usize,
    /// The cells found lately, each under a hash of its node and with more of that hash.
    recent: Vec<(u16, u16)>,
    stale_at: usize,
    /// The node at hand.
    node: Vec<f32>,
}

#[derive(Clone, Copy, Zeroable)]
struct Children {
    count: u16,
    cells: [u16; FAN_OUT],
}

impl Codebook {
    /// The most cells, the origin included.
    pub const MAX_CELLS: usize = 1 << 16;

    pub fn new(isa: Isa, width: usize) -> Self {
        let origin = vec![0.0; width.next_multiple_of(LANES)];
        let children = vec![Children::zeroed()];
        let (centres, recent) = (origin.clone(), vec![(0, 0)]);
        Self { isa, width, centres, children, planted: 1, recent, stale_at: 0, node: origin }
    }

    /// The cells so far, the origin included.
    pub fn cells(&self) -> usize {
        self.centres.len() / self.node.len()
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.centres[..])
            + size_of_val(&self.children[..])
            + size_of_val(&self.recent[..])
    }

    /// Adds the centre of a stored [`record`].
    pub fn add(&mut self, record: &[f32]) {
        assert!(self.cells() < Self::MAX_CELLS);
        self.node[..self.width].copy_from_slice(&record[2..]);
        self.centres.extend_from_slice(&self.node);
        let (slot, _) = hash(&self.node, self.recent.len());
        self.recent[slot] = (0, 0);
    }

    /// Describes a node by a near centre.
    pub fn encode(&mut self, node: &[f32]) -> NodeCell {
        if self.cells() >= self.stale_at {
            self.stale_at = self.cells() + STALE_AFTER;
            self.recent = vec![(0, 0); (8 * self.stale_at).next_power_of_two().min(MAX_RECENT)];
        }
        self.node[..self.width].copy_from_slice(node);
        let (slot, tag) = hash(&self.node, self.recent.len());
        if self.recent[slot].0 != tag {
            self.file_new_centres();
            self.recent[slot] = (tag, self.isa.run(Descend(self, &self.node)).nearest);
        }
        let cell = self.recent[slot].1;
        describe(node, cell, self.centre(cell))
    }

    /// Whether `stored` is what [`Codebook::encode`] makes of `node`, given its choice of cell.
    pub fn describes(&self, stored: NodeCell, node: &[f32]) -> bool {
        usize::from(stored.cell) < self.cells()
            && stored == describe(node, stored.cell, self.centre(stored.cell))
    }

    /// Whether a stored record has the sums of its own values.
    pub fn is_sound(stored: &[f32]) -> bool {
        record(&stored[2..]).is_some_and(|record| record == stored)
    }

    #[inline(always)]
    fn centre(&self, cell: u16) -> &[f32] {
        &self.centres[usize::from(cell) * self.node.len()..][..self.node.len()]
    }

    /// Centres that arrive in order of their values would make a deep tree, so from time to time it
    /// is made afresh, in a scattered order.
    fn file_new_centres(&mut self) {
        let mut new: Vec<_> = (self.children.len()..self.cells()).collect();
        if self.cells() > self.planted + self.planted / 4 {
            new = (1..self.cells()).collect();
            new.sort_unstable_by_key(|&cell| (cell as u32).wrapping_mul(0x9E37_79B9));
            self.children.clear();
            self.planted = self.cells();
        }
        self.children.resize(self.cells(), Children::zeroed());
        for cell in new {
            let parent = self.isa.run(Descend(self, self.centre(cell as u16))).last;
            let Children { count, cells } = &mut self.children[usize::from(parent)];
            cells[usize::from(*count)] = cell as u16;
            *count += 1;
        }
    }
}

/// A slot among a power of two, and a tag that is not 0. Nodes that agree to three digits mostly have the same.
fn hash(node: &[f32], slots: usize) -> (usize, u16) {
    let mut lanes = [0u32; LANES];
    for values in node.as_chunks::<LANES>().0 {
        for (lane, value) in lanes.iter_mut().zip(values) {
            *lane = lane.rotate_left(11) ^ value.to_bits() >> 12;
        }
    }
    let hash = FixedState::default().hash_one(lanes);
    (hash as usize & (slots - 1), (hash >> 48) as u16 | 1)
}

/// The sums have one order on every CPU, so that a standby's check finds the same bytes.
fn describe(node: &[f32], cell: u16, centre: &[f32]) -> NodeCell {
    let (mut gaps, mut excesses) = ([0.0; 4], [0.0; 4]);
    let mut add = |values: &[f32], centre: &[f32]| {
        for (lane, (value, centre)) in values.iter().zip(centre).enumerate() {
            let difference = value - centre;
            gaps[lane] += difference.abs();
            excesses[lane] += if difference > 0.0 { difference } else { 0.0 };
        }
    };
    let (fours, rest) = node.as_chunks::<4>();
    fours.iter().zip(centre.as_chunks::<4>().0).for_each(|(values, centre)| add(values, centre));
    add(rest, &centre[4 * fours.len()..]);
    // Float32 sums of 16,000 terms, four abreast, fall short by less than this factor makes up.
    let reach = |sums: [f32; 4]| Reach::covering(sums.iter().sum::<f32>() * 1.001);
    NodeCell { cell, gap: reach(gaps), excess: reach(excesses) }
}

/// Goes from the origin to the nearest child, again and again, until a centre has room for another.
struct Descend<'a>(&'a Codebook, &'a [f32]);

struct Descent {
    /// The nearest centre on the way.
    nearest: u16,
    last: u16,
}

impl WithSimd for Descend<'_> {
    type Output = Descent;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Descent {
        let Self(codebook, node) = self;
        let (mut last, mut nearest) = (0, rank(simd, codebook, node, 0));
        loop {
            let Children { count, cells } = &codebook.children[usize::from(last)];
            let mut child = u64::MAX;
            for &cell in &cells[..usize::from(*count)] {
                child = child.min(rank(simd, codebook, node, cell));
            }
            nearest = nearest.min(child);
            if usize::from(*count) < FAN_OUT {
                return Descent { nearest: nearest as u16, last };
            }
            last = child as u16;
        }
    }
}

/// The bits of the distance to a centre, which sort as it does, and then the cell.
#[inline(always)]
fn rank<S: Simd>(simd: S, codebook: &Codebook, node: &[f32], cell: u16) -> u64 {
    let mut sum = simd.splat_f32s(0.0);
    for (&a, &b) in S::as_simd_f32s(node).0.iter().zip(S::as_simd_f32s(codebook.centre(cell)).0) {
        sum = simd.add_f32s(sum, simd.abs_f32s(simd.sub_f32s(a, b)));
    }
    u64::from(simd.reduce_sum_f32s(sum).to_bits()) << 16 | u64::from(cell)
}
