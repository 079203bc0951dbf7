//! The small parts of a graph, as hashes. A graph has every feature of any graph that it contains.
//!
//! Indexes store what follows from these hashes, so they change only under a new feature bit.

use labelgraph::{Adjacency, Arc, Graph, Node};
use memory::MakeRoom;

/// The edges in the longest path. Rings may have one more.
const LONGEST: usize = 5;
/// A graph that takes more steps than this to walk is *tangled*. So is any graph that contains it.
const MOST_STEPS: usize = 30_000;
/// A part is another feature each time that it has been seen so often.
const COUNTS: u64 = 1 << 1
    | 1 << 2
    | 1 << 3
    | 1 << 4
    | 1 << 6
    | 1 << 8
    | 1 << 12
    | 1 << 16
    | 1 << 24
    | 1 << 32
    | 1 << 48;
const WALK_COUNTS: u64 = 1 << 1 | 1 << 4;
const SLOTS: usize = 1 << 15;
const BASE: u64 = 0x9e37_79b9_7f4a_7c15;

/// Which of a graph's features.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// A node, a node with some least degree, or an edge. These are found in linear time.
    Local,
    /// A path, a ring or a star of three edges.
    Walked,
}

/// The finaliser of SplitMix64.
fn mix(mut x: u64) -> u64 {
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

fn join(a: u64, b: u64) -> u64 {
    a.wrapping_mul(BASE).wrapping_add(b)
}

/// The memory for finding features, which it keeps from one graph to the next.
#[derive(Default)]
pub struct Features {
    adjacency: Adjacency,
    labels: Vec<u64>,
    /// How often the parts of each slot have been seen. A collision only adds to a count.
    counts: Vec<u8>,
    used: Vec<u16>,
}

impl Features {
    /// Passes on the hash of each feature, and returns false, after only some, if the graph is tangled.
    pub fn list(&mut self, graph: &Graph, visit: impl FnMut(Reach, u64)) -> bool {
        self.counts.resize(2 * SLOTS, 0);
        self.used.drain(..).for_each(|slot| self.counts[usize::from(slot)] = 0);
        self.adjacency.fill(graph, Some);
        self.labels.clear();
        self.labels.make_room(graph.labels().len()).extend(graph.labels().map(|label| {
            mix(label.bytes().fold(1 + u64::from(graph.is_directed()), |h, b| join(h, b.into())))
        }));
        let Self { adjacency, labels, counts, used } = self;
        let mut walk = Walk { graph, adjacency, labels, counts, used, visit, steps: 0 };
        let mut nodes = 0..graph.nodes().len() as Node;
        nodes.clone().for_each(|node| walk.local(node));
        nodes.all(|node| {
            walk.stars(node);
            let hash = walk.node(node);
            let ends = Path { forward: hash, backward: hash, power: BASE, edges: 0 };
            walk.paths(&mut [node; LONGEST + 1], 0, ends);
            walk.steps <= MOST_STEPS
        })
    }
}

struct Walk<'a, F> {
    graph: &'a Graph,
    adjacency: &'a Adjacency,
    labels: &'a [u64],
    counts: &'a mut [u8],
    used: &'a mut Vec<u16>,
    visit: F,
    steps: usize,
}

/// Hashes of a path's labels: as polynomials from either end, and as the sum of its edges' hashes.
#[derive(Clone, Copy)]
struct Path {
    forward: u64,
    backward: u64,
    power: u64,
    edges: u64,
}

impl<F: FnMut(Reach, u64)> Walk<'_, F> {
    fn add(&mut self, reach: Reach, counts: u64, hash: u64) {
        let slot = (mix(hash) as usize % SLOTS) * 2 + reach as usize;
        let count = &mut self.counts[slot];
        if *count == 0 {
            self.used.push(slot as u16);
        }
        *count = (*count + 1).min(63);
        if counts >> *count & 1 == 1 {
            (self.visit)(reach, mix(join(slot as u64, u64::from(*count))));
        }
    }

    fn node(&self, node: Node) -> u64 {
        self.labels[self.graph.nodes()[usize::from(node)] as usize]
    }

    /// An arc's label and direction, as seen from its near end and from its far one.
    fn arc(&self, arc: Arc) -> [u64; 2] {
        let is_incoming = [arc.is_incoming, self.graph.is_directed() && !arc.is_incoming];
        is_incoming.map(|is| self.labels[arc.label as usize].rotate_left(1 + u32::from(is)))
    }

    /// The same from either end.
    fn edge(&self, from: Node, arc: Arc) -> u64 {
        let [near, far] = self.arc(arc);
        mix(join(self.node(from), near)).wrapping_add(mix(join(self.node(arc.node), far)))
    }

    fn local(&mut self, node: Node) {
        let arcs = self.adjacency.arcs(node);
        for degree in (0..=arcs.len().min(63)).filter(|degree| (COUNTS << 1 | 1) >> degree & 1 == 1)
        {
            self.add(Reach::Local, COUNTS, join(self.node(node), degree as u64));
        }
        for &arc in arcs.iter().filter(|arc| arc.node >= node) {
            self.add(Reach::Local, COUNTS, join(self.edge(node, arc), (arc.node == node).into()));
        }
    }

    fn stars(&mut self, centre: Node) {
        let arcs = self.adjacency.arcs(centre);
        self.steps += arcs.len().min(MOST_STEPS).saturating_sub(2).pow(3) / 6;
        if arcs.len() < 3 || self.steps > MOST_STEPS {
            return;
        }
        let ray = |walk: &Self, arc: Arc| mix(join(walk.node(arc.node), walk.arc(arc)[0]));
        for (i, &a) in arcs.iter().enumerate() {
            for (j, &b) in arcs[..i].iter().enumerate() {
                for &c in &arcs[..j] {
                    let rays = ray(self, a).wrapping_add(ray(self, b)).wrapping_add(ray(self, c));
                    self.add(Reach::Walked, WALK_COUNTS, join(self.node(centre), rays));
                }
            }
        }
    }

    /// Extends the path `nodes[..=length]`. Each is met from both ends, and counted from the lower.
    fn paths(&mut self, nodes: &mut [Node; LONGEST + 1], length: usize, path: Path) {
        let (first, last) = (nodes[0], nodes[length]);
        let arcs = self.adjacency.arcs(last);
        self.steps += arcs.len();
        for &arc in arcs {
            let is_ring = arc.node == first && length >= 2 && nodes[1] < last;
            if is_ring && nodes[1..=length].iter().all(|&node| node > first) {
                let edges = path.edges.wrapping_add(self.edge(last, arc));
                self.add(Reach::Walked, WALK_COUNTS, join(edges, length as u64));
            }
            if length == LONGEST || self.steps > MOST_STEPS || nodes[..=length].contains(&arc.node)
            {
                continue;
            }
            let ([near, far], node) = (self.arc(arc), self.node(arc.node));
            let longer = Path {
                forward: join(join(path.forward, near), node),
                backward: join(node, far).wrapping_mul(path.power).wrapping_add(path.backward),
                power: path.power.wrapping_mul(BASE.wrapping_mul(BASE)),
                edges: path.edges.wrapping_add(self.edge(last, arc)),
            };
            if length >= 1 && first < arc.node {
                self.add(Reach::Walked, WALK_COUNTS, longer.forward.min(longer.backward));
            }
            nodes[length + 1] = arc.node;
            self.paths(nodes, length + 1, longer);
        }
    }
}
