//! Edit distance, its bounds and its paths, against a trial of every map.

mod small;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use labelgraph::{Graph, Node, Pause, text};
use matching::edit::{Bounds, Costs, Counts, Goal, Solver, Spread, edits};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use small::Small;

const NEVER: Pause = &|| ();

/// To insert, to delete and to relabel.
type Prices = [f64; 3];

const PRICES: [Prices; 14] = [
    [1.0, 1.0, 1.0],
    [1.0, 1.0, 1.0],
    [0.0, 1.0, 1.0],
    [1.0, 0.0, 0.5],
    [1.0, 1.0, 0.0],
    [1.0, 1.0, 2.0],
    [1.0, 2.0, 5.0],
    [1.0, 1.0, 1000.0],
    [0.1, 0.7, 0.3],
    [3.0, 0.25, 1e-7],
    [0.577, 1.414, 1.732],
    [1e100, 1e99, 3e99],
    [0.0, 0.0, 1.0],
    [0.0, 0.0, 0.0],
];

fn goal(query: &Graph, [insert, delete, relabel]: Prices) -> Goal {
    Goal::new(query.clone(), Costs::new(insert, delete, relabel).unwrap())
}

fn change(old: Option<&str>, new: Option<&str>, [insert, delete, relabel]: Prices) -> f64 {
    match (old, new) {
        _ if old == new => 0.0,
        (None, _) => insert,
        (_, None) => delete,
        _ => relabel.min(insert + delete),
    }
}

/// The least cost of any map that starts with these images of the query's nodes.
fn brute_force(
    graph: &Small,
    query: &Small,
    prices: Prices,
    images: &mut Vec<Option<usize>>,
) -> f64 {
    if images.len() < query.nodes.len() {
        let choices = (0..graph.nodes.len()).map(Some).chain([None]);
        return choices.fold(f64::INFINITY, |least, image| {
            if image.is_some() && images.contains(&image) {
                return least;
            }
            images.push(image);
            let cost = brute_force(graph, query, prices, images);
            images.pop();
            least.min(cost)
        });
    }
    // A node that is deleted and inserted again loses its edges, so that is another map.
    let nodes = images.iter().zip(&query.nodes).map(|(image, &old)| match image {
        Some(image) => f64::from(graph.nodes[*image] != old) * prices[2],
        None => prices[1],
    });
    let edges = query.pairs().map(|(a, b)| {
        let new = images[a].zip(images[b]).and_then(|(a, b)| graph.edges[a][b]);
        change(query.edges[a][b], new, prices)
    });
    let is_new = |node| !images.contains(&Some(node));
    let new_edges =
        graph.pairs().filter(|&(a, b)| graph.edges[a][b].is_some() && (is_new(a) || is_new(b)));
    let inserted = (0..graph.nodes.len()).filter(|&node| is_new(node)).count() + new_edges.count();
    nodes.chain(edges).sum::<f64>() + inserted as f64 * prices[0]
}

fn is_close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-12 * a.max(b)
}

/// Carries out the solver's last path on the query, and checks each step, the result and the cost.
fn check_path(solver: &Solver, graph: &Graph, goal: &Goal, distance: f64) {
    // A node is known by its number in the query, or else by that in the graph.
    type Name = Result<Node, Node>;
    let (query, mut cost) = (goal.query(), 0.0);
    let key = |mut ends: Vec<Name>| {
        ends.sort_by_key(|&end| (!query.is_directed()).then_some(end));
        ends
    };
    let nodes = (0..).zip(query.nodes()).map(|(node, &label)| (vec![Ok(node)], label));
    let edges = query.edges().iter().map(|e| (vec![Ok(e.source), Ok(e.target)], e.label));
    let mut parts: BTreeMap<_, _> = nodes.chain(edges).map(|(k, l)| (k, query.label(l))).collect();
    edits(graph, goal, solver.map(), |edit| {
        let ends = edit.query_nodes().iter().zip(edit.graph_nodes());
        let ends = key(ends.map(|(own, other)| own.ok_or_else(|| other.unwrap())).collect());
        assert_eq!(parts.remove(&ends), edit.old_label, "{edit:?}");
        parts.extend(edit.new_label.map(|label| (ends, label)));
        assert!(parts.keys().flatten().all(|&end| parts.contains_key(&vec![end])), "{edit:?}");
        cost += edit.cost;
    });
    let names: Vec<_> = parts.keys().filter(|ends| ends.len() == 1).collect();
    let number = |name| names.iter().position(|ends| ends[0] == name).unwrap() as Node;
    let edges = parts.iter().filter(|(ends, _)| ends.len() == 2);
    let edges = edges.map(|(ends, &label)| (number(ends[0]), number(ends[1]), label));
    let labels = names.iter().map(|&name| parts[name]);
    let result = Graph::new(query.is_directed(), labels, edges, NEVER).unwrap();
    assert!(matching::are_isomorphic(&result, graph, NEVER) && is_close(cost, distance));
}

/// Checks that every other way to ask agrees with the distance, which it returns.
fn check_all_ways(solver: &mut Solver, graph: &Graph, goal: &Goal) -> f64 {
    let distance = solver.distance(graph, goal, NEVER).unwrap();
    check_path(solver, graph, goal, distance);
    assert!(solver.is_within(graph, goal, distance, NEVER).unwrap());
    assert!(!solver.is_within(graph, goal, distance.next_down(), NEVER).unwrap());
    assert!(goal.bound(&Spread::of(Counts::of(graph))) <= distance);
    for steps in [0, 3000, 100_000] {
        let Bounds { lower, upper } = solver.bounds(graph, goal, steps, NEVER);
        assert!(lower <= distance && distance <= upper, "{lower} {distance} {upper}");
        check_path(solver, graph, goal, upper);
    }
    let mut lower = solver.screen(graph, goal, distance, NEVER);
    loop {
        let bounds = solver.advance(graph, goal, lower, NEVER).unwrap();
        assert!(bounds.lower <= distance && distance <= bounds.upper);
        if bounds.lower == bounds.upper {
            return distance;
        }
        assert!(bounds.lower > lower);
        lower = bounds.lower;
    }
}

#[test]
fn small_pairs_have_the_distance_of_their_best_map() {
    let (mut rng, mut solver) = (SmallRng::seed_from_u64(0), Solver::default());
    for _ in 0..4000 {
        let (is_directed, prices) = (rng.random(), *PRICES.choose(&mut rng).unwrap());
        let [graph, query] = [(); 2].map(|()| {
            let count = rng.random_range(0..=6);
            Small::random(&mut rng, is_directed, count)
        });
        let expected = brute_force(&graph, &query, prices, &mut Vec::new());
        let found = check_all_ways(&mut solver, &graph.graph(), &goal(&query.graph(), prices));
        assert!(is_close(found, expected), "{found} {expected} {prices:?} {graph:?} {query:?}");
    }
}

fn sparse(rng: &mut SmallRng, is_directed: bool, count: usize) -> Small {
    let mut graphs = std::iter::repeat_with(|| Small::random(rng, is_directed, count));
    graphs.find(|graph| graph.graph().edges().len() < 2 * count).unwrap()
}

#[test]
fn a_part_is_as_far_from_the_whole_as_what_it_lacks() {
    let (mut rng, mut solver) = (SmallRng::seed_from_u64(1), Solver::default());
    let size = |graph: &Graph| (graph.nodes().len() + graph.edges().len()) as f64;
    for count in (8..26).cycle().take(108).chain([31, 33, 40]) {
        let is_directed = rng.random();
        let whole = sparse(&mut rng, is_directed, count);
        let (part, whole) = (whole.part(&mut rng, count - 1, 0.97).graph(), whole.graph());
        let lacking = size(&whole) - size(&part);
        assert_eq!(
            check_all_ways(&mut solver, &whole, &goal(&part, [2.0, 3.0, 1.0])),
            2.0 * lacking
        );
        assert_eq!(
            check_all_ways(&mut solver, &part, &goal(&whole, [2.0, 3.0, 1.0])),
            3.0 * lacking
        );
    }
}

#[test]
fn the_distance_is_the_same_from_either_side() {
    let (mut rng, mut solver) = (SmallRng::seed_from_u64(2), Solver::default());
    for _ in 0..200 {
        let (is_directed, [insert, delete, relabel]) =
            (rng.random(), *PRICES.choose(&mut rng).unwrap());
        let [a, b] = [7, 9].map(|count| sparse(&mut rng, is_directed, count).graph());
        let there = check_all_ways(&mut solver, &a, &goal(&b, [insert, delete, relabel]));
        assert!(is_close(
            there,
            check_all_ways(&mut solver, &b, &goal(&a, [delete, insert, relabel]))
        ));
    }
}

#[test]
fn the_counts_of_several_graphs_bound_each() {
    let (mut rng, mut solver) = (SmallRng::seed_from_u64(3), Solver::default());
    for _ in 0..2000 {
        let [query, graphs @ ..] = [(); 3].map(|()| {
            let (is_directed, count) = (rng.random_ratio(1, 8), rng.random_range(0..=6));
            Small::random(&mut rng, is_directed, count).graph()
        });
        let goal = goal(&query, *PRICES.choose(&mut rng).unwrap());
        let [a, b] = graphs.each_ref().map(|graph| Spread::of(Counts::of(graph)));
        for graph in &graphs {
            assert!(goal.bound(&a.union(&b)) <= solver.distance(graph, &goal, NEVER).unwrap());
        }
    }
}

fn ring(count: Node, step: Node) -> Graph {
    let edges = (0..count).flat_map(|a| {
        [1, step].map(|by| (a, ((u32::from(a) + u32::from(by)) % u32::from(count)) as Node, ""))
    });
    Graph::new(false, (0..count).map(|_| ""), edges, NEVER).unwrap()
}

#[test]
fn rings_that_colour_refinement_cannot_tell_apart_are_four_edits_apart() {
    let [one, two] = ["C1CCCCCC1", "C1CC1.C1CCC1"].map(|smiles| text::read(smiles, NEVER).unwrap());
    assert_eq!(check_all_ways(&mut Solver::default(), &one, &goal(&two, PRICES[0])), 4.0);
}

#[test]
fn the_largest_graphs_have_bounds_but_no_search() {
    let (graph, goal) = (ring(65_535, 2), goal(&ring(65_535, 3), PRICES[0]));
    let mut solver = Solver::default();
    let Bounds { lower, upper } = solver.bounds(&graph, &goal, u64::MAX, NEVER);
    assert!(lower < upper && upper <= 4.0 * 65_535.0);
    assert!(solver.distance(&graph, &goal, NEVER).is_err());
    assert_eq!(solver.distance(goal.query(), &goal, NEVER), Ok(0.0));
}

#[test]
fn a_solver_that_was_stopped_serves_again() {
    let (mut solver, pauses) = (Solver::default(), Cell::new(0));
    let pause = || {
        if pauses.replace(pauses.get() + 1) == 500 {
            resume_unwind(Box::new(()));
        }
    };
    let hopeless = || solver.distance(&ring(90, 7), &goal(&ring(90, 11), PRICES[0]), &pause);
    assert!(catch_unwind(AssertUnwindSafe(hopeless)).is_err());
    assert_eq!(check_all_ways(&mut solver, &ring(9, 2), &goal(&ring(9, 1), PRICES[0])), 9.0);
}
