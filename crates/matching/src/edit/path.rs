//! The edits that a map stands for.

use std::collections::HashSet;

use labelgraph::{Graph, Node};
use memory::MakeRoom;

use super::Map;
use super::goal::Goal;

/// What becomes of one node or edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edit<'a> {
    /// 1 for a node, and 2 for an edge.
    ends: usize,
    /// For each end, its node in the graph and in the query.
    nodes: [[Option<Node>; 2]; 2],
    /// The first is missing if it is inserted, and the second if it is deleted.
    pub old_label: Option<&'a str>,
    pub new_label: Option<&'a str>,
    pub cost: f64,
}

impl Edit<'_> {
    /// A node, or an edge's source and target. One that is deleted is missing.
    pub fn graph_nodes(&self) -> &[Option<Node>] {
        &self.nodes[0][..self.ends]
    }

    /// The same in the query, where one that is inserted is missing.
    pub fn query_nodes(&self) -> &[Option<Node>] {
        &self.nodes[1][..self.ends]
    }

    pub fn operation(&self) -> &'static str {
        let names = match (self.old_label, self.new_label) {
            (None, _) => ["insert node", "insert edge"],
            (_, None) => ["delete node", "delete edge"],
            (old, new) if old == new => ["keep node", "keep edge"],
            _ => ["relabel node", "relabel edge"],
        };
        names[self.ends - 1]
    }
}

/// Passes on, in an order in which they can be applied, the edits that turn the query into the graph.
/// Nodes that are kept are passed on too, but such edges are not.
pub fn edits<'a>(graph: &'a Graph, goal: &'a Goal, map: &Map, mut visit: impl FnMut(Edit<'a>)) {
    let (query, costs) = (&goal.query, goal.costs);
    let mut inverse = memory::filled(None, query.nodes().len());
    for (image, node) in map.iter().zip(0..) {
        image.inspect(|&image| inverse[usize::from(image)] = Some(node));
    }
    let mut emit = |ends, nodes, old: Option<_>, new: Option<_>| {
        let (old_label, new_label) =
            (old.map(|old| query.label(old)), new.map(|new| graph.label(new)));
        let cost = match (old_label, new_label) {
            (None, _) => costs.insert,
            (_, None) => costs.delete,
            _ if old_label != new_label => costs.relabel,
            _ if ends == 1 => 0.0,
            _ => return,
        };
        visit(Edit { ends, nodes, old_label, new_label, cost });
    };
    // Each of the graph's edges, with its ends in the query and the label that it keeps there.
    let edges = graph.edges().iter().map(|edge| {
        let images = [edge.source, edge.target].map(|node| map[usize::from(node)]);
        let old = images[0].zip(images[1]).and_then(|(source, target)| goal.edge(source, target));
        let is_kept =
            |&old: &_| costs.relabels_edges() || query.label(old) == graph.label(edge.label);
        (edge, images, old.filter(is_kept))
    });
    let mut kept = HashSet::new();
    for (_, [a, b], _) in edges.clone().filter(|(.., old)| old.is_some()) {
        kept.make_room(1).insert(if query.is_directed() { [a, b] } else { [a.min(b), a.max(b)] });
    }

    for edge in query.edges() {
        let ends = [edge.source, edge.target];
        if !kept.contains(&ends.map(Some)) {
            emit(
                2,
                [ends.map(|node| inverse[usize::from(node)]), ends.map(Some)],
                Some(edge.label),
                None,
            );
        }
    }
    for ((&label, &node), image) in query.nodes().iter().zip(&inverse).zip(0..) {
        let new = node.map(|node| graph.nodes()[usize::from(node)]);
        emit(1, [[node; 2], [Some(image); 2]], Some(label), new);
    }
    for ((&label, _), node) in
        graph.nodes().iter().zip(map).zip(0..).filter(|((_, image), _)| image.is_none())
    {
        emit(1, [[Some(node); 2], [None; 2]], None, Some(label));
    }
    for (edge, images, old) in edges {
        emit(2, [[edge.source, edge.target].map(Some), images], old, Some(edge.label));
    }
}
