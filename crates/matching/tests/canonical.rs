//! The canonical form, against brute force, known counts and graphs that are known to be hard.

#[path = "canonical/definition.rs"]
mod definition;
#[path = "canonical/graphs.rs"]
mod graphs;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use labelgraph::{Edge, Graph, Label, Node};
use matching::{are_isomorphic, canonical_form, fingerprint};
use rand::SeedableRng;
use rand::rngs::SmallRng;

use graphs::*;

fn form(graph: &Graph) -> Graph {
    canonical_form(graph, &|| ())
}

/// The least of a graph's renumberings, found by trying them all.
fn brute_force(graph: &Graph) -> (bool, Vec<String>, Vec<Label>, Vec<Edge>) {
    let n = graph.nodes().len();
    let renumberings = (0..(1..=n).product()).map(|mut index: usize| {
        let mut positions: Vec<_> = (0..n as Node).collect();
        for last in 1..n {
            positions.swap(last, index % (last + 1));
            index /= last + 1;
        }
        let renumbered = graph.renumbered(&positions);
        (renumbered.nodes().to_vec(), renumbered.edges().to_vec())
    });
    let (nodes, edges) = renumberings.min().unwrap();
    (graph.is_directed(), graph.labels().map(String::from).collect(), nodes, edges)
}

#[test]
fn tiny_graphs_are_isomorphic_when_brute_force_says_so() {
    let (mut seed, mut random) = (1, SmallRng::seed_from_u64(1));
    let shapes = [(1, 5), (2, 3), (3, 2), (6, 1)].into_iter().cycle().take(1200);
    let graphs = shapes.map(|(copies, size)| symmetric(&mut seed, copies, size));
    let graphs = graphs.map(|graph| shuffled(&graph, &mut random));
    let all: Vec<_> = graphs.map(|g| (brute_force(&g), fingerprint(&g, &|| ()), g)).collect();
    for (least, print, graph) in &all {
        assert_eq!(brute_force(&form(graph)), *least);
        for (other_least, other_print, other) in &all {
            assert_eq!(print == other_print, least == other_least, "{graph:?} {other:?}");
            assert_eq!(are_isomorphic(graph, other, &|| ()), least == other_least);
        }
    }
}

/// Counts the graphs of each size, by adding a node in every way to those of the size before.
fn class_counts(is_directed: bool, has_loops: bool, sizes: usize) -> Vec<usize> {
    let mut classes = vec![labelled(is_directed, [], [])];
    let grow = |new: usize| {
        let mut choices: Pairs = (0..new + usize::from(has_loops)).map(|old| (old, new)).collect();
        choices.extend((0..new).filter(|_| is_directed).map(|old| (new, old)));
        let mut found = HashMap::new();
        for (graph, mask) in
            classes.iter().flat_map(|g| (0..1 << choices.len()).map(move |m| (g, m)))
        {
            let old = graph.edges().iter().map(|e| (e.source.into(), e.target.into(), ""));
            let added = choices.iter().enumerate().filter(|(bit, _)| mask >> bit & 1 == 1);
            let edges = old.chain(added.map(|(_, &(a, b))| (a, b, "")));
            let grown = labelled(is_directed, vec![""; new + 1], edges);
            found.insert(fingerprint(&grown, &|| ()), grown);
        }
        classes = found.into_values().collect();
        classes.len()
    };
    (0..sizes).map(grow).collect()
}

#[test]
fn there_are_as_many_forms_as_the_oeis_counts_graphs() {
    assert_eq!(class_counts(false, false, 7), [1, 2, 4, 11, 34, 156, 1044], "A000088");
    assert_eq!(class_counts(true, false, 5), [1, 3, 16, 218, 9608], "A000273");
    assert_eq!(class_counts(false, true, 6), [2, 6, 20, 90, 544, 5096], "A000666");
}

#[test]
fn shuffling_changes_no_family() {
    let mut random = SmallRng::seed_from_u64(2);
    for (name, graph) in [false, true].into_iter().flat_map(|way| families(way, 1000)) {
        let expected = form(&graph);
        for _ in 0..2 {
            assert!(form(&shuffled(&graph, &mut random)) == expected, "{name}");
        }
    }
}

#[test]
fn shuffling_changes_no_symmetric_graph() {
    let (mut seed, mut random) = (3, SmallRng::seed_from_u64(3));
    for _ in 0..5000 {
        let graph = symmetric(&mut seed, 12, 4);
        assert_eq!(form(&shuffled(&graph, &mut random)), form(&graph));
    }
}

#[test]
fn the_largest_graphs_fit_a_small_stack() {
    let work = || {
        let (n, mut random) = (labelgraph::MAX_NODES, SmallRng::seed_from_u64(4));
        for edges in
            [tree(n, |node| node - 1), tree(n, |node| (node - 1) / 2), tree(n, |_| 0), cycle(n)]
        {
            let graph = plain(false, &edges);
            assert!(are_isomorphic(&graph, &shuffled(&graph, &mut random), &|| ()));
        }
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(work).unwrap().join().unwrap();
}

/// Pauses measure work on any machine. Work that is quadratic in the nodes would take about 16,000.
#[test]
fn symmetry_alone_does_not_make_work_quadratic() {
    let mut random = SmallRng::seed_from_u64(11);
    for (name, graph) in families(false, 8000) {
        // These are searched to a depth that grows with their size.
        if ["rook", "CFI"].contains(&name) {
            continue;
        }
        let pauses = Cell::new(0);
        canonical_form(&shuffled(&graph, &mut random), &|| pauses.set(pauses.get() + 1));
        assert!(pauses.get() < 4000, "{name}: {pauses:?}");
    }
}

#[test]
fn graphs_that_refinement_confuses_are_told_apart() {
    let mut random = SmallRng::seed_from_u64(5);
    let mut agree = |a: &Pairs, b: &Pairs| {
        let [a, b] = [a, b].map(|edges| shuffled(&plain(false, edges), &mut random));
        are_isomorphic(&a, &b, &|| ())
    };
    assert!(!agree(&cycle(7), &side_by_side([cycle(3), cycle(4)])));
    assert!(!agree(&shrikhande(), &rook(4)));
    for base in (4..=40).step_by(2).map(|nodes| cubic(nodes, 6)) {
        assert!(!agree(&cfi(&base, 0), &cfi(&base, 1)));
        assert!(agree(&cfi(&base, 0), &cfi(&base, 2)));
        assert!(agree(&cfi(&base, 1), &cfi(&base, 3)));
    }
}

#[test]
fn direction_counts_even_without_edges() {
    let graphs = [false, true].map(|way| [labelled(way, [], []), labelled(way, [""], [])]);
    let prints = graphs.as_flattened().iter().map(|graph| fingerprint(graph, &|| ()));
    assert_eq!(prints.collect::<HashSet<_>>().len(), 4);
}

#[test]
fn a_pause_can_cancel_at_any_stage() {
    let graph = plain(false, &side_by_side([torus(30, &[(0, 1), (1, 0)]), cubic(1000, 7)]));
    let calls = Cell::new(0);
    let run = |limit: usize| {
        calls.set(0);
        let pause = || {
            if calls.replace(calls.get() + 1) == limit {
                resume_unwind(Box::new(()));
            }
        };
        catch_unwind(AssertUnwindSafe(|| fingerprint(&graph, &pause)))
    };
    assert!(run(usize::MAX).is_ok());
    let total = calls.get();
    assert!(total > 20);
    assert!((0..total).all(|limit| run(limit).is_err()));
}

#[test]
fn the_form_is_the_one_that_is_defined() {
    let mut seed = 8;
    let mut graphs: Vec<_> = (0..800).map(|_| symmetric(&mut seed, 6, 4)).collect();
    let shapes = [
        shrikhande(),
        paley(13),
        cubic(20, 9),
        // These two have leaves with equal traces, between which the certificates decide.
        cubic(12, 29),
        cubic(14, 1),
        cfi(&cubic(4, 9), 1),
        side_by_side([cubic(10, 1), cubic(10, 2), cubic(10, 3), cubic(8, 4)]),
        side_by_side([cycle(3), cycle(4), cycle(8)]),
        pairs_where(14, |a, b| (a + 1) % 7 == b % 7),
    ];
    for is_directed in [false, true] {
        graphs.extend(shapes.iter().map(|edges| plain(is_directed, edges)));
        graphs.push(polymer(is_directed, 3, true));
    }
    for graph in graphs {
        assert_eq!(form(&graph), definition::canonical_form(&graph));
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The expected values are the SHA-256 of `01 00 00 00`, and of `01 04 01 03 01 01 01 2d 43 4f 05
/// 04 02`, which follow from the description of the stored form.
#[test]
fn a_fingerprint_is_a_version_and_the_hash_of_the_stored_form() {
    let of = |graph| hex(&fingerprint(&graph, &|| ()));
    let (empty, methanol) = (labelled(false, [], []), labelled(false, ["O", "C"], [(0, 1, "-")]));
    assert_eq!(of(empty), "0167abdd721024f0ff4e0b3f4c2fc13bc5bad42d0b7851d456d88d203d15aaa450");
    assert_eq!(of(methanol), "0133cc10ab6b7c435a5869ee9ccbcea89e7154472cf5c87925085ae2a2075efe69");
}

/// The first eight bytes of each family's hash, undirected and directed. Users have stored such
/// values, so a difference is a fault in the code, and never a reason to change this table.
const GOLDEN: [(&str, &str, &str); 28] = [
    ("path", "e748ea0b5a24cdc0", "a8a6a3821b0e2c41"),
    ("cycle", "1d5d627b7ddc1877", "40610a3fc72f5160"),
    ("star", "8f39a675d3755053", "ad4b6aee3a0e0618"),
    ("disjoint edges", "f79e3aad423500e9", "5a11d3bdc534abe8"),
    ("triangles", "f5a7b4b71e928785", "e71c9836a008de86"),
    ("mixed cycles", "4ef2fc5bf2fdbd86", "9cb7ab508332db99"),
    ("binary tree", "1002d7ea0a686013", "ce5939a2e8a0ff24"),
    ("random tree", "efd4e2d2eafd881a", "3b292b4781983e41"),
    ("caterpillar", "3afb36c4aab08464", "999c874a8d355212"),
    ("windmill", "48777a68611a274f", "fd66d37c955ad869"),
    ("grid", "25d8a88b9f60b6f5", "61259336d3361fde"),
    ("torus", "d705266f63a5114b", "3f1f7d8d1d7175c5"),
    ("hypercube", "a630e870e329fcdc", "90c708502df9a6b7"),
    ("clique", "d9cc23931d6881f0", "30a9dcaa7335bc68"),
    ("ordered clique", "59c0546c7f0ba620", "41558e44a6cbda9c"),
    ("bipartite", "f86cb47badd3509f", "1ec33ee0dc2bce1b"),
    ("multipartite", "ea3b5eaf92cdc103", "5cf174bfa5867f8d"),
    ("cycle of twins", "2d903415e96b295c", "480f3487025fafcb"),
    ("cubic", "54b77d14768de91f", "d68f7ae8504c1208"),
    ("cubic pair", "23d67f8e289e1994", "625adf9c82ced630"),
    ("rook", "ec099e1db815defa", "719430334a97aa74"),
    ("rook and Shrikhande", "4ef7ff5231858246", "fa725d8cff9b11c0"),
    ("Paley", "7456a546b53b3dd7", "7ecc53050dd5a5b3"),
    ("Paley tournament", "b7a7eeb358cde78c", "7984307fa1abd52c"),
    ("CFI", "84899b5184c234a7", "69df47483818bc63"),
    ("isolated nodes", "6ac1b141b9befcee", "47f653ece80e6cf2"),
    ("polymer", "fc1ee38144f8d553", "0a5c23ebc5611af4"),
    ("ring polymer", "f08eb7fbeb4089d5", "4b04fbf7cdb76006"),
];

#[test]
fn fingerprints_never_change() {
    let found = families(false, 400).into_iter().zip(families(true, 400));
    for (((name, undirected), (_, directed)), expected) in found.zip(GOLDEN) {
        let [a, b] = [undirected, directed].map(|graph| hex(&fingerprint(&graph, &|| ())[1..9]));
        assert_eq!((name, a.as_str(), b.as_str()), expected);
    }
    let (mut seed, mut combined) = (10, [0; 33]);
    for _ in 0..2000 {
        let print = fingerprint(&symmetric(&mut seed, 12, 4), &|| ());
        combined.iter_mut().zip(print).for_each(|(byte, other)| *byte ^= other);
    }
    assert_eq!(hex(&combined[1..9]), "497ac92c8c867110");
}
