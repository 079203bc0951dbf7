//! Improving a map by exchanging the images of two nodes at a time.

use labelgraph::{Graph, Node, Pace};

use super::costs::Gains;
use super::goal::Goal;
use super::greedy::REACH;
use super::rows::Rows;

/// Exchanges that gain nothing are made too, since they open the way to others. So many passes
/// without a gain end it.
const PATIENCE: usize = 2;
/// What looking up an edge takes, in the steps of a sweep.
const STEPS_PER_ARC: u64 = 8;

pub struct Climb<'a> {
    pub graph: &'a Graph,
    pub rows: &'a Rows,
    pub goal: &'a Goal,
    pub gains: Gains,
    pub map: &'a mut [Option<Node>],
}

impl Climb<'_> {
    /// Offers each node the images next to those of its neighbours. Returns the steps taken, which
    /// are at most `steps`.
    pub fn run(mut self, steps: u64, pace: &mut Pace) -> u64 {
        let (Self { rows, goal, .. }, mut taken, mut idle) = (&self, 0, 0);
        let (own, other) = (&rows.adjacency, &goal.adjacency);
        let mut owners = memory::filled(None, goal.nodes.len());
        for (image, node) in self.map.iter().zip(0..) {
            image.inspect(|&image| owners[usize::from(image)] = Some(node));
        }
        while idle < PATIENCE {
            idle += 1;
            for node in 0..self.map.len() as Node {
                for arc in own.arcs(node).iter().take(REACH) {
                    let Some(anchor) = self.map[usize::from(arc.node)] else { continue };
                    for image in other.arcs(anchor).iter().take(REACH).map(|arc| arc.node) {
                        let (old, owner) =
                            (self.map[usize::from(node)], owners[usize::from(image)]);
                        let arcs =
                            1 + own.arcs(node).len() + owner.map_or(0, |o| own.arcs(o).len());
                        pace.advance(arcs);
                        taken += 2 * STEPS_PER_ARC * arcs as u64;
                        if taken > steps {
                            return steps;
                        }
                        if owner == Some(node) {
                            continue;
                        }
                        let before = self.assign(node, old, owner, Some(image));
                        let after = self.assign(node, Some(image), owner, old);
                        if after < before {
                            self.map[usize::from(node)] = old;
                            owner.inspect(|&o| self.map[usize::from(o)] = Some(image));
                            continue;
                        }
                        owners[usize::from(image)] = Some(node);
                        old.inspect(|&old| owners[usize::from(old)] = owner);
                        idle = if after > before { 0 } else { idle };
                    }
                }
            }
        }
        taken
    }

    /// Gives images to a node and perhaps a second, and returns what they and their edges gain.
    fn assign(
        &mut self,
        a: Node,
        image: Option<Node>,
        b: Option<Node>,
        other: Option<Node>,
    ) -> i64 {
        self.map[usize::from(a)] = image;
        b.inspect(|&b| self.map[usize::from(b)] = other);
        self.gain(a, None) + b.map_or(0, |b| self.gain(b, Some(a)))
    }

    fn gain(&self, node: Node, counted: Option<Node>) -> i64 {
        let Some(image) = self.map[usize::from(node)] else { return 0 };
        let Gains { keep, relabel, .. } = self.gains;
        let gain =
            |old, new| keep - relabel * i64::from(old as i32 != self.rows.numbers[new as usize]);
        let arcs = self.rows.adjacency.arcs(node).iter().filter(|arc| Some(arc.node) != counted);
        let edges = arcs.filter_map(|arc| {
            let end = self.map[usize::from(arc.node)]?;
            let (source, target) = if arc.is_incoming { (end, image) } else { (image, end) };
            Some(gain(self.goal.edge(source, target)?, arc.label).max(0))
        });
        let (old, new) = (self.goal.query.nodes(), self.graph.nodes());
        gain(old[usize::from(image)], new[usize::from(node)]) + edges.sum::<i64>()
    }
}
