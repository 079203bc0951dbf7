//! Random labelled graphs.

use std::rc::Rc;
use std::sync::Arc;

use buckets::scheme::Recipe;
use buckets::scheme::structure::{LabelGraph, Query};
use labelgraph::Graph;
use matching::edit::{Costs, Goal, Solver};
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::data::{Data, Value};

#[derive(Clone, Copy, Debug)]
pub struct Graphs;

impl Data for Graphs {
    type Class = LabelGraph;
    type Owned = Graph;
    type Goal = Goal;

    fn recipe(self) -> Box<dyn Recipe<Graph>> {
        Box::new(LabelGraph)
    }

    fn value(self, rng: &mut SmallRng) -> Option<Value<Self>> {
        rng.random_ratio(24, 25).then(|| self.any(rng))
    }

    fn any(self, rng: &mut SmallRng) -> Value<Self> {
        let count = [1, 2, 2, 3, 3, 3, 8][rng.random_range(0..7)];
        let nodes: Vec<_> =
            (0..count).map(|_| ["C", "N", "O", "S"][rng.random_range(0..4)]).collect();
        let edges = (1..count)
            .map(|node| (rng.random_range(0..node), node, ["-", "="][rng.random_range(0..2)]));
        Arc::new(Graph::new(false, nodes, edges, &|| ()).unwrap())
    }

    fn size(graph: &Graph) -> usize {
        graph.nodes().len()
    }

    fn goal(graph: &Graph, rng: &mut SmallRng) -> Goal {
        let prices = [(1.0, 1.0, 1.0), (0.0, 1.0, 1.0), (0.3, 2.0, 0.1), (1.0, 1.0, 3.0)];
        let &(insert, delete, relabel) = prices.choose(rng).unwrap();
        Goal::new(graph.clone(), Costs::new(insert, delete, relabel).unwrap())
    }

    fn distance(graph: &Graph, goal: &Goal) -> f64 {
        Solver::default().distance(graph, goal, &|| ()).unwrap()
    }

    fn query(order: Option<Goal>, ball: Option<(Goal, f64)>) -> Rc<Query> {
        let (orders, balls) = (Vec::from_iter(order), Vec::from_iter(ball));
        Rc::new(Query { orders, balls, conditions: Vec::new() })
    }
}
