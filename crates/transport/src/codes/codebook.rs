//! Finding a centroid near a node. Any centroid is correct; a near one gives tight bounds.

use std::hash::BuildHasher;

use bytemuck::Zeroable;
use foldhash::fast::FixedState;
use memory::MakeRoom;
use pulp::{Simd, WithSimd};

use super::{NodeCode, Residual, record};
use crate::Isa;

/// Rows are padded with zeros to a multiple of the widest vector.
const LANES: usize = 16;
const FAN_OUT: usize = 32;
/// The most slots of [`Codebook::recent`], and the new centroids after which it is emptied.
const MAX_RECENT: usize = 1 << 16;
const STALE_AFTER: usize = 256;

/// The centroids, in a tree: each is filed under the nearest of its parent's siblings, and so on up.
pub struct Codebook {
    isa: Isa,
    width: usize,
    centroids: Vec<f32>,
    children: Vec<Children>,
    /// How many centroids there were when the tree was last made afresh.
    planted: usize,
    /// The centroids found lately, each under a hash of its node and with more of that hash.
    recent: Vec<(u16, u16)>,
    stale_at: usize,
    /// The node at hand.
    node: Vec<f32>,
}

#[derive(Clone, Copy, Zeroable)]
struct Children {
    count: u16,
    ids: [u16; FAN_OUT],
}

impl Codebook {
    /// The most centroids, the origin included.
    pub const MAX_CENTROIDS: usize = 1 << 16;

    pub fn new(isa: Isa, width: usize) -> Self {
        let origin = vec![0.0; width.next_multiple_of(LANES)];
        let children = vec![Children::zeroed()];
        let (centroids, recent) = (origin.clone(), vec![(0, 0)]);
        Self { isa, width, centroids, children, planted: 1, recent, stale_at: 0, node: origin }
    }

    /// The centroids so far, the origin included.
    pub fn count(&self) -> usize {
        self.centroids.len() / self.node.len()
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.centroids[..])
            + size_of_val(&self.children[..])
            + size_of_val(&self.recent[..])
    }

    /// Adds the centroid of a stored [`record`].
    pub fn add(&mut self, record: &[f32]) {
        assert!(self.count() < Self::MAX_CENTROIDS);
        self.node[..self.width].copy_from_slice(&record[2..]);
        self.centroids.make_room(self.node.len()).extend_from_slice(&self.node);
        let (slot, _) = hash(&self.node, self.recent.len());
        self.recent[slot] = (0, 0);
    }

    /// Describes a node by a near centroid.
    pub fn encode(&mut self, node: &[f32]) -> NodeCode {
        if self.count() >= self.stale_at {
            self.stale_at = self.count() + STALE_AFTER;
            self.recent = vec![(0, 0); (8 * self.stale_at).next_power_of_two().min(MAX_RECENT)];
        }
        self.node[..self.width].copy_from_slice(node);
        let (slot, tag) = hash(&self.node, self.recent.len());
        if self.recent[slot].0 != tag {
            self.file_new_centroids();
            self.recent[slot] = (tag, self.isa.run(Descend(self, &self.node)).nearest);
        }
        let id = self.recent[slot].1;
        describe(node, id, self.centroid(id))
    }

    /// Whether `stored` is what [`Codebook::encode`] makes of `node`, given its choice of centroid.
    pub fn describes(&self, stored: NodeCode, node: &[f32]) -> bool {
        usize::from(stored.id) < self.count()
            && stored == describe(node, stored.id, self.centroid(stored.id))
    }

    /// Whether a stored record has the sums of its own values.
    pub fn is_sound(stored: &[f32]) -> bool {
        record(&stored[2..]).is_some_and(|record| record == stored)
    }

    #[inline(always)]
    fn centroid(&self, id: u16) -> &[f32] {
        &self.centroids[usize::from(id) * self.node.len()..][..self.node.len()]
    }

    /// Centroids that arrive in order of their values would make a deep tree, so from time to time it
    /// is made afresh, in a scattered order.
    fn file_new_centroids(&mut self) {
        let mut new: Vec<_> = (self.children.len()..self.count()).collect();
        if self.count() > self.planted + self.planted / 4 {
            new = (1..self.count()).collect();
            new.sort_unstable_by_key(|&id| (id as u32).wrapping_mul(0x9E37_79B9));
            self.children.clear();
            self.planted = self.count();
        }
        let (count, filed) = (self.count(), self.children.len());
        self.children.make_room(count - filed).resize(count, Children::zeroed());
        for id in new {
            let parent = self.isa.run(Descend(self, self.centroid(id as u16))).last;
            let Children { count, ids } = &mut self.children[usize::from(parent)];
            ids[usize::from(*count)] = id as u16;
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
fn describe(node: &[f32], id: u16, centroid: &[f32]) -> NodeCode {
    let (mut gaps, mut excesses) = ([0.0; 4], [0.0; 4]);
    let mut add = |values: &[f32], centroid: &[f32]| {
        for (lane, (value, centroid)) in values.iter().zip(centroid).enumerate() {
            let difference = value - centroid;
            gaps[lane] += difference.abs();
            excesses[lane] += if difference > 0.0 { difference } else { 0.0 };
        }
    };
    let (fours, rest) = node.as_chunks::<4>();
    fours
        .iter()
        .zip(centroid.as_chunks::<4>().0)
        .for_each(|(values, centroid)| add(values, centroid));
    add(rest, &centroid[4 * fours.len()..]);
    // Float32 sums of 16,000 terms, four abreast, fall short by less than this factor makes up.
    let residual = |sums: [f32; 4]| Residual::covering(sums.iter().sum::<f32>() * 1.001);
    NodeCode { id, gap: residual(gaps), excess: residual(excesses) }
}

/// Goes from the origin to the nearest child, again and again, until a centroid has room for another.
struct Descend<'a>(&'a Codebook, &'a [f32]);

struct Descent {
    /// The nearest centroid on the way.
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
            let Children { count, ids } = &codebook.children[usize::from(last)];
            let mut child = u64::MAX;
            for &id in &ids[..usize::from(*count)] {
                child = child.min(rank(simd, codebook, node, id));
            }
            nearest = nearest.min(child);
            if usize::from(*count) < FAN_OUT {
                return Descent { nearest: nearest as u16, last };
            }
            last = child as u16;
        }
    }
}

/// The bits of the distance to a centroid, which sort as it does, and then its id.
#[inline(always)]
fn rank<S: Simd>(simd: S, codebook: &Codebook, node: &[f32], id: u16) -> u64 {
    let mut sum = simd.splat_f32s(0.0);
    for (&a, &b) in S::as_simd_f32s(node).0.iter().zip(S::as_simd_f32s(codebook.centroid(id)).0) {
        sum = simd.add_f32s(sum, simd.abs_f32s(simd.sub_f32s(a, b)));
    }
    u64::from(simd.reduce_sum_f32s(sum).to_bits()) << 16 | u64::from(id)
}
