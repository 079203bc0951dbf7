//! A graph as the search sees it: each node's neighbours, and its relation to each.

use std::mem::replace;

use labelgraph::{Graph, Label, MAX_EDGES, MAX_NODES, Node, Pace};
use memory::MakeRoom;

const LABEL_BITS: u32 = 21;
const _: () = assert!(MAX_NODES + MAX_EDGES < 1 << LABEL_BITS);

/// Two labels, each as its rank plus 1, or 0 for none.
pub type Relation = u64;

pub const UNRELATED: Relation = 0;

/// A relation and a neighbour, which compare in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link(u64);

impl Link {
    fn new(relation: Relation, node: usize) -> Self {
        Self(relation << Node::BITS | node as u64)
    }

    pub fn relation(self) -> Relation {
        self.0 >> Node::BITS
    }

    pub fn node(self) -> usize {
        usize::from(self.0 as Node)
    }
}

/// The runs of one relation in a list of links.
pub fn by_relation(links: &[Link]) -> impl Iterator<Item = &[Link]> {
    links.chunk_by(|a, b| a.relation() == b.relation())
}

/// The links of each node, in order. With the nodes in a leaf's order, this is its certificate.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Links {
    links: Vec<Link>,
    /// The links of node `n` are those from `starts[n]` to `starts[n + 1]`.
    starts: Vec<usize>,
}

impl Links {
    /// Also gives the label of each node's loop, since a loop is not a link.
    pub fn new(graph: &Graph, pace: &mut Pace) -> (Self, Vec<Option<Label>>) {
        let nodes = graph.nodes().len();
        let (mut starts, mut loops) = (memory::filled(0, nodes + 1), memory::filled(None, nodes));
        // A counting sort, in which `starts[n]` runs from the end of node `n` back to its start.
        for edge in graph.edges() {
            pace.advance(1);
            if edge.source == edge.target {
                loops[usize::from(edge.source)] = Some(edge.label);
            } else {
                starts[usize::from(edge.source)] += 1;
                starts[usize::from(edge.target)] += 1;
            }
        }
        (0..nodes).for_each(|node| starts[node + 1] += starts[node]);
        let mut links = memory::filled(Link(0), starts[nodes]);
        for edge in graph.edges().iter().rev().filter(|edge| edge.source != edge.target) {
            pace.advance(1);
            let [source, target] = [edge.source, edge.target].map(usize::from);
            let label = Relation::from(edge.label + 1);
            let back = if graph.is_directed() { 0 } else { label };
            for (from, to, first, second) in
                [(source, target, label, back), (target, source, back, label)]
            {
                starts[from] -= 1;
                links[starts[from]] = Link::new(first << LABEL_BITS | second, to);
            }
        }
        let mut all = Self { links, starts };
        if graph.is_directed() {
            all.merge_opposites(pace);
        }
        all.sort(pace);
        (all, loops)
    }

    /// Makes one link of the two that a node has for an edge to a neighbour and an edge back.
    fn merge_opposites(&mut self, pace: &mut Pace) {
        let Self { links, starts } = self;
        let (mut start, mut kept) = (0, 0);
        for end in &mut starts[1..] {
            pace.advance(1 + *end - start);
            links[start..*end].sort_unstable_by_key(|link| link.node());
            for index in start..*end {
                if index > start && links[kept - 1].node() == links[index].node() {
                    links[kept - 1].0 |= links[index].0;
                } else {
                    links[kept] = links[index];
                    kept += 1;
                }
            }
            (start, *end) = (*end, kept);
        }
        links.truncate(kept);
    }

    /// The subgraph on `nodes`. `position` gives a node's index there, if it is one of them.
    pub fn among(
        &self,
        nodes: &[usize],
        position: impl Fn(usize) -> Option<usize>,
        pace: &mut Pace,
    ) -> Self {
        let (mut links, mut starts) = (Vec::new(), memory::filled(0, nodes.len() + 1));
        for (&node, end) in nodes.iter().zip(&mut starts[1..]) {
            let own = self.of(node);
            pace.advance(1 + own.len());
            let kept = |link: &Link| Some(Link::new(link.relation(), position(link.node())?));
            links.make_room(own.len()).extend(own.iter().filter_map(kept));
            *end = links.len();
        }
        let mut all = Self { links, starts };
        all.sort(pace);
        all
    }

    /// Whether two leaves have the same certificate, found from only the nodes where they differ.
    /// Nodes at the same position come from one cell, so they have equally many links.
    pub fn are_alike(&self, a: &[usize], b: &[usize], pace: &mut Pace) -> bool {
        let pairs = || a.iter().copied().zip(b.iter().copied());
        let (mut images, mut relations) =
            (memory::filled(0, a.len()), memory::filled(UNRELATED, a.len()));
        pairs().for_each(|(node, image)| images[node] = image as Node);
        pace.advance(a.len());
        pairs().filter(|(node, image)| node != image).all(|(node, image)| {
            pace.advance(self.of(node).len());
            self.of(image).iter().for_each(|link| relations[link.node()] = link.relation());
            self.of(node).iter().all(|link| {
                let relation = &mut relations[usize::from(images[link.node()])];
                replace(relation, UNRELATED) == link.relation()
            })
        })
    }

    fn sort(&mut self, pace: &mut Pace) {
        for ends in self.starts.windows(2) {
            pace.advance(1 + ends[1] - ends[0]);
            self.links[ends[0]..ends[1]].sort_unstable();
        }
    }

    #[inline]
    pub fn of(&self, node: usize) -> &[Link] {
        &self.links[self.starts[node]..self.starts[node + 1]]
    }
}
