//! The exact distance and the matching behind it.

use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};

use crate::assignment::Assignment;
use crate::cost_matrix::{CostMatrix, Pair};
use crate::pace::Pace;
use crate::{Costs, Error, Isa, MAX_NODES, Poll};

/// A larger cost matrix is freed after use. Filling one takes far longer than allocating it.
const KEPT_BYTES: usize = 4 << 20;

/// One pair of an optimal matching. Nodes are numbered from 0, and `None` is padding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub graph_node: Option<usize>,
    pub query_node: Option<usize>,
    pub cost: f64,
}

/// Checks that matrices of these shapes, given as (nodes, width), have a distance.
pub fn check_pair(graph: (usize, usize), query: (usize, usize)) -> Result<(), Error> {
    if graph.1 != query.1 {
        return Err(Error::WidthMismatch { graph: graph.1, query: query.1 });
    }
    match [("graph", graph.0), ("query", query.0)].into_iter().find(|side| side.1 > MAX_NODES) {
        Some((side, nodes)) => Err(Error::TooManyNodes { side, nodes }),
        None => Ok(()),
    }
}

/// Roughly the operations that a distance takes. The assignment costs about as much as 48 more
/// coordinates would.
pub fn work(graph_nodes: usize, query_nodes: usize, width: usize) -> usize {
    graph_nodes * query_nodes * (width + 48)
}

/// Memory for one distance at a time, reused so that a run of them allocates nothing.
#[derive(Default)]
pub struct Workspace {
    isa: Isa,
    matrix: CostMatrix,
    assignment: Assignment,
}

impl Workspace {
    pub fn with_isa(isa: Isa) -> Self {
        Self { isa, ..Self::default() }
    }

    /// The cost of the cheapest matching, to within 5e-6 of its size.
    pub fn distance(
        &mut self,
        graph: ArrayView2<f32>,
        query: ArrayView2<f32>,
        costs: Costs,
        poll: Poll,
    ) -> Result<f64, Error> {
        let mut units = 0.0;
        self.solve(graph, query, costs, poll, |pair| units += pair.cost)?;
        costs.total(units)
    }

    /// Whether the distance is at most `radius`. One that overflows is within only an infinite one.
    pub fn is_within(
        &mut self,
        graph: ArrayView2<f32>,
        query: ArrayView2<f32>,
        costs: Costs,
        radius: f64,
        poll: Poll,
    ) -> Result<bool, Error> {
        match self.distance(graph, query, costs, poll) {
            Err(Error::Overflow) => Ok(radius == f64::INFINITY),
            distance => Ok(distance? <= radius),
        }
    }

    /// The cheapest matching, in the order of the graph's nodes and then of the query's.
    pub fn matching(
        &mut self,
        graph: ArrayView2<f32>,
        query: ArrayView2<f32>,
        costs: Costs,
        poll: Poll,
    ) -> Result<Vec<Match>, Error> {
        let mut pairs = Vec::new();
        self.solve(graph, query, costs, poll, |pair| pairs.push(pair))?;
        for pair in &mut pairs {
            pair.cost = costs.total(pair.cost)?;
        }
        pairs.sort_by_key(|pair| (pair.graph_node.unwrap_or(usize::MAX), pair.query_node));
        Ok(pairs)
    }

    /// Passes each matched pair to `visit`, with its cost in units.
    fn solve(
        &mut self,
        graph: ArrayView2<f32>,
        query: ArrayView2<f32>,
        costs: Costs,
        poll: Poll,
        mut visit: impl FnMut(Match),
    ) -> Result<(), Error> {
        check_pair(graph.dim(), query.dim())?;
        let width = graph.ncols();
        let (graph, query) = (graph.as_standard_layout(), query.as_standard_layout());
        let [graph, query] = [&graph, &query].map(|m| m.as_slice().expect("standard layout"));

        // The values decide between equal sizes, so that swapping the arguments poses the very
        // same problem and a symmetric distance is symmetric to the bit.
        let query_is_smaller = (query.len(), query) <= (graph.len(), graph);
        let pair = if query_is_smaller {
            Pair { smaller: query, larger: graph, width, costs }
        } else {
            Pair { smaller: graph, larger: query, width, costs: costs.reversed() }
        };

        let matrix = Borrowed(&mut self.matrix);
        let assignment = &mut self.assignment;
        let row_of = self.isa.run(Solve { matrix: matrix.0, assignment, pair, poll })?;
        for (column, &row) in row_of.iter().enumerate() {
            let cost = matrix.0.row(row)[column];
            let (smaller, larger) = ((row < matrix.0.nodes).then_some(row), Some(column));
            visit(if query_is_smaller {
                Match { graph_node: larger, query_node: smaller, cost }
            } else {
                Match { graph_node: smaller, query_node: larger, cost }
            });
        }
        Ok(())
    }
}

/// Frees a large cost matrix when its problem is over, even if that ended by unwinding.
struct Borrowed<'a>(&'a mut CostMatrix);

impl Drop for Borrowed<'_> {
    fn drop(&mut self) {
        if self.0.allocated_bytes() > KEPT_BYTES {
            *self.0 = CostMatrix::default();
        }
    }
}

struct Solve<'a, 'b> {
    matrix: &'a mut CostMatrix,
    assignment: &'b mut Assignment,
    pair: Pair<'a>,
    poll: Poll<'a>,
}

impl<'b> WithSimd for Solve<'_, 'b> {
    type Output = Result<&'b [usize], Error>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let mut pace = Pace::new(self.poll);
        self.matrix.fill(simd, self.pair, &mut pace)?;
        self.assignment.solve(simd, self.matrix, &mut pace)
    }
}
