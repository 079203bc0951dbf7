//! Extending a path that repeats no node, in a small graph and in one of any size.

use labelgraph::{Adjacency, Graph, Node};

use crate::structure::{LENGTH, MAX_PATHS};

/// The most paths that a list holds: all of a small graph's nodes may extend the last one.
pub const ROOM: usize = MAX_PATHS as usize + Masks::NODES;

pub trait Walker {
    type Path: Copy;

    /// The path of no edges.
    fn start(root: Node) -> Self::Path;

    /// Lists a path's extensions by one edge from `found` on, and says how many of them end beside
    /// the root. It may stop at [`MAX_PATHS`], which `found` must be below.
    fn extend(
        &self,
        root: Node,
        path: Self::Path,
        list: &mut [Self::Path; ROOM],
        found: &mut usize,
    ) -> u32;
}

/// The neighbours of each node, as bits.
pub struct Masks([u64; Self::NODES]);

impl Default for Masks {
    fn default() -> Self {
        Self([0; Self::NODES])
    }
}

impl Masks {
    pub const NODES: usize = 64;

    pub fn fill(&mut self, graph: &Graph) {
        self.0[..graph.nodes().len()].fill(0);
        for edge in graph.edges() {
            self.0[usize::from(edge.source)] |= 1 << edge.target;
            self.0[usize::from(edge.target)] |= 1 << edge.source;
        }
    }
}

impl Walker for Masks {
    /// Its nodes, and the last of them.
    type Path = (u64, u32);

    #[inline(always)]
    fn start(root: Node) -> Self::Path {
        (1 << root, root.into())
    }

    #[inline(always)]
    fn extend(
        &self,
        root: Node,
        (nodes, end): Self::Path,
        list: &mut [Self::Path; ROOM],
        found: &mut usize,
    ) -> u32 {
        let all = self.0[end as usize] & !nodes;
        let (mut free, mut place) = (all, *found);
        // Two at a time, wanted or not, which in a sparse graph leaves no branch to mispredict.
        loop {
            for slot in &mut list[place..place + 2] {
                *slot = (nodes | free & free.wrapping_neg(), free.trailing_zeros());
                free &= free.wrapping_sub(1);
            }
            place += 2;
            if free == 0 {
                break;
            }
        }
        *found += all.count_ones() as usize;
        (all & self.0[usize::from(root)]).count_ones()
    }
}

#[derive(Default)]
pub struct Lists(Adjacency);

impl Lists {
    pub fn fill(&mut self, graph: &Graph) {
        self.0.fill(graph, Some);
    }
}

impl Walker for Lists {
    /// Its nodes, the last first, and the root in spare places. The root drops out of a path of
    /// [`LENGTH`] edges, but that is not extended again.
    type Path = [Node; LENGTH];

    fn start(root: Node) -> Self::Path {
        [root; LENGTH]
    }

    #[inline(always)]
    fn extend(
        &self,
        root: Node,
        path: Self::Path,
        list: &mut [Self::Path; ROOM],
        found: &mut usize,
    ) -> u32 {
        let (mut closed, mut previous) = (0, path[0]);
        for arc in self.0.arcs(path[0]) {
            // A directed graph can have two arcs to one neighbour.
            if arc.node != previous && !path.contains(&arc.node) {
                list[*found][0] = arc.node;
                list[*found][1..].copy_from_slice(&path[..LENGTH - 1]);
                let beside = self.0.arcs(root).binary_search_by_key(&arc.node, |arc| arc.node);
                closed += u32::from(beside.is_ok());
                *found += 1;
                if *found == usize::from(MAX_PATHS) {
                    break;
                }
            }
            previous = arc.node;
        }
        closed
    }
}
