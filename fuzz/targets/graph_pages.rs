//! Damaged indexes of `labelgraph`.

#![no_main]

mod damage;

use std::borrow::Borrow;
use std::rc::Rc;
use std::sync::LazyLock;

use buckets::scheme::structure::{LabelGraph, Query};
use labelgraph::Graph;
use matching::edit::{Costs, Goal};
use matching::{Condition, Relation};

use damage::{Data, Sample};

static SAMPLES: LazyLock<[Sample<Trees>; 1]> =
    LazyLock::new(|| [Sample::new(Box::new(LabelGraph), 3, 300)]);

struct Trees;

/// One in 150 has labels so long that its payload spans pages.
fn tree(number: u16) -> Graph {
    let (count, length) = if number % 150 == 2 { (40, 250) } else { (1 + number % 5, 1) };
    let labels = Vec::from_iter((0..count).map(|n| format!("{:length$}", n + number / 5 % 7)));
    let edges = (1..count).map(|node| (number % node, node, ["-", "="][usize::from(number % 2)]));
    Graph::new(false, labels.iter().map(String::as_str), edges, &|| ()).unwrap()
}

impl Data for Trees {
    type Class = LabelGraph;

    fn value(number: u16, _: usize) -> impl Borrow<Graph> {
        tree(number)
    }

    fn queries(_: usize) -> Vec<Rc<Query>> {
        let goal = || Goal::new(tree(3), Costs::UNIT);
        let related = |relation, query| Query {
            conditions: vec![Condition::new(relation, query, &|| ())],
            ..Query::default()
        };
        let queries = [
            Query { orders: vec![goal()], balls: vec![(goal(), 1e4)], conditions: Vec::new() },
            related(Relation::Contains, Graph::default()),
            related(Relation::IsContainedIn, tree(4)),
            related(Relation::IsIsomorphicTo, tree(3)),
            Query::default(),
        ];
        queries.map(Rc::new).into()
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| Sample::fuzz(&*SAMPLES, input));
