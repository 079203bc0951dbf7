//! The edges at each node.

use memory::MakeRoom;

use crate::graph::{Graph, Label, Node};

/// An edge as seen from one of its ends. A loop is one arc, which is never incoming.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arc {
    /// The other end.
    pub node: Node,
    /// False in an undirected graph.
    pub is_incoming: bool,
    pub label: Label,
}

/// The arcs of each node, in order. One value can serve many graphs in turn, without allocating.
#[derive(Default)]
pub struct Adjacency {
    /// The arcs of node `n` are those from `starts[n]` to `starts[n + 1]`.
    starts: Vec<u32>,
    arcs: Vec<Arc>,
}

impl Adjacency {
    pub fn of(graph: &Graph) -> Self {
        let mut adjacency = Self::default();
        adjacency.fill(graph, Some);
        adjacency
    }

    /// Takes the edges of `graph` under the labels that `rename` gives, less those that get none.
    #[inline]
    pub fn fill(&mut self, graph: &Graph, rename: impl Fn(Label) -> Option<Label>) {
        let (Self { starts, arcs }, nodes) = (self, graph.nodes.len());
        let edges = graph.edges.iter().filter_map(|e| Some((e.source, e.target, rename(e.label)?)));
        // A counting sort, in which `starts[n + 1]` runs from the start of node `n` to its end.
        starts.clear();
        starts.make_room(nodes + 2).resize(nodes + 2, 0);
        for (source, target, _) in edges.clone() {
            starts[usize::from(source) + 2] += 1;
            starts[usize::from(target) + 2] += u32::from(source != target);
        }
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        arcs.clear();
        arcs.make_room(total as usize).resize(total as usize, Arc::default());
        let mut add = |from: Node, arc| {
            let next = &mut starts[usize::from(from) + 1];
            arcs[*next as usize] = arc;
            *next += 1;
        };
        for (source, target, label) in edges {
            add(source, Arc { node: target, is_incoming: false, label });
            if source != target {
                add(target, Arc { node: source, is_incoming: graph.is_directed, label });
            }
        }
        // The order of an undirected graph's edges has left its arcs in order already.
        if graph.is_directed {
            for ends in starts[..=nodes].windows(2) {
                arcs[ends[0] as usize..ends[1] as usize].sort_unstable();
            }
        }
    }

    #[inline(always)]
    pub fn arcs(&self, node: Node) -> &[Arc] {
        let node = usize::from(node);
        &self.arcs[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}
