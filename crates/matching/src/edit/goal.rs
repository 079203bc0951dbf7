//! A query and its costs, laid out once for all the graphs that it is compared with.

use std::cmp::Reverse;
use std::ops::Range;

use labelgraph::{Adjacency, Arc, Graph, Label, Node};
use memory::MakeRoom;

use super::Map;
use super::costs::{Costs, Gains, Score};
use super::counts::{Counts, Spread};
use super::lanes::{Lanes, WIDTH};

/// In place of a label: there is no such node, arc or loop.
pub const ABSENT: i32 = -1;
/// A graph's label that the query does not have.
pub const FOREIGN: i32 = -2;

/// Eight of the query's nodes. Each node is a *column*, and they are in order of falling degree.
pub struct Chunk {
    pub labels: Lanes,
    pub loops: Lanes,
    pub degrees: Lanes,
    /// The first of these has each node's first arc, and so on.
    pub slots: Range<usize>,
}

/// An arc, or none, of each of a chunk's nodes. Loops are not arcs here.
#[derive(Clone, Copy)]
pub struct Slot {
    pub labels: Lanes,
    /// 1 if it is incoming, and otherwise 0.
    pub ways: Lanes,
    /// The column at its other end.
    pub ends: Lanes,
}

pub struct Goal {
    pub(super) query: Graph,
    pub(super) costs: Costs,
    pub(super) adjacency: Adjacency,
    /// The node of each column.
    pub(super) nodes: Vec<Node>,
    pub(super) chunks: Vec<Chunk>,
    pub(super) slots: Vec<Slot>,
    /// The places among the slots of each edge's two arcs.
    pub(super) reverses: Vec<[u32; 2]>,
    counts: Counts,
    /// Takes a bound below any rounding of the distance.
    margin: f64,
}

impl Goal {
    pub fn new(query: Graph, costs: Costs) -> Self {
        let adjacency = Adjacency::of(&query);
        let arcs = |node: Node| adjacency.arcs(node).iter().filter(move |arc| arc.node != node);
        let degrees =
            memory::collect((0..query.nodes().len() as Node).map(|node| arcs(node).count()));
        let mut nodes = memory::collect(0..query.nodes().len() as Node);
        nodes.sort_unstable_by_key(|&node| (Reverse(degrees[usize::from(node)]), node));

        let absent = Lanes::all(ABSENT);
        let (mut chunks, mut slots) = (Vec::new(), Vec::new());
        // Each node's column, and the place of its next arc.
        let mut places = memory::filled((0, 0), nodes.len());
        for (first, members) in (0..).step_by(WIDTH).zip(nodes.chunks(WIDTH)) {
            let range = slots.len()..slots.len() + degrees[usize::from(members[0])];
            let empty = Slot { labels: absent, ways: absent, ends: Lanes::ZERO };
            slots.make_room(range.len()).resize(range.end, empty);
            let mut chunk =
                Chunk { labels: absent, loops: absent, degrees: Lanes::ZERO, slots: range };
            for (lane, node) in members.iter().map(|&node| usize::from(node)).enumerate() {
                chunk.labels.0[lane] = query.nodes()[node] as i32;
                chunk.degrees.0[lane] = degrees[node] as i32;
                places[node] = (first + lane, chunk.slots.start * WIDTH + lane);
            }
            chunks.make_room(1).push(chunk);
        }
        let mut reverses = memory::with_capacity(query.edges().len());
        for edge in query.edges() {
            let [from, to] = [edge.source, edge.target].map(usize::from);
            if from == to {
                let column = places[from].0;
                chunks[column / WIDTH].loops.0[column % WIDTH] = edge.label as i32;
                continue;
            }
            let sides = [
                (places[from], places[to], false),
                (places[to], places[from], query.is_directed()),
            ];
            for ((_, place), (end, _), is_incoming) in sides {
                let (slot, lane) = (&mut slots[place / WIDTH], place % WIDTH);
                slot.labels.0[lane] = edge.label as i32;
                (slot.ways.0[lane], slot.ends.0[lane]) = (is_incoming.into(), end as i32);
            }
            reverses.push([from, to].map(|node| places[node].1 as u32));
            places[from].1 += WIDTH;
            places[to].1 += WIDTH;
        }
        let (counts, margin) =
            (Counts::of(&query), if costs.are_round() { 1.0 } else { 1.0 - 1e-12 });
        Self { query, costs, adjacency, nodes, chunks, slots, reverses, counts, margin }
    }

    pub fn query(&self) -> &Graph {
        &self.query
    }

    pub fn costs(&self) -> Costs {
        self.costs
    }

    /// None of these graphs is nearer to the query.
    #[inline(always)]
    pub fn bound(&self, graphs: &Spread) -> f64 {
        graphs.bound(&self.counts, self.costs) * self.margin
    }

    pub(super) fn gains(&self, graph: &Graph) -> Gains {
        Gains::new(self.costs, [graph, &self.query].map(|g| g.nodes().len() + g.edges().len()))
    }

    /// The arcs of a column, as their labels, ways and other ends.
    pub(super) fn arcs(&self, column: usize) -> impl Iterator<Item = (i32, i32, usize)> {
        let (chunk, lane) = (&self.chunks[column / WIDTH], column % WIDTH);
        let slots = self.slots[chunk.slots.clone()].iter().take(chunk.degrees.0[lane] as usize);
        slots.map(move |s| (s.labels.0[lane], s.ways.0[lane], s.ends.0[lane] as usize))
    }

    /// Gives each of a graph's labels the number that it has in the query.
    pub(super) fn translate(&self, graph: &Graph, numbers: &mut Vec<i32>) {
        let mut own = self.query.labels().zip(0..).peekable();
        numbers.clear();
        numbers.make_room(graph.labels().len()).extend(graph.labels().map(|label| {
            while own.next_if(|(own, _)| own.bytes().lt(label.bytes())).is_some() {}
            own.next_if(|(own, _)| own.bytes().eq(label.bytes()))
                .map_or(FOREIGN, |(_, number)| number)
        }));
    }

    /// The label of the query's edge from one node to another.
    pub(super) fn edge(&self, source: Node, target: Node) -> Option<Label> {
        let arcs = self.adjacency.arcs(source);
        let next = arcs.partition_point(|arc| arc.node < target);
        arcs.get(next)
            .filter(|&&Arc { node, is_incoming, .. }| node == target && !is_incoming)
            .map(|arc| arc.label)
    }

    /// `numbers` are the graph's labels, translated.
    pub(super) fn score(&self, graph: &Graph, numbers: &[i32], map: &Map) -> Score {
        let is_changed = |old: Label, new: Label| old as i32 != numbers[new as usize];
        let nodes = map.iter().zip(graph.nodes()).filter_map(|(&image, &label)| {
            Some(is_changed(self.query.nodes()[usize::from(image?)], label))
        });
        let edges = graph.edges().iter().filter_map(|edge| {
            let old = self.edge(map[usize::from(edge.source)]?, map[usize::from(edge.target)]?)?;
            Some(is_changed(old, edge.label)).filter(|&is| !is || self.costs.relabels_edges())
        });
        nodes.chain(edges).fold(Score::default(), |score, is_changed| Score {
            kept: score.kept + 1,
            relabelled: score.relabelled + i64::from(is_changed),
        })
    }
}
