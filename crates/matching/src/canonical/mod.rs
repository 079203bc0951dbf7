//! A canonical form: one order of a graph's nodes that depends only on its structure and labels.
//!
//! The method is individualisation and refinement, as in nauty and bliss. In addition, whatever
//! comes apart from the rest of the graph is ordered on its own, so components, twins and pendant
//! trees never deepen the search.
//!
//! Two kinds of graph are still slow, and the worst case is exponential. If many nodes must be
//! isolated in turn before anything comes apart, as in a rook's graph, the time is at least the
//! size times the square of that depth. If nodes look alike from afar but no symmetry relates them,
//! as in the graph of a random Latin square, each of them is tried.
//!
//! # Definition
//!
//! Users store fingerprints, so **nothing in this section may change**. Everything else may.
//! `tests/canonical/definition.rs` follows it word for word, and the tests compare the two.
//!
//! Labels compare by their bytes, with "none" first. Tuples and lists compare lexicographically.
//! The *relation* of a node u to another node v is the pair (label of the edge from u to v, label
//! of the edge from v to u), where an undirected edge runs both ways. They are *neighbours* unless
//! that is (none, none). A *partition* is a list of sets of nodes, its *cells*. The *start* of a
//! cell is the number of nodes in the cells before it. To *isolate* a node is to move it to a cell
//! of its own, directly after the rest of its cell. A node that is alone in its cell is *settled*.
//!
//! **The first partition** groups the nodes by (label, label of the loop, number of neighbours), in
//! rising order. It is refined, with all of its cells in the queue in order, and then searched.
//!
//! **To refine**, take the cell at the front of the queue, until there is none. For each relation
//! that its nodes have to neighbours, in rising order, give every node of the graph a count: how
//! many of the nodes that were taken have that relation to it. From first to last, replace each
//! cell by its parts of equal count, in rising order. If the cell was in the queue, its first part
//! takes its place there and the others join the back. If not, all but the first of its largest
//! parts join the back. Parts join in order.
//!
//! **To settle** a refined partition, call a relation *usual* from one cell to another, or to
//! itself, if more than half of their pairs of distinct nodes have it. If none is, (none, none) is.
//! The *pieces* are the connected components of the unsettled nodes, with two nodes joined if their
//! relation is not the usual one. A piece with more than half of the unsettled nodes is left alone.
//! Each other piece is searched as a graph of its own, from the partition restricted to it, which
//! gives it an order and a certificate. Then, taking those pieces by rising (size, certificate),
//! isolate the nodes of each in its order. Ties make no difference to the form.
//!
//! **To search** a partition, settle it. If all nodes are then settled it is a *leaf*, which is an
//! order of the nodes. Otherwise it has a child for each node of the first of its largest cells:
//! isolate that node, refine with its cell alone in the queue, and search the result.
//!
//! **The trace** of a leaf is a list of pairs, written on the way down to it:
//!
//! | When | Pairs |
//! | --- | --- |
//! | A child's node is isolated | (its start, 0) |
//! | Refinement replaces a cell | (start, count) of each part but the first, from last to first |
//! | Refinement ends | (0, 0) |
//! | Settling ends | (0, number of cells) |
//!
//! **The certificate** of a leaf lists, for each node in order, the pairs (relation to a neighbour,
//! that neighbour's position) in rising order. The leaf with the greatest (trace, certificate) is
//! the result of the search, and the canonical form is the graph with its nodes in that order.
//!
//! **The fingerprint** is the byte 1, and then the SHA-256 of the canonical form in format 1 of
//! [`labelgraph::stored`], whichever format values are later stored in.

mod links;
mod partition;
mod pieces;
mod refine;
mod search;
mod symmetries;
mod trace;

use labelgraph::{Graph, Node, Pace, Pause, stored};
use sha2::{Digest, Sha256};

/// The first byte of a fingerprint, which names the definition above.
const VERSION: u8 = 1;

/// The same graph with its nodes in an order that makes isomorphic graphs equal.
pub fn canonical_form(graph: &Graph, pause: Pause) -> Graph {
    let order = search::canonical_order(graph, &mut Pace::new(pause));
    let mut positions = memory::filled(0, order.len());
    for (position, &node) in order.iter().enumerate() {
        positions[node] = position as Node;
    }
    graph.renumbered(&positions)
}

/// Whether some order of the nodes of `a` makes it equal to `b`.
pub fn are_isomorphic(a: &Graph, b: &Graph, pause: Pause) -> bool {
    let counts = |graph: &Graph| (graph.is_directed(), graph.nodes().len(), graph.edges().len());
    if counts(a) != counts(b) || label_sum(a) != label_sum(b) || !a.labels().eq(b.labels()) {
        return false;
    }
    a == b
        || neighbourhood_sum(a, pause) == neighbourhood_sum(b, pause)
            && canonical_form(a, pause) == canonical_form(b, pause)
}

/// A version byte, and the SHA-256 of the stored form of the canonical form.
pub fn fingerprint(graph: &Graph, pause: Pause) -> [u8; 33] {
    let (mut hash, mut pace) = (Sha256::new(), Pace::new(pause));
    for chunk in stored::write(&canonical_form(graph, pause)).chunks(1 << 16) {
        pace.advance(chunk.len());
        hash.update(chunk);
    }
    let mut fingerprint = [VERSION; 33];
    fingerprint[1..].copy_from_slice(&hash.finalize());
    fingerprint
}

fn scramble(number: u64) -> u64 {
    let product = u128::from(number ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// A hash of the nodes' labels that ignores their order.
fn label_sum(graph: &Graph) -> u64 {
    graph.nodes().iter().map(|&label| scramble(label.into())).fold(0, u64::wrapping_add)
}

/// A hash, which ignores the order of the nodes, of the labels at and next to each.
fn neighbourhood_sum(graph: &Graph, pause: Pause) -> u64 {
    let (labels, mut pace) = (graph.nodes(), Pace::new(pause));
    let mut sums = memory::collect(labels.iter().map(|&label| u64::from(label)));
    for edge in graph.edges() {
        pace.advance(1);
        let [source, target] = [edge.source, edge.target].map(usize::from);
        for (here, there, way) in [(source, target, false), (target, source, graph.is_directed())] {
            let seen = u64::from(edge.label) << 32 | u64::from(labels[there]) << 1 | u64::from(way);
            sums[here] = sums[here].wrapping_add(scramble(seen));
        }
    }
    sums.into_iter().map(scramble).fold(0, u64::wrapping_add)
}
