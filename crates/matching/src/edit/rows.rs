//! A graph in the order in which the relaxation visits it. Each of its nodes is a *row*.

use std::ops::Range;

use labelgraph::{Adjacency, Graph, Node};
use memory::MakeRoom;

use super::goal::{ABSENT, Goal};

/// Labels are as the query numbers them.
#[derive(Clone)]
pub struct Row {
    pub node: Node,
    pub label: i32,
    pub loop_label: i32,
    /// Those to earlier rows come first.
    pub arcs: Range<usize>,
    pub later: usize,
}

/// An edge, other than a loop, as seen from one end.
#[derive(Clone, Copy, Default)]
pub struct Arc {
    pub label: i32,
    /// 1 if it is incoming, and otherwise 0.
    pub way: i32,
    /// The row at its other end, and its own place as seen from there.
    pub end: usize,
    pub reverse: usize,
}

/// One value can serve many graphs in turn, without allocating.
#[derive(Default)]
pub struct Rows {
    pub rows: Vec<Row>,
    pub arcs: Vec<Arc>,
    /// Of any one row.
    pub most_arcs: usize,
    pub adjacency: Adjacency,
    /// The query's number for each of the graph's labels.
    pub numbers: Vec<i32>,
    /// The row of each node.
    places: Vec<u32>,
    stack: Vec<Node>,
}

impl Rows {
    /// The order is depth first, so that one sweep carries news along whole paths.
    pub fn fill(&mut self, graph: &Graph, goal: &Goal) {
        const UNSEEN: u32 = u32::MAX;
        let (Self { rows, arcs, most_arcs, adjacency, numbers, places, stack }, nodes) =
            (self, graph.nodes());
        goal.translate(graph, numbers);
        adjacency.fill(graph, Some);
        places.clear();
        places.make_room(nodes.len()).resize(nodes.len(), UNSEEN);
        rows.clear();
        rows.make_room(nodes.len());
        stack.clear();
        stack
            .make_room(nodes.len() + 2 * graph.edges().len())
            .extend((0..nodes.len() as Node).rev());
        let mut total = 0;
        while let Some(node) = stack.pop() {
            if places[usize::from(node)] == UNSEEN {
                places[usize::from(node)] = rows.len() as u32;
                let label = numbers[nodes[usize::from(node)] as usize];
                let mut later = total;
                for arc in adjacency.arcs(node).iter().rev().filter(|arc| arc.node != node) {
                    total += 1;
                    match places[usize::from(arc.node)] {
                        UNSEEN => stack.push(arc.node),
                        _ => later += 1,
                    }
                }
                // Until it is filled, each side of `later` grows away from it.
                rows.push(Row { node, label, loop_label: ABSENT, arcs: later..later, later });
            }
        }
        arcs.clear();
        arcs.make_room(total).resize(total, Arc::default());
        for edge in graph.edges() {
            let [from, to] = [edge.source, edge.target].map(|n| places[usize::from(n)] as usize);
            let label = numbers[edge.label as usize];
            if from == to {
                rows[from].loop_label = label;
                continue;
            }
            let (first, last) = (from.min(to), from.max(to));
            rows[last].arcs.start -= 1;
            let (forward, backward) = (rows[first].arcs.end, rows[last].arcs.start);
            rows[first].arcs.end += 1;
            let way = |end| i32::from(graph.is_directed() && end == from);
            arcs[forward] = Arc { label, way: way(last), end: last, reverse: backward };
            arcs[backward] = Arc { label, way: way(first), end: first, reverse: forward };
        }
        *most_arcs = rows.iter().map(|row| row.arcs.len()).max().unwrap_or(0);
    }

    #[inline(always)]
    pub fn arcs(&self, row: usize) -> &[Arc] {
        &self.arcs[self.rows[row].arcs.clone()]
    }
}
