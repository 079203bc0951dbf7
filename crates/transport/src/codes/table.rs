//! A query's costs against every centroid, and the bounds that they give.
//!
//! The two bounds are those of [`crate::quantized`]: the least cost of each query node, and then
//! the least that remains for each graph node. Costs are
//! bytes, a query node in each lane, rounded down.

use super::priced::Prices;
use super::{MAX_NODES, NodeCode, Residual};
use crate::bytes::{BLOCK, Block, Bytes, WithBytes};
use crate::{Costs, Isa, ROUNDING_MARGIN};

const MAX_BLOCKS: usize = (MAX_NODES + 1) / BLOCK;

/// Padding is at the origin.
const PADDING: NodeCode = NodeCode { id: 0, gap: Residual(0), excess: Residual(0) };

/// A centroid's costs, within one cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Row(pub Block);

/// Bounds are in [`Costs::unit`]s. They mean nothing for a graph with a centroid newer than the table.
pub struct LookupTable {
    pub(super) isa: Isa,
    pub(super) costs: Costs,
    /// The query's nodes. The next lane is its padding, and any after that cost 255.
    pub(super) asked: usize,
    pub(super) step: f32,
    /// For each [`BLOCK`] lanes, the costs of each centroid.
    pub(super) blocks: Vec<Vec<Row>>,
    /// Each residual in steps, four times over.
    pub(super) residuals: Box<[u32; 256]>,
    pub(super) prices: Prices,
}

impl LookupTable {
    /// Passes to `visit` a quick lower bound on the distance to each graph. It is 0 without codes.
    pub fn bound_quickly<'a, T>(
        &self,
        graphs: impl Iterator<Item = (T, &'a [NodeCode])>,
        visit: impl FnMut(T, f64),
    ) {
        self.isa.run_bytes(Bound::<_, _, false> { table: self, graphs, visit });
    }

    /// The same with tighter bounds, which take three times as long. In containment they are no
    /// different: a graph node is free to match padding, so nothing of its costs would remain.
    pub fn bound_closely<'a, T>(
        &self,
        graphs: impl Iterator<Item = (T, &'a [NodeCode])>,
        visit: impl FnMut(T, f64),
    ) {
        self.isa.run_bytes(Bound::<_, _, true> { table: self, graphs, visit });
    }

    /// A node's costs in one block of lanes. A cost changes by no more than the node moves, and
    /// in containment it falls only as the node rises.
    #[inline(always)]
    fn costs<const EXCESS: bool>(&self, bytes: impl Bytes, rows: &[Row], node: &NodeCode) -> Block {
        let residual = self.residuals[usize::from(if EXCESS { node.excess.0 } else { node.gap.0 })];
        // For a centroid newer than the table, any row will do.
        let row = rows[usize::from(node.id).min(rows.len() - 1)];
        bytes.saturating_sub(row.0, bytemuck::cast([residual; 8]))
    }

    /// The least cost of each lane of a block, and their sum over the padded query.
    #[inline(always)]
    fn least<const EXCESS: bool>(
        &self,
        bytes: impl Bytes,
        number: usize,
        rows: &[Row],
        graph: &[NodeCode],
    ) -> (Block, u64) {
        let origin = rows[0].0;
        let mut least = if graph.len() < self.asked { origin } else { [255; BLOCK] };
        // Two at a time halves the loop's own instructions. The last may be taken twice.
        for [a, b] in graph.as_chunks().0 {
            let (a, b) =
                (self.costs::<EXCESS>(bytes, rows, a), self.costs::<EXCESS>(bytes, rows, b));
            least = bytes.lesser(least, bytes.lesser(a, b));
        }
        if let Some(last) = graph.last() {
            least = bytes.lesser(least, self.costs::<EXCESS>(bytes, rows, last));
        }
        let nodes = (self.asked - number * BLOCK).min(BLOCK);
        let counted = bytes.lesser(least, first_lanes(nodes));
        let mut sum = bytes.gaps::<false>(counted, [0; BLOCK]).into_iter().sum();
        if !EXCESS && nodes < BLOCK {
            sum += graph.len().saturating_sub(self.asked) as u64 * u64::from(least[nodes]);
        }
        (least, sum)
    }

    /// The least cost of each lane, block by block.
    #[inline(always)]
    pub(super) fn least_costs(&self, bytes: impl Bytes, graph: &[NodeCode]) -> [Block; MAX_BLOCKS] {
        let mut blocks = [[0; BLOCK]; MAX_BLOCKS];
        for (number, (block, rows)) in blocks.iter_mut().zip(&self.blocks).enumerate() {
            (*block, _) = match self.costs.is_containment() {
                true => self.least::<true>(bytes, number, rows, graph),
                false => self.least::<false>(bytes, number, rows, graph),
            };
        }
        blocks
    }

    #[inline(always)]
    fn query_minima<const EXCESS: bool>(&self, bytes: impl Bytes, graph: &[NodeCode]) -> u64 {
        let mut total = 0;
        for (number, rows) in self.blocks.iter().enumerate() {
            total += self.least::<EXCESS>(bytes, number, rows, graph).1;
        }
        total
    }

    /// The sum of all the minima of the padded cost matrix.
    #[inline(always)]
    fn all_minima(&self, bytes: impl Bytes, table: &[Vec<Row>], graph: &[NodeCode]) -> u64 {
        let lanes = self.asked + usize::from(self.asked < graph.len());
        // Each block's least costs, and 255 in its unused lanes.
        let (mut total, mut blocks) = (0, [([0; BLOCK], [0; BLOCK]); MAX_BLOCKS]);
        for (number, (block, rows)) in blocks.iter_mut().zip(table).enumerate() {
            let (least, sum) = self.least::<false>(bytes, number, rows, graph);
            let used = first_lanes((lanes - number * BLOCK).min(BLOCK));
            (total, *block) = (total + sum, (least, bytes.saturating_sub([255; BLOCK], used)));
        }
        for node in graph {
            total += self.remainder(bytes, table, &blocks, node);
        }
        let padding = self.asked.saturating_sub(graph.len()) as u64;
        total + padding * self.remainder(bytes, table, &blocks, &PADDING)
    }

    /// The least that remains of a node's costs.
    #[inline(always)]
    fn remainder(
        &self,
        bytes: impl Bytes,
        table: &[Vec<Row>],
        blocks: &[(Block, Block)],
        node: &NodeCode,
    ) -> u64 {
        let mut remainders = [255; BLOCK];
        for (rows, &(least, unused)) in table.iter().zip(blocks) {
            let left = bytes.saturating_sub(self.costs::<false>(bytes, rows, node), least);
            remainders = bytes.lesser(remainders, bytes.greater(left, unused));
        }
        bytes.least_byte(remainders).into()
    }

    pub(super) fn safe_step(&self) -> f64 {
        f64::from(self.step) * (1.0 - ROUNDING_MARGIN)
    }
}

/// 255 in the first `count` lanes, and 0 in the others.
#[inline(always)]
pub(super) fn first_lanes(count: usize) -> Block {
    const EDGE: [Block; 2] = [[255; BLOCK], [0; BLOCK]];
    *EDGE.as_flattened()[BLOCK - count..].first_chunk().expect("a block is left")
}

struct Bound<'a, I, V, const CLOSELY: bool> {
    table: &'a LookupTable,
    graphs: I,
    visit: V,
}

impl<'a, T, I, V, const CLOSELY: bool> WithBytes for Bound<'_, I, V, CLOSELY>
where
    I: Iterator<Item = (T, &'a [NodeCode])>,
    V: FnMut(T, f64),
{
    type Output = ();

    #[inline(always)]
    fn with_bytes(mut self, bytes: impl Bytes) {
        let table = self.table;
        let step = table.safe_step();
        // The commonest cases get loops of their own, with the first block's details known.
        macro_rules! for_each {
            (|$graph:ident| $steps:expr) => {
                for (item, $graph) in self.graphs {
                    let steps = if $graph.is_empty() { 0 } else { $steps };
                    (self.visit)(item, f64::from(steps as u32) * step);
                }
            };
        }
        match (CLOSELY, table.costs.is_containment(), &table.blocks[..]) {
            (true, false, one @ [_]) => for_each!(|graph| table.all_minima(bytes, one, graph)),
            (true, false, all) => for_each!(|graph| table.all_minima(bytes, all, graph)),
            (_, true, [rows]) => for_each!(|graph| table.least::<true>(bytes, 0, rows, graph).1),
            (_, false, [rows]) => {
                for_each!(|graph| table.least::<false>(bytes, 0, rows, graph).1)
            }
            (_, true, _) => for_each!(|graph| table.query_minima::<true>(bytes, graph)),
            (_, false, _) => for_each!(|graph| table.query_minima::<false>(bytes, graph)),
        }
    }
}
