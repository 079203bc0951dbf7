//! The automorphisms that a search has found, which show it the children that it can skip.

use std::collections::VecDeque;

use labelgraph::{Node, Pace};

/// Pairs of nodes. For each pair, some automorphism takes one node to the other, and moves only
/// nodes that are in the list.
pub type Symmetry = Vec<[Node; 2]>;

/// Forgetting a symmetry costs only time, so the oldest go when either limit is passed.
const MAX_SYMMETRIES: usize = 1024;
const MAX_PAIRS_PER_NODE: usize = 64;

#[derive(Default)]
pub struct Symmetries {
    kept: VecDeque<Symmetry>,
    pairs: usize,
}

impl Symmetries {
    pub fn add(&mut self, symmetry: Symmetry, nodes: usize) {
        if symmetry.is_empty() {
            return;
        }
        self.pairs += symmetry.len();
        self.kept.push_back(symmetry);
        while self.kept.len() > MAX_SYMMETRIES || self.pairs > MAX_PAIRS_PER_NODE * nodes {
            self.pairs -= self.kept.pop_front().map_or(0, |oldest| oldest.len());
        }
    }

    /// For each node, the least to which it can be taken by symmetries that move none of `fixed`.
    pub fn orbits(
        &self,
        nodes: usize,
        fixed: impl Iterator<Item = usize>,
        pace: &mut Pace,
    ) -> Vec<usize> {
        let mut is_fixed = memory::filled(false, nodes);
        fixed.for_each(|node| is_fixed[node] = true);
        // A union-find forest, in which no node is less than its parent.
        let mut parents = memory::collect(0..nodes);
        for symmetry in &self.kept {
            pace.advance(symmetry.len());
            if !symmetry.as_flattened().iter().any(|&node| is_fixed[usize::from(node)]) {
                for pair in symmetry {
                    let [a, b] = pair.map(|node| root(&mut parents, node.into()));
                    parents[a.max(b)] = a.min(b);
                }
            }
        }
        pace.advance(nodes);
        (0..nodes).for_each(|node| parents[node] = parents[parents[node]]);
        parents
    }
}

fn root(parents: &mut [usize], mut node: usize) -> usize {
    while parents[node] != node {
        parents[node] = parents[parents[node]];
        node = parents[node];
    }
    node
}

/// The pairs of different nodes, as a symmetry holds them.
pub fn moved(pairs: impl Iterator<Item = (usize, usize)>) -> impl Iterator<Item = [Node; 2]> {
    pairs.filter(|(a, b)| a != b).map(|(a, b)| [a as Node, b as Node])
}
