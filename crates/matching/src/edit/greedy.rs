//! A map in about linear time, for pairs that are too large to relax.

use labelgraph::{Graph, Node, Pace};

use super::goal::Goal;
use super::rows::Rows;

/// How many of a node's arcs are looked at.
pub const REACH: usize = 16;

/// Gives each row in turn a free node. The candidates are the node at its own position, some next
/// to its neighbours' images, and the first that is free. The one that keeps the most wins.
pub fn map(graph: &Graph, rows: &Rows, goal: &Goal, pace: &mut Pace) -> Vec<Option<Node>> {
    let labels = goal.query.nodes();
    let (mut map, mut is_free) =
        (memory::filled(None, graph.nodes().len()), memory::filled(true, labels.len()));
    let mut first_free = 0;
    for (at, row) in rows.rows.iter().enumerate() {
        let placed = rows
            .arcs(at)
            .iter()
            .filter_map(|arc| Some((arc, map[usize::from(rows.rows[arc.end].node)]?)));
        let placed = memory::collect(placed.take(REACH));
        let near = placed
            .iter()
            .take(2)
            .flat_map(|&(_, image)| goal.adjacency.arcs(image).iter().take(REACH));
        first_free += is_free[first_free..].iter().take_while(|&&is_free| !is_free).count();
        let candidates = near.map(|arc| arc.node).chain([first_free as Node, row.node]);
        let merit = |&node: &Node| {
            let keeps = |&&(arc, image): &&(&super::rows::Arc, Node)| {
                let label =
                    if arc.way == 0 { goal.edge(node, image) } else { goal.edge(image, node) };
                label.is_some_and(|label| label as i32 == arc.label)
            };
            placed.iter().filter(keeps).count()
                + usize::from(labels[usize::from(node)] as i32 == row.label)
        };
        pace.advance(rows.arcs(at).len() + REACH * (1 + placed.len()));
        let image = candidates
            .filter(|&node| is_free.get(usize::from(node)) == Some(&true))
            .max_by_key(merit);
        if let Some(image) = image {
            (map[usize::from(row.node)], is_free[usize::from(image)]) = (Some(image), false);
        }
    }
    map
}
