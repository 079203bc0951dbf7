//! A lower bound from counts of labels and degrees.
//!
//! Indexes store these counts, so they change only under a new feature bit.

use std::array;

use bytemuck::{Pod, Zeroable};
use labelgraph::Graph;

use super::costs::Costs;

/// Sixteen columns for the labels of nodes and eight for those of edges, by their hashes. Then, for
/// each degree from 1, the nodes that have at least that one, with all from 8 on in one column.
/// A count stops at 255. Neither that nor sharing a column can add to a difference.
type Columns = [u8; 32];

/// Hashes the common elements apart, and also the bonds and the digits.
const MULTIPLIER: u32 = 0xa09f_7e81;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Counts {
    columns: Columns,
    pub nodes: u16,
    /// Up to 65,535.
    edges: u16,
    is_directed: u16,
}

/// The least and the greatest of each count, among some graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Spread {
    pub least: Counts,
    pub most: Counts,
}

impl Counts {
    pub fn of(graph: &Graph) -> Self {
        let hash = |text: &str| {
            text.bytes().fold(0, |h: u32, b| h.wrapping_add(b.into()).wrapping_mul(MULTIPLIER))
        };
        let hashes = memory::collect(graph.labels().map(|label| hash(label) as usize));
        let (mut columns, mut degrees) = ([0_u8; 32], memory::filled(0_u8, graph.nodes().len()));
        let mut add = |column: usize| columns[column] = columns[column].saturating_add(1);
        graph.nodes().iter().for_each(|&label| add(hashes[label as usize] >> 28));
        for edge in graph.edges() {
            add(16 + (hashes[edge.label as usize] >> 29));
            for end in [edge.source, edge.target] {
                let degree = &mut degrees[usize::from(end)];
                add(24 + usize::from(*degree));
                *degree = (*degree + 1).min(7);
            }
        }
        let (nodes, edges) = (graph.nodes().len() as u16, graph.edges().len().min(0xffff) as u16);
        Self { columns, nodes, edges, is_directed: graph.is_directed().into() }
    }

    fn zip(&self, other: &Self, pick: fn(u16, u16) -> u16) -> Self {
        Self {
            columns: array::from_fn(|at| {
                pick(self.columns[at].into(), other.columns[at].into()) as u8
            }),
            nodes: pick(self.nodes, other.nodes),
            edges: pick(self.edges, other.edges),
            is_directed: pick(self.is_directed, other.is_directed),
        }
    }

    /// For nodes and for edges, how many of this graph's can have no image in the other, and how
    /// many more can have none with their own label.
    #[inline(always)]
    fn excess(&self, other: &Self) -> [(u16, u16); 2] {
        let over: Columns = array::from_fn(|at| self.columns[at].saturating_sub(other.columns[at]));
        let sum = |part: &[u8]| part.iter().map(|&count| u32::from(count)).sum::<u32>() as u16;
        let nodes = self.nodes.saturating_sub(other.nodes);
        let edges = self.edges.saturating_sub(other.edges).max(sum(&over[24..]).div_ceil(2));
        [(nodes, sum(&over[..16])), (edges, sum(&over[16..24]))]
            .map(|(lost, unlike)| (lost, unlike.saturating_sub(lost)))
    }
}

impl Spread {
    /// Of no graphs.
    pub const NOTHING: Self = Self {
        least: Counts { columns: [u8::MAX; 32], nodes: u16::MAX, edges: u16::MAX, is_directed: 1 },
        most: Counts { columns: [0; 32], nodes: 0, edges: 0, is_directed: 0 },
    };

    #[inline(always)]
    pub fn of(counts: Counts) -> Self {
        Self { least: counts, most: counts }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self {
            least: self.least.zip(&other.least, u16::min),
            most: self.most.zip(&other.most, u16::max),
        }
    }

    /// Whether any of these graphs may have as much of everything as `other`.
    #[inline(always)]
    pub fn may_contain(&self, other: &Counts) -> bool {
        self.most.nodes >= other.nodes
            && other.is_directed <= self.most.is_directed
            && self
                .most
                .columns
                .iter()
                .zip(other.columns)
                .fold(true, |all, (&own, other)| all & (own >= other))
    }

    /// Whether `other` may have as much of everything as any of these graphs.
    #[inline(always)]
    pub fn may_be_in(&self, other: &Counts) -> bool {
        Self::of(*other).may_contain(&self.least)
    }

    /// No graph of these is nearer to the query, but for rounding.
    #[inline(always)]
    pub(super) fn bound(&self, query: &Counts, costs: Costs) -> f64 {
        if !(self.least.is_directed..=self.most.is_directed).contains(&query.is_directed) {
            return f64::INFINITY;
        }
        let (mut deleted, mut inserted, mut changes) = (0, 0, [0; 3]);
        for ((lost, old), (gained, new)) in
            query.excess(&self.most).into_iter().zip(self.least.excess(query))
        {
            (deleted, inserted) = (deleted + i32::from(lost), inserted + i32::from(gained));
            let both = old.min(new);
            changes =
                array::from_fn(|at| changes[at] + i32::from([both, old - both, new - both][at]));
        }
        let Costs { insert, delete, relabel } = costs;
        let change = |at: usize, cost: f64| {
            f64::from(changes[at]) * if cost < relabel { cost } else { relabel }
        };
        f64::from(deleted) * delete
            + f64::from(inserted) * insert
            + (change(0, costs.replace()) + change(1, delete) + change(2, insert))
    }
}
