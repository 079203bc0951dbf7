//! The network that needs no training.
//!
//! A label stands for a *code* of signs, taken from a hash of its bytes. A row has a block for the
//! node's code, one for its edges' codes, one for the codes two steps away, and one for its paths
//! and cycles. The weights make an edit cost about 1, summed over the rows that it changes.

use labelgraph::{Adjacency, Arc, Graph, Node, Pace, Pause};
use memory::MakeRoom;

use crate::structure::{Counts, Structure};

pub const WIDTH: usize = LABEL + EDGES + CONTEXT + PATHS.len() + 4;

/// The columns of the first three blocks, which are also the bits of a hash that each one reads.
const LABEL: usize = 10;
const EDGES: usize = 6;
const CONTEXT: usize = 8;

/// Weights count 4,096ths.
const UNIT: f32 = 1.0 / 4096.0;
const LABEL_WEIGHT: i32 = 200;
const EDGE_WEIGHT: i32 = 180;
const FAR_LABEL_WEIGHT: i32 = 160;
const FAR_EDGE_WEIGHT: i32 = 100;
/// Lengths of paths, and the weight of the square root of their number.
const PATHS: [(usize, u32); 4] = [(1, 120), (2, 200), (4, 80), (6, 120)];
const CYCLE_WEIGHT: i32 = 320;

type Context = [i32; CONTEXT];

/// Room to run the network in, which can serve many graphs in turn.
#[derive(Default)]
pub struct BuiltIn {
    adjacency: Adjacency,
    structure: Structure,
    /// For each of the graph's labels, its hash as a node's, then as an edge's in each direction.
    hashes: Vec<[u64; 5]>,
    /// For each node, the sum of what its neighbours send it.
    heard: Vec<Context>,
    output: Vec<f32>,
}

impl BuiltIn {
    /// A row for each node, end to end.
    pub fn embed(&mut self, graph: &Graph, pause: Pause) -> &[f32] {
        let (pace, nodes) = (&mut Pace::new(pause), graph.nodes().len());
        self.adjacency.fill(graph, Some);
        self.hashes.clear();
        self.hashes.make_room(graph.labels().len()).extend(graph.labels().map(|label| {
            pace.advance(1 + label.len() / 8);
            hashes(label)
        }));
        let view = View { graph, adjacency: &self.adjacency, hashes: &self.hashes };
        self.heard.clear();
        self.heard.make_room(nodes).resize(nodes, [0; CONTEXT]);
        for (node, heard) in (0..nodes as Node).zip(&mut self.heard) {
            for &arc in view.adjacency.arcs(node) {
                pace.advance(1);
                add(heard, view.message(node, arc));
            }
        }

        self.output.clear();
        self.output.make_room(nodes * WIDTH);
        for (node, counts) in (0..nodes as Node).zip(self.structure.count(graph, pace)) {
            let (mut edges, mut context) = ([0; EDGES], [0; CONTEXT]);
            for &arc in view.adjacency.arcs(node) {
                pace.advance(1);
                add(&mut edges, code(view.edge_hash(node, arc) >> LABEL, EDGE_WEIGHT));
                add(&mut context, view.passed_on(node, arc, self.heard[usize::from(arc.node)]));
            }
            let label: [i32; LABEL] = code(view.node_hash(node), LABEL_WEIGHT);
            for block in [&label[..], &edges, &context, &shape(counts)] {
                self.output.extend(block.iter().map(|&value| value as f32 * UNIT));
            }
        }
        &self.output
    }
}

struct View<'a> {
    graph: &'a Graph,
    adjacency: &'a Adjacency,
    hashes: &'a [[u64; 5]],
}

impl View<'_> {
    fn node_hash(&self, node: Node) -> u64 {
        self.hashes[self.graph.nodes()[usize::from(node)] as usize][0]
    }

    fn edge_hash(&self, node: Node, arc: Arc) -> u64 {
        let way = usize::from(self.graph.is_directed()) + usize::from(arc.is_incoming);
        self.hashes[arc.label as usize][if arc.node == node { 4 } else { 1 + way }]
    }

    fn degree(&self, node: Node) -> i32 {
        self.adjacency.arcs(node).len() as i32
    }

    /// What `node` hears along an arc. A sender divides its code among its arcs, so that changing a
    /// hub's label costs no more than changing another's.
    fn message(&self, node: Node, arc: Arc) -> Context {
        let share = FAR_LABEL_WEIGHT / self.degree(arc.node);
        let mut message = code(self.node_hash(arc.node) >> (LABEL + EDGES), share);
        add(&mut message, code(self.edge_hash(node, arc) >> (LABEL + EDGES), FAR_EDGE_WEIGHT));
        message
    }

    /// The mean of what the other end of an arc has `heard` along its other arcs.
    fn passed_on(&self, node: Node, arc: Arc, mut heard: Context) -> Context {
        let is_incoming = self.graph.is_directed() && !arc.is_incoming;
        let echo = self.message(arc.node, Arc { node, is_incoming, label: arc.label });
        let others = (self.degree(arc.node) - 1).max(1);
        for (sum, echo) in heard.iter_mut().zip(echo) {
            *sum = (*sum - echo) / others;
        }
        heard
    }
}

/// The first five outputs of SplitMix64, seeded with the label's 64-bit FNV-1a hash.
fn hashes(label: &str) -> [u64; 5] {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let seed = label.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    [1, 2, 3, 4, 5].map(|step: u64| {
        let z = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    })
}

/// Plus or minus `weight`, by each of the lowest bits.
fn code<const N: usize>(bits: u64, weight: i32) -> [i32; N] {
    std::array::from_fn(|bit| if bits as u32 >> bit & 1 == 1 { weight } else { -weight })
}

fn add<const N: usize>(sums: &mut [i32; N], terms: [i32; N]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Four columns for paths, and then the cycles of 3 or 7 edges, of 4 or 8, of 5, and of 6.
fn shape(counts: &Counts) -> [i32; 8] {
    let [a, b, c, d] = PATHS.map(|(length, weight)| {
        (u32::from(counts.paths[length - 1]) * weight * weight).isqrt() as i32
    });
    let cycles = |length: usize| i32::from(counts.cycles[length - 3].unwrap_or(0)) * CYCLE_WEIGHT;
    [a, b, c, d, cycles(3) + cycles(7), cycles(4) + cycles(8), cycles(5), cycles(6)]
}
