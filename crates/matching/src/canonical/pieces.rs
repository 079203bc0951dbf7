//! Settling: the pieces of an equitable partition, which can be ordered one at a time.
//!
//! Between two pieces every relation is the usual one, which the cells decide. So an automorphism
//! of one piece is an automorphism of the graph, and so is the exchange of two equal pieces. Since
//! the partition is equitable, it is also equitable when restricted to a piece, and stays so when
//! whole pieces are isolated. Two pieces that share a cell share all, in the same proportions.

use std::mem::take;
use std::ops::Range;

use labelgraph::Pace;
use memory::MakeRoom;

use super::links::{Links, Relation, UNRELATED, by_relation};
use super::partition::Partition;
use super::symmetries::{Symmetry, moved};

const UNSEEN: usize = usize::MAX;

/// What a search finds out about a graph.
pub struct Solution {
    pub order: Vec<usize>,
    pub certificate: Links,
    /// For each node, the least that is known to be in its orbit.
    pub orbits: Vec<usize>,
}

struct Piece {
    /// Where its nodes are in `Pieces::nodes`.
    range: Range<usize>,
    /// A piece with one node in each of its cells has only one order, and equals every piece of its
    /// size in those cells. It needs no search, and gets no certificate.
    certificate: Option<Links>,
}

#[derive(Default)]
pub struct Pieces {
    /// The unsettled nodes, a piece after another, and each node's index among them.
    nodes: Vec<usize>,
    indexes: Vec<usize>,
    /// The pieces that are in order, and those that wait for a search.
    solved: Vec<Piece>,
    unsolved: Vec<Range<usize>>,
    symmetry: Symmetry,
    ties: Ties,
}

impl Pieces {
    /// Finds the pieces, less any that has more than half of the unsettled nodes.
    pub fn find(&mut self, links: &Links, partition: &Partition, pace: &mut Pace) {
        if partition.is_discrete() {
            return;
        }
        let Self { nodes, indexes, solved, unsolved, ties, .. } = self;
        let count = partition.order().len();
        let unsettled = || (0..count).filter(|&node| !partition.is_settled(node));
        let total = unsettled().count();
        pace.advance(count);
        nodes.clear();
        nodes.make_room(total);
        indexes.clear();
        indexes.make_room(count).resize(count, UNSEEN);
        ties.prepare(count);
        for first in unsettled() {
            if indexes[first] != UNSEEN {
                continue;
            }
            let start = nodes.len();
            indexes[first] = start;
            nodes.push(first);
            // In a dense graph, a few nodes' links lead to all the others.
            let mut next = start;
            while next < nodes.len() && nodes.len() < total {
                ties.visit(nodes[next], links, partition, pace, |node| {
                    if indexes[node] == UNSEEN {
                        indexes[node] = nodes.len();
                        nodes.push(node);
                    }
                });
                next += 1;
            }
            let (range, piece) = (start..nodes.len(), &mut nodes[start..]);
            if 2 * piece.len() > total {
                continue;
            }
            piece.sort_unstable_by_key(|&node| partition.cell_of(node));
            range.clone().zip(&*piece).for_each(|(index, &node)| indexes[node] = index);
            if piece.is_sorted_by(|&a, &b| partition.cell_of(a) < partition.cell_of(b)) {
                solved.make_room(1).push(Piece { range, certificate: None });
            } else {
                unsolved.make_room(1).push(range);
            }
        }
    }

    /// A piece that needs a search, as a graph of its own. [`Self::solve`] must come next.
    pub fn next_unsolved(
        &self,
        links: &Links,
        partition: &Partition,
        pace: &mut Pace,
    ) -> Option<(Links, Partition)> {
        let range = self.unsolved.last()?;
        let nodes = &self.nodes[range.clone()];
        let position = |node: usize| {
            let index = self.indexes[node];
            range.contains(&index).then(|| index - range.start)
        };
        let restricted = Partition::new(nodes.len(), |index| partition.cell_of(nodes[index]));
        Some((links.among(nodes, position, pace), restricted))
    }

    pub fn solve(&mut self, Solution { mut order, certificate, orbits }: Solution) {
        let Some(range) = self.unsolved.pop() else { return };
        let nodes = &mut self.nodes[range.clone()];
        let pairs = nodes.iter().zip(orbits).map(|(&node, least)| (node, nodes[least]));
        self.symmetry.make_room(nodes.len()).extend(moved(pairs));
        order.iter_mut().for_each(|node| *node = nodes[*node]);
        nodes.copy_from_slice(&order);
        self.solved.make_room(1).push(Piece { range, certificate: Some(certificate) });
    }

    /// Isolates the nodes of all pieces, once they are solved, and returns their symmetry.
    pub fn settle(&mut self, partition: &mut Partition, pace: &mut Pace) -> Symmetry {
        let Self { nodes, solved, symmetry, .. } = self;
        // The order of pieces in different cells has no effect, so those in the same are kept close.
        let group =
            |piece: &Piece| (partition.cell_of(nodes[piece.range.start]), piece.range.len());
        let mut compare = |a: &Piece, b: &Piece| {
            pace.advance(a.range.len().min(b.range.len()));
            (group(a), &a.certificate).cmp(&(group(b), &b.certificate))
        };
        solved.sort_unstable_by(&mut compare);
        for pair in solved.windows(2).filter(|pair| compare(&pair[0], &pair[1]).is_eq()) {
            let [a, b] = [0, 1].map(|side| nodes[pair[side].range.clone()].iter().copied());
            symmetry.make_room(a.len()).extend(moved(a.zip(b)));
        }
        for piece in solved.drain(..) {
            pace.advance(piece.range.len());
            for &node in &nodes[piece.range] {
                partition.isolate(node);
            }
        }
        take(symmetry)
    }
}

/// Finds the nodes to which one has a relation that is not the usual one. As the partition is
/// equitable, that node's own links show what is usual. Between uses, every field is blank.
#[derive(Default)]
struct Ties {
    /// For each cell, its links in one relation, and its usual relation.
    counts: Vec<usize>,
    usual: Vec<Relation>,
    /// The cells in which it is usual to be a neighbour, and for each node, whether it is as usual.
    dense: Vec<usize>,
    is_usual: Vec<bool>,
}

impl Ties {
    fn prepare(&mut self, nodes: usize) {
        if self.counts.is_empty() {
            self.counts = memory::filled(0, nodes);
            self.usual = memory::filled(UNRELATED, nodes);
            self.dense = memory::with_capacity(nodes);
            self.is_usual = memory::filled(false, nodes);
        }
    }

    /// Calls `found` with each such node, and perhaps with `node` itself.
    fn visit(
        &mut self,
        node: usize,
        links: &Links,
        partition: &Partition,
        pace: &mut Pace,
        mut found: impl FnMut(usize),
    ) {
        let Self { counts, usual, dense, is_usual } = self;
        let (own, own_cell) = (links.of(node), partition.cell_of(node));
        pace.advance(1 + own.len());
        for run in by_relation(own) {
            let cells = run.iter().map(|link| partition.cell_of(link.node()));
            cells.clone().for_each(|cell| counts[cell] += 1);
            for cell in cells {
                if 2 * take(&mut counts[cell])
                    > partition.size(cell) - usize::from(cell == own_cell)
                {
                    usual[cell] = run[0].relation();
                    dense.push(cell);
                }
            }
        }
        for link in own {
            if usual[partition.cell_of(link.node())] == link.relation() {
                is_usual[link.node()] = true;
            } else {
                found(link.node());
            }
        }
        // A dense cell has at most twice as many nodes as there are links to it.
        for cell in dense.drain(..) {
            usual[cell] = UNRELATED;
            for &member in partition.members(cell) {
                if !take(&mut is_usual[member]) {
                    found(member);
                }
            }
        }
    }
}
