//! The value.

pub const MAX_NODES: usize = 65_535;
pub const MAX_EDGES: usize = 1_000_000;
pub const MAX_LABEL_BYTES: usize = 255;

/// A node's position, from 0.
pub type Node = u16;

/// A label's rank among the distinct labels of one graph, in the order of their bytes.
pub type Label = u32;

/// In an undirected graph, `source <= target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub source: Node,
    pub target: Node,
    pub label: Label,
}

/// Nodes in a fixed order, and a set of edges, which may be loops. Equal graphs have equal fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    pub(crate) is_directed: bool,
    /// The labels that are in use, end to end and in order, and where each one ends.
    pub(crate) text: String,
    pub(crate) ends: Vec<u32>,
    pub(crate) nodes: Vec<Label>,
    pub(crate) edges: Vec<Edge>,
}

impl Graph {
    pub fn is_directed(&self) -> bool {
        self.is_directed
    }

    /// The label of each node.
    pub fn nodes(&self) -> &[Label] {
        &self.nodes
    }

    /// In order, with at most one for each source and target.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    #[inline]
    pub fn label(&self, label: Label) -> &str {
        let start = label.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text[start as usize..self.ends[label as usize] as usize]
    }

    /// The distinct labels of nodes and edges together, in order.
    pub fn labels(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.ends.len() as Label).map(|label| self.label(label))
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let (ends, nodes, edges) = (&self.ends[..], &self.nodes[..], &self.edges[..]);
        self.text.len() + size_of_val(ends) + size_of_val(nodes) + size_of_val(edges)
    }

    /// The same graph with each node `n` at `positions[n]`, which must be a permutation.
    pub fn renumbered(&self, positions: &[Node]) -> Self {
        let mut nodes = memory::filled(0, self.nodes.len());
        for (&label, &position) in self.nodes.iter().zip(positions) {
            nodes[usize::from(position)] = label;
        }
        let mut edges = memory::collect(self.edges.iter().map(|edge| {
            let [source, target] = [edge.source, edge.target].map(|n| positions[usize::from(n)]);
            let (source, target) = oriented(self.is_directed, source, target);
            Edge { source, target, label: edge.label }
        }));
        edges.sort_unstable();
        let text = String::from_utf8(memory::copied(self.text.as_bytes())).expect("a copy of text");
        Self { is_directed: self.is_directed, text, ends: memory::copied(&self.ends), nodes, edges }
    }
}

/// The ends of an edge as a graph keeps them.
pub(crate) fn oriented(is_directed: bool, source: Node, target: Node) -> (Node, Node) {
    if is_directed || source <= target { (source, target) } else { (target, source) }
}
