//! Containment, against trying every map, and the signatures that screen for it.

mod small;

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::ControlFlow;

use labelgraph::{Graph, Node, text};
use matching::{Features, Matcher, Pattern, Signature};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use small::Small;

/// Every match that begins with `images`, in order.
fn all_matches(graph: &Small, query: &Small, is_induced: bool, images: &[Node]) -> Vec<Vec<Node>> {
    let image = |node: usize| usize::from(images[node]);
    let keeps = |(a, b): (usize, usize)| {
        let (wanted, found) = (query.edges[a][b], graph.edges[image(a)][image(b)]);
        wanted == found || wanted.is_none() && !is_induced
    };
    let is_sound = (0..images.len()).all(|node| query.nodes[node] == graph.nodes[image(node)])
        && query.pairs().filter(|&(a, b)| a.max(b) < images.len()).all(keeps);
    if !is_sound || images.len() == query.nodes.len() {
        return Vec::from_iter(is_sound.then(|| images.to_vec()));
    }
    let free = (0..graph.nodes.len() as Node).filter(|node| !images.contains(node));
    free.flat_map(|node| all_matches(graph, query, is_induced, &[images, &[node]].concat()))
        .collect()
}

/// Whether one graph contains another, which must be found within so many pauses.
fn contains_within(pauses: usize, graph: &Graph, query: &Graph) -> bool {
    let left = Cell::new(pauses);
    let pause = &|| left.set(left.get().checked_sub(1).expect("the search took too many steps"));
    Matcher::default().contains(graph, &Pattern::new(Cow::Borrowed(query), pause), pause)
}

fn smiles(input: &str) -> Graph {
    text::read(input, &|| ()).unwrap()
}

fn unlabelled(nodes: Node, edges: impl Iterator<Item = (Node, Node)>) -> Graph {
    Graph::new(false, vec![""; nodes.into()], edges.map(|(a, b)| (a, b, "")), &|| ()).unwrap()
}

#[test]
fn the_matches_are_those_of_brute_force() {
    let (rng, mut matcher) = (&mut SmallRng::seed_from_u64(0), Matcher::default());
    let mut outcomes = [0; 2];
    for _ in 0..20_000 {
        let (is_directed, nodes, fewer) =
            (rng.random(), rng.random_range(0..8), rng.random_range(0..7));
        let graph = Small::random(rng, is_directed, nodes);
        let query = match rng.random() {
            true => Small::random(rng, is_directed, fewer),
            false => graph.part(rng, fewer, 0.8),
        };
        let (host, pattern) = (graph.graph(), Pattern::new(Cow::Owned(query.graph()), &|| ()));
        for is_induced in [false, true] {
            let (expected, mut found) = (all_matches(&graph, &query, is_induced, &[]), Vec::new());
            matcher.matches((&host, &pattern), is_induced, &|| (), |images| {
                found.push(images.to_vec());
                ControlFlow::Continue(())
            });
            found.sort();
            assert_eq!(found, expected, "{graph:?} {query:?} {is_induced}");
            if !is_induced {
                assert_eq!(matcher.contains(&host, &pattern, &|| ()), !found.is_empty());
                outcomes[usize::from(found.is_empty())] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 5000), "{outcomes:?}");
}

#[test]
fn a_graph_contains_its_parts_and_has_all_their_bits() {
    let (rng, features) = (&mut SmallRng::seed_from_u64(1), &mut Features::default());
    for _ in 0..3000 {
        let (is_directed, nodes) = (rng.random(), rng.random_range(1..14));
        let graph = Small::random(rng, is_directed, nodes);
        let (fewer, chance) = (rng.random_range(0..=nodes), rng.random_range(0.5..=1.0));
        let graphs = [
            graph.graph(),
            graph.part(rng, fewer, chance).graph(),
            graph.part(rng, nodes, 1.0).graph(),
        ];
        assert!(contains_within(usize::MAX, &graphs[0], &graphs[1]));
        let [whole, part, shuffled] = graphs.map(|graph| Signature::of(&graph, features, drop));
        assert!(whole.covers(&part), "{graph:?}");
        assert_eq!(whole, shuffled, "{graph:?}");
    }
}

#[test]
fn a_large_graph_has_the_bits_of_its_parts() {
    let (rng, features) = (&mut SmallRng::seed_from_u64(2), &mut Features::default());
    for _ in 0..200 {
        let (is_directed, nodes) = (rng.random(), rng.random_range(20..200));
        let graph = Small::random(rng, is_directed, nodes);
        let fewer = rng.random_range(nodes / 2..=nodes);
        let graphs = [
            graph.graph(),
            graph.part(rng, fewer, 0.95).graph(),
            graph.part(rng, nodes, 1.0).graph(),
        ];
        let [whole, part, shuffled] = graphs.map(|graph| Signature::of(&graph, features, drop));
        assert!(whole.covers(&part) && whole == shuffled);
    }
}

#[test]
fn parts_of_a_query_do_not_share_nodes() {
    for (graph, query, expected) in
        [("CCO", "O.O", false), ("OCCO", "O.O", true), ("CCO", "CO.C", true), ("CO", "CO.C", false)]
    {
        assert_eq!(contains_within(0, &smiles(graph), &smiles(query)), expected);
    }
}

#[test]
fn like_parts_are_not_tried_in_every_order() {
    let fluorinated = "C(F)(F)".repeat(6);
    assert!(!contains_within(
        1,
        &smiles(&format!("{fluorinated}C.N")),
        &smiles("F.F.F.F.F.F.F.CN")
    ));
    let star = |rays| (1..=rays).map(|ray| (0, ray));
    let (fan, with_tail) = (unlabelled(45, star(40)), unlabelled(42, star(40).chain([(40, 41)])));
    assert!(!contains_within(10, &unlabelled(45, star(40).chain([(42, 43)])), &with_tail));
    assert!(contains_within(10, &fan, &unlabelled(40, star(39))));
}

#[test]
fn a_path_at_the_limit_is_matched_without_recursion() {
    let path = |nodes: Node| unlabelled(nodes, (1..nodes).map(|node| (node - 1, node)));
    let cycle = unlabelled(Node::MAX, (0..Node::MAX).map(|node| (node, (node + 1) % Node::MAX)));
    assert!(contains_within(2000, &cycle, &path(Node::MAX)));
    assert!(contains_within(2000, &path(Node::MAX), &path(Node::MAX)));
    assert!(contains_within(2000, &path(Node::MAX), &path(Node::MAX - 1)));
    assert!(!contains_within(2000, &path(Node::MAX), &cycle));
}

#[test]
fn direction_is_never_ignored() {
    let [directed, undirected] = [true, false].map(|is| Graph::new(is, [], [], &|| ()).unwrap());
    assert!(
        !contains_within(0, &directed, &undirected) && !contains_within(0, &undirected, &directed)
    );
}
