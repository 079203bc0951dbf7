//! The first bound on a graph: a sum with one byte for each of its nodes.
//!
//! Give each query node u a *price* p[u]. Every query node is matched exactly once, so whatever the
//! prices are, an assignment costs at least
//!
//! ```text
//! Σ_u p[u]  +  Σ_v min over u of (C[u, v] − p[u])
//! ```
//!
//! The minimum depends only on a graph node's centroid, so it is worked out once for each. The bound
//! is highest for a graph whose nearest node to each u costs about p[u]. So the prices are the means
//! of those costs over the first graphs that a search reads, and then they never change.

use bytemuck::{Zeroable, cast};

use super::table::{LookupTable, first_lanes};
use super::{Codebook, NodeCode, Residual};
use crate::bytes::{BLOCK, Bytes, WithBytes};

/// The graphs that the prices are learned from.
const SAMPLE: u32 = 256;
/// In steps. Half of a byte is left for the costs that are above their prices.
const MOST_PRICE: u32 = 127;

/// What is known so far of the prices of one [`LookupTable`].
pub(super) enum Prices {
    Learning { graphs: u32, sums: Vec<[u32; BLOCK]> },
    Fixed(Scores),
}

pub(super) struct Scores {
    /// For each centroid, the least of its costs less their prices, plus `highest`.
    of_centroids: Box<[u8; Codebook::MAX_CENTROIDS]>,
    /// Of the prices, in steps.
    highest: i32,
    sum: i32,
}

impl Prices {
    pub fn new(blocks: usize) -> Self {
        Self::Learning { graphs: 0, sums: vec![[0; BLOCK]; blocks] }
    }
}

impl LookupTable {
    /// Passes to `keep` each graph that may be within `limit`, with a lower bound on its distance, and
    /// returns a bound for the others. It is 0 for the first few hundred, and never falls for a graph
    /// that comes again.
    pub fn sift<'a, T>(
        &mut self,
        graphs: impl Iterator<Item = (T, &'a [NodeCode])>,
        limit: f64,
        keep: impl FnMut(T, f64),
    ) -> f64 {
        self.isa.run_bytes(Sift { table: self, graphs, limit, keep })
    }

    #[inline(always)]
    fn learn(&mut self, bytes: impl Bytes, graph: &[NodeCode]) {
        let least = self.least_costs(bytes, graph);
        if let (Prices::Learning { graphs, sums }, [_, ..]) = (&mut self.prices, graph) {
            for (sum, &cost) in sums.as_flattened_mut().iter_mut().zip(least.as_flattened()) {
                *sum += u32::from(cost);
            }
            *graphs += 1;
        }
    }

    #[inline(always)]
    fn scores(&self, bytes: impl Bytes, means: impl Iterator<Item = u32>) -> Scores {
        // Padding is free, since a pair may have any amount of it.
        let mut prices: Vec<_> =
            means.take(self.asked).map(|mean| mean.min(MOST_PRICE) as u8).collect();
        prices.resize(self.blocks.len() * BLOCK, 0);
        let highest = prices.iter().copied().fold(0, u8::max);
        let mut of_centroids = vec![0; Codebook::MAX_CENTROIDS];
        of_centroids[..self.blocks[0].len()].fill(u8::MAX);
        for (rows, prices) in self.blocks.iter().zip(prices.as_chunks::<BLOCK>().0) {
            let lifts = prices.map(|price| highest - price);
            for (score, row) in of_centroids.iter_mut().zip(rows) {
                *score = bytes.least_byte(bytes.saturating_add(row.0, lifts)).min(*score);
            }
        }
        Scores {
            of_centroids: of_centroids.try_into().expect("it was made so long"),
            highest: highest.into(),
            sum: prices.into_iter().map(i32::from).sum(),
        }
    }
}

/// The nodes that are taken at once.
const EIGHT: usize = BLOCK / size_of::<NodeCode>();

/// What some nodes add to a bound, and what their residuals may take away.
#[derive(Default)]
struct Totals {
    scores: i32,
    residuals: [f32; EIGHT],
}

impl Scores {
    #[inline(always)]
    fn add<const EXCESS: bool>(
        &self,
        bytes: impl Bytes,
        totals: &mut Totals,
        nodes: &[NodeCode; EIGHT],
    ) {
        for node in nodes {
            totals.scores += i32::from(self.of_centroids[usize::from(node.id)]);
        }
        let distances = Residual::of_eight::<EXCESS>(bytes, cast(*nodes));
        totals.residuals = bytes.add_floats(totals.residuals, distances);
    }

    /// The bound in steps if the graph's nodes were at their centroids, and the sum of the residuals
    /// that can lower it, to within float32's rounding.
    #[inline(always)]
    fn bound<const EXCESS: bool>(
        &self,
        bytes: impl Bytes,
        asked: usize,
        graph: &[NodeCode],
    ) -> (i32, f32) {
        let ((eights, rest), mut totals) = (graph.as_chunks::<EIGHT>(), Totals::default());
        // The nodes left over are made up to eight with zeros, which are codes of the origin.
        let last = match graph.last_chunk::<EIGHT>() {
            Some(&last) => {
                cast(bytes.saturating_sub(cast(last), first_lanes(BLOCK - size_of_val(rest))))
            }
            None => std::array::from_fn(|at| rest.get(at).copied().unwrap_or(NodeCode::zeroed())),
        };
        self.add::<EXCESS>(bytes, &mut totals, &last);
        for nodes in eights {
            self.add::<EXCESS>(bytes, &mut totals, nodes);
        }
        let (nodes, added) = (graph.len().max(asked) as i32, ((eights.len() + 1) * EIGHT) as i32);
        let padding = (nodes - added) * i32::from(self.of_centroids[0]);
        (
            self.sum + totals.scores + padding - nodes * self.highest,
            bytes.sum_floats(totals.residuals),
        )
    }
}

struct Sift<'a, I, V> {
    table: &'a mut LookupTable,
    graphs: I,
    limit: f64,
    keep: V,
}

impl<'a, T, I, V> WithBytes for Sift<'_, I, V>
where
    I: Iterator<Item = (T, &'a [NodeCode])>,
    V: FnMut(T, f64),
{
    type Output = f64;

    #[inline(always)]
    fn with_bytes(mut self, bytes: impl Bytes) -> f64 {
        if let Prices::Learning { graphs: count @ SAMPLE.., sums } = &self.table.prices {
            let means = sums.as_flattened().iter().map(|sum| (sum + count / 2) / count);
            self.table.prices = Prices::Fixed(self.table.scores(bytes, means));
        }
        let Prices::Fixed(scores) = &self.table.prices else {
            for (item, graph) in self.graphs {
                self.table.learn(bytes, graph);
                (self.keep)(item, 0.0);
            }
            return f64::INFINITY;
        };
        let (asked, step) = (self.table.asked, self.table.safe_step());
        let mut beyond = f64::INFINITY;
        macro_rules! sift {
            ($excess:literal) => {
                for (item, graph) in self.graphs {
                    let (steps, lost) = scores.bound::<$excess>(bytes, asked, graph);
                    let bound = f64::from(steps) * step - 1.001 * f64::from(lost);
                    let is_void = graph.is_empty() || lost >= Residual::UNKNOWN;
                    if bound > self.limit && !is_void {
                        beyond = if bound < beyond { bound } else { beyond };
                    } else {
                        (self.keep)(item, if is_void { 0.0 } else { bound.max(0.0) });
                    }
                }
            };
        }
        match self.table.costs.is_containment() {
            true => sift!(true),
            false => sift!(false),
        }
        beyond
    }
}
