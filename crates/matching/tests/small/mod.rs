//! Graphs small enough to try every map between them, as tables.

use labelgraph::{Graph, Node};
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

const LABELS: [&str; 3] = ["a", "b", ""];

#[derive(Clone, Debug)]
pub struct Small {
    pub is_directed: bool,
    pub nodes: Vec<&'static str>,
    /// Symmetric, unless the graph is directed.
    pub edges: Vec<Vec<Option<&'static str>>>,
}

impl Small {
    /// Sparse or dense, with or without loops, and with one label or several.
    pub fn random(rng: &mut SmallRng, is_directed: bool, count: usize) -> Self {
        let [node_labels, edge_labels] = [(); 2].map(|()| rng.random_range(1..=LABELS.len()));
        let density = [1.0, 2.0, 4.0, 8.0][rng.random_range(0..4)] / (count as f64).max(8.0);
        let loops = [0.0, 0.3][rng.random_range(0..2)];
        let nodes = (0..count).map(|_| LABELS[rng.random_range(0..node_labels)]).collect();
        let mut graph = Self { is_directed, nodes, edges: vec![vec![None; count]; count] };
        for (a, b) in graph.pairs() {
            let is_joined = rng.random_bool(if a == b { loops } else { density });
            graph.set(a, b, is_joined.then(|| LABELS[rng.random_range(0..edge_labels)]));
        }
        graph
    }

    /// Each place where there could be an edge.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (count, is_directed) = (self.nodes.len(), self.is_directed);
        (0..count).flat_map(move |a| (if is_directed { 0 } else { a }..count).map(move |b| (a, b)))
    }

    pub fn set(&mut self, a: usize, b: usize, label: Option<&'static str>) {
        self.edges[a][b] = label;
        if !self.is_directed {
            self.edges[b][a] = label;
        }
    }

    /// Some of its nodes in another order, with each of their edges by this chance.
    pub fn part(&self, rng: &mut SmallRng, count: usize, chance: f64) -> Self {
        let mut kept: Vec<_> = (0..self.nodes.len()).collect();
        kept.shuffle(rng);
        kept.truncate(count);
        let nodes = kept.iter().map(|&node| self.nodes[node]).collect();
        let mut part = Self { nodes, edges: vec![vec![None; kept.len()]; kept.len()], ..*self };
        for (a, b) in part.pairs() {
            part.set(a, b, self.edges[kept[a]][kept[b]].filter(|_| rng.random_bool(chance)));
        }
        part
    }

    pub fn graph(&self) -> Graph {
        let edges =
            self.pairs().filter_map(|(a, b)| Some((a as Node, b as Node, self.edges[a][b]?)));
        Graph::new(self.is_directed, self.nodes.iter().copied(), edges, &|| ()).unwrap()
    }
}
