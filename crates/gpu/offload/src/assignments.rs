//! The distances from one query to many graphs, as lower bounds on the operator's.
//!
//! Let Δ be the true distance in units, and u = 2⁻²⁴. The kernel's cell is a float32 sum of terms
//! that are not negative, each of which meets at most 82 roundings: its price, its difference, 16
//! within its chunk and 64 between chunks. So a cell exceeds the true cost by at most 83u < 5e-6 of
//! it, plus 2⁻¹⁵⁰ for each term that underflows. Cells are then rounded down to integers, and the
//! assignment is solved with no rounding at all. Its result is at most the sum of the cells of the
//! true best matching: (1 + 5e-6)·Δ + 2⁻¹³³. The operator returns at least (1 − 5e-6)·Δ.

use bytemuck::{Pod, Zeroable, cast_slice};
use ndarray::ArrayView2;
use serde::{Deserialize, Serialize};
use transport::Costs;

use crate::{Job, Task};

/// Twice the relative errors above, of which the kernel has one and the operator the other.
const MARGIN: f64 = 2.0 * transport::ROUNDING_MARGIN;
const UNDERFLOW: f64 = 1e-38;

/// The parameters of `assignments.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Assignments {
    pub graphs: u32,
    /// Of all the graphs together.
    pub nodes: u32,
    pub query_nodes: u32,
    /// Of the largest graph, or the query.
    pub most_nodes: u32,
    pub width: u32,
    pub insert: f32,
    pub delete: f32,
}

impl Assignments {
    /// The cost matrix fits the 48 kB of shared memory that every device gives a block.
    pub const MAX_NODES: usize = 96;
    pub const MAX_WIDTH: usize = 1024;

    /// Whether the kernel takes a matrix of this shape.
    pub fn fits((nodes, width): (usize, usize)) -> bool {
        nodes <= Self::MAX_NODES && width <= Self::MAX_WIDTH
    }

    /// `values` holds one or more graphs end to end, with these `node_counts`. All must fit.
    pub fn job<'a>(
        query: ArrayView2<f32>,
        costs: Costs,
        values: &'a [f32],
        node_counts: &[usize],
    ) -> Job<'a> {
        let (query_nodes, width) = query.dim();
        let (mut head, mut nodes, mut most_nodes) = (vec![0], 0, query_nodes);
        for &count in node_counts {
            (nodes, most_nodes) = (nodes + count, most_nodes.max(count));
            head.push(u32::try_from(nodes).expect("a batch is limited"));
        }
        assert!(Self::fits((most_nodes, width)) && nodes > 0 && nodes * width == values.len());
        // A subnormal price could be rounded far upward.
        let price = |price: f64| Some(price as f32).filter(|p| p.is_normal()).unwrap_or(0.0);
        let [insert, delete] = costs.in_units().map(price);
        let task = Task::Assignments(Self {
            graphs: head.len() as u32 - 1,
            nodes: nodes as u32,
            query_nodes: query_nodes as u32,
            most_nodes: most_nodes as u32,
            width: width as u32,
            insert,
            delete,
        });
        head.extend(query.iter().map(|value| value.to_bits()));
        Job { task, input: [cast_slice(&head).to_vec().into(), cast_slice(values).into()] }
    }

    /// The least that the operator can return for a graph with this `output`. A distance that
    /// overflows counts as `f64::MAX`.
    pub fn lower_bound(output: u64, costs: Costs) -> f64 {
        let units = f64::from_bits(output) * (1.0 - MARGIN) - UNDERFLOW;
        if units > 0.0 { (units * costs.unit()).min(f64::MAX) } else { 0.0 }
    }

    /// The first node of each graph and the end of the last, the query, then the graphs.
    pub(crate) fn input_words(self) -> usize {
        let nodes = self.query_nodes as usize + self.nodes as usize;
        self.graphs as usize + 1 + nodes * self.width as usize
    }
}
