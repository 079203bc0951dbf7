//! The paths from each node and the cycles through it, which passing messages cannot count.
//!
//! Labels, directions and loops are ignored. A graph has at least the paths and cycles of any graph
//! that it contains, so the counts suit a `subgraph` model.

use labelgraph::{Graph, Node, Pace};
use memory::MakeRoom;

use crate::walker::{Lists, Masks, ROOM, Walker};

/// The most edges in a path. One more edge may close it to a cycle.
pub const LENGTH: usize = 8;
/// Counting stops at this many paths of one length, which bounds the work for each node.
pub const MAX_PATHS: u8 = 64;
pub const MAX_CYCLES: u8 = 8;
/// What a model is told of a node: its paths, its cycles, and the constant 1.
pub const FEATURES: usize = 2 * LENGTH;

/// The counts of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    /// Of 1 edge and up. From the first that reaches [`MAX_PATHS`] on, all are that.
    pub paths: [u8; LENGTH],
    /// Of 3 edges and up, at most [`MAX_CYCLES`]. Unknown where the paths one edge shorter are too many.
    pub cycles: [Option<u8>; LENGTH - 1],
}

/// Room for the count, which can serve many graphs in turn.
#[derive(Default)]
pub struct Structure {
    small: Masks,
    large: Lists,
    counts: Vec<Counts>,
}

impl Structure {
    /// The counts of each node.
    #[inline(always)]
    pub fn count(&mut self, graph: &Graph, pace: &mut Pace) -> &[Counts] {
        let nodes = graph.nodes().len();
        self.counts.clear();
        self.counts.make_room(nodes);
        if nodes <= Masks::NODES {
            self.small.fill(graph);
            count(&self.small, nodes, &mut self.counts, pace);
        } else {
            self.large.fill(graph);
            count(&self.large, nodes, &mut self.counts, pace);
        }
        &self.counts
    }
}

#[inline(always)]
fn count<W: Walker>(walker: &W, nodes: usize, all: &mut Vec<Counts>, pace: &mut Pace) {
    let [shorter, longer] = &mut [[W::start(0); ROOM]; 2];
    let (mut shorter, mut longer) = (shorter, longer);
    for root in 0..nodes as Node {
        let mut counts = Counts { paths: [MAX_PATHS; LENGTH], cycles: [None; LENGTH - 1] };
        shorter[0] = W::start(root);
        let mut known = 1;
        for length in 1..=LENGTH {
            pace.advance(known);
            let (mut found, mut closed) = (0, 0);
            for &path in &shorter[..known] {
                closed += walker.extend(root, path, longer, &mut found);
                if found >= usize::from(MAX_PATHS) {
                    break;
                }
            }
            if found >= usize::from(MAX_PATHS) {
                break;
            }
            counts.paths[length - 1] = found as u8;
            if length >= 2 {
                // Each cycle is found once in either direction.
                counts.cycles[length - 2] = Some(MAX_CYCLES.min(closed as u8 / 2));
            }
            (shorter, longer, known) = (longer, shorter, found);
        }
        all.push(counts);
    }
}
