//! Graphs for the tests. The golden fingerprints depend on these staying as they are.

use std::collections::HashMap;

use labelgraph::{Graph, Node};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

pub type Pairs = Vec<(usize, usize)>;

pub fn labelled(
    is_directed: bool,
    nodes: impl IntoIterator<Item = &'static str>,
    edges: impl IntoIterator<Item = (usize, usize, &'static str)>,
) -> Graph {
    let edges = edges.into_iter().map(|(a, b, label)| (a as Node, b as Node, label));
    Graph::new(is_directed, nodes, edges, &|| ()).unwrap()
}

/// A graph without labels, whose last node has an edge.
pub fn plain(is_directed: bool, edges: &[(usize, usize)]) -> Graph {
    let nodes = edges.iter().map(|&(a, b)| a.max(b) + 1).max().unwrap_or(0);
    labelled(is_directed, vec![""; nodes], edges.iter().map(|&(a, b)| (a, b, "")))
}

pub fn shuffled(graph: &Graph, random: &mut SmallRng) -> Graph {
    let mut positions: Vec<_> = (0..graph.nodes().len() as Node).collect();
    positions.shuffle(random);
    graph.renumbered(&positions)
}

/// A number below `bound` that depends on no library, as the golden graphs must not.
pub fn draw(state: &mut u64, bound: usize) -> usize {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) as usize % bound
}

pub fn pairs_where(nodes: usize, is_edge: impl Fn(usize, usize) -> bool) -> Pairs {
    let all = (0..nodes).flat_map(|a| (0..nodes).map(move |b| (a, b)));
    all.filter(|&(a, b)| a != b && is_edge(a, b)).collect()
}

pub fn side_by_side(parts: impl IntoIterator<Item = Pairs>) -> Pairs {
    let (mut edges, mut start) = (Pairs::new(), 0);
    for part in parts {
        edges.extend(part.iter().map(|&(a, b)| (start + a, start + b)));
        start += part.iter().map(|&(a, b)| a.max(b) + 1).max().unwrap();
    }
    edges
}

pub fn tree(nodes: usize, mut parent: impl FnMut(usize) -> usize) -> Pairs {
    (1..nodes).map(|node| (parent(node), node)).collect()
}

pub fn cycle(nodes: usize) -> Pairs {
    (0..nodes).map(|node| (node, (node + 1) % nodes)).collect()
}

pub fn torus(side: usize, steps: &[(usize, usize)]) -> Pairs {
    let step = |n: usize, (x, y): (usize, usize)| (n / side + x) % side * side + (n + y) % side;
    (0..side * side).flat_map(|n| steps.iter().map(move |&by| (n, step(n, by)))).collect()
}

pub fn shrikhande() -> Pairs {
    torus(4, &[(0, 1), (1, 0), (1, 1)])
}

pub fn rook(side: usize) -> Pairs {
    torus(side, &(1..side).flat_map(|by| [(0, by), (by, 0)]).collect::<Vec<_>>())
}

pub fn paley(prime: usize) -> Pairs {
    (0..prime).flat_map(|a| (1..prime).map(move |x| (a, (a + x * x) % prime))).collect()
}

/// A cycle and a random matching, in which every node has three neighbours.
pub fn cubic(nodes: usize, mut seed: u64) -> Pairs {
    loop {
        let mut left: Vec<_> = (0..nodes).collect();
        let mut take = || left.swap_remove(draw(&mut seed, left.len()));
        let matching: Pairs = (0..nodes / 2).map(|_| (take(), take())).collect();
        if matching.iter().all(|&(a, b)| ![1, nodes - 1].contains(&a.abs_diff(b))) {
            return [cycle(nodes), matching].concat();
        }
    }
}

/// The graph of Cai, Fürer and Immerman over a cubic one. Only the parity of `twists` matters.
pub fn cfi(base: &[(usize, usize)], twists: usize) -> Pairs {
    let (mut edges, mut degrees) = (Pairs::new(), vec![0; base.len() * 2 / 3]);
    for (index, &(a, b)) in base.iter().enumerate() {
        let [from, to] = [a, b].map(|node| {
            let way = degrees[node];
            degrees[node] += 1;
            let port = 10 * node + 4 + 2 * way;
            let subsets = [0b000, 0b011, 0b101, 0b110].into_iter().enumerate();
            edges.extend(subsets.map(|(i, subset)| (10 * node + i, port + (subset >> way & 1))));
            port
        });
        edges.extend([0, 1].map(|bit| (from + bit, to + (bit ^ usize::from(index < twists)))));
    }
    edges
}

/// A chain or ring of carbons, with CF3 and phenyl groups by turns.
pub fn polymer(is_directed: bool, units: usize, is_ring: bool) -> Graph {
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    for at in (0..units).map(|unit| 12 * unit) {
        nodes.extend(["C", "C", "C", "F", "F", "F", "C", "C", "C", "C", "C", "C"]);
        let single = [(0, 1), (0, 2), (2, 3), (2, 4), (2, 5), (1, 6)];
        edges.extend(single.map(|(a, b)| (at + a, at + b, "-")));
        edges.extend(cycle(6).into_iter().map(|(a, b)| (at + 6 + a, at + 6 + b, ":")));
        if is_ring || at + 12 < 12 * units {
            edges.push((at + 1, (at + 12) % (12 * units), "-"));
        }
    }
    labelled(is_directed, nodes, edges)
}

/// Graphs of at most `n` nodes, and 15 times as many edges. `n` is at least 300.
pub fn families(is_directed: bool, n: usize) -> Vec<(&'static str, Graph)> {
    let (side, dense, bits, mut seed) = (n.isqrt(), (15 * n).isqrt(), n.ilog2(), 1);
    let blade = |i: usize| [(0, 2 * i + 1), (2 * i + 1, 2 * i + 2), (2 * i + 2, 0)];
    let corner = |a: usize| (0..bits).map(move |bit| (a, a | 1 << bit)).filter(|(a, b)| a != b);
    let grid = torus(side, &[(0, 1), (1, 0)]).into_iter().filter(|(a, b)| a < b);
    let regular = |i: usize| if i.is_multiple_of(3) { rook(4) } else { shrikhande() };
    let shapes = [
        ("path", tree(n, |node| node - 1)),
        ("cycle", cycle(n)),
        ("star", tree(n, |_| 0)),
        ("disjoint edges", side_by_side(vec![vec![(0, 1)]; n / 2])),
        ("triangles", side_by_side(vec![cycle(3); n / 3])),
        ("mixed cycles", side_by_side((0..n / 12).map(|i| cycle(3 + i % 17)))),
        ("binary tree", tree(n, |node| (node - 1) / 2)),
        ("random tree", tree(n, |node| draw(&mut seed, node))),
        ("caterpillar", tree(n, |node| (node - 1) / 3 * 3)),
        ("windmill", (0..(n - 1) / 2).flat_map(blade).collect()),
        ("grid", grid.collect()),
        ("torus", torus(side, &[(0, 1), (1, 0)])),
        ("hypercube", (0..1 << bits).flat_map(corner).collect()),
        ("clique", pairs_where(dense, |_, _| true)),
        ("ordered clique", pairs_where(dense * 7 / 5, |a, b| a < b)),
        ("bipartite", pairs_where(2 * dense, |a, b| a < dense && b >= dense)),
        ("multipartite", pairs_where(dense / 3 * 3, |a, b| a / 3 != b / 3)),
        ("cycle of twins", pairs_where(dense / 3 * 7, |a, b| (a + 1) % 7 == b % 7)),
        ("cubic", cubic(n / 8 * 2, 2)),
        ("cubic pair", side_by_side([3, 4].map(|seed| cubic(n / 32 * 2, seed)))),
        ("rook", rook(side.min(40))),
        ("rook and Shrikhande", side_by_side((0..n / 16).map(regular))),
        ("Paley", paley(if n < 50_000 { 61 } else { 997 })),
        ("Paley tournament", paley(if n < 50_000 { 43 } else { 991 })),
        ("CFI", cfi(&cubic(side / 4 * 2, 5), 1)),
    ];
    let mut all = Vec::from(shapes.map(|(name, edges)| (name, plain(is_directed, &edges))));
    all.push(("isolated nodes", labelled(is_directed, vec![""; n], [])));
    all.push(("polymer", polymer(is_directed, n / 12, false)));
    all.push(("ring polymer", polymer(is_directed, n / 12, true)));
    all
}

/// Copies of a few nodes, with edges that a rotation of the copies keeps, so that labels, loops and
/// directions meet symmetry.
pub fn symmetric(seed: &mut u64, most_copies: usize, most_size: usize) -> Graph {
    let (copies, size) = (1 + draw(seed, most_copies), 1 + draw(seed, most_size));
    let (is_directed, labels, n) = (draw(seed, 2) == 0, 1 + draw(seed, 3), copies * size);
    let names = ["", "a", "é"];
    let unit: Vec<_> = (0..size).map(|_| names[draw(seed, labels) / 2]).collect();
    let mut edges = HashMap::new();
    for _ in 0..draw(seed, 2 * n + 1) {
        let (a, b, label) = (draw(seed, size), draw(seed, n), names[draw(seed, labels)]);
        for (a, b) in (0..copies).map(|copy| (a + copy * size, (b + copy * size) % n)) {
            edges.insert(if is_directed { (a, b) } else { (a.min(b), a.max(b)) }, label);
        }
    }
    labelled(is_directed, unit.repeat(copies), edges.into_iter().map(|((a, b), l)| (a, b, l)))
}
