//! The solver against independent, slow definitions.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use common::{Case, cases};
use ndarray::{Array2, array, s};
use transport::{Costs, Error, Isa, MAX_NODES, Workspace, coordinate_distances};

/// The square, padded cost matrix, indexed by (query node, graph node).
fn padded_costs(case: &Case) -> Array2<f64> {
    let nodes = case.graph.nrows().max(case.query.nrows());
    let at = |m: &Array2<f32>, row, column| f64::from(*m.get((row, column)).unwrap_or(&0.0));
    Array2::from_shape_fn((nodes, nodes), |(q, c)| {
        (0..case.graph.ncols())
            .map(|d| at(&case.query, q, d) - at(&case.graph, c, d))
            .map(|x| case.prices.1 * x.max(0.0) + case.prices.0 * (-x).max(0.0))
            .sum()
    })
}

/// The least cost over all permutations: the best way to give the first k rows each set of k columns.
fn brute_force(case: &Case) -> f64 {
    let costs = padded_costs(case);
    let mut best = vec![0.0; 1 << costs.nrows()];
    for set in 1..best.len() {
        let row = set.count_ones() as usize - 1;
        best[set] = (0..costs.nrows())
            .filter(|column| set >> column & 1 == 1)
            .map(|column| best[set ^ 1 << column] + costs[(row, column)])
            .fold(f64::INFINITY, f64::min);
    }
    best[best.len() - 1]
}

fn distance(workspace: &mut Workspace, case: &Case) -> f64 {
    workspace.distance(case.graph.view(), case.query.view(), case.costs(), &|| false).unwrap()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= 5e-6 * expected, "{actual} is not {expected}");
}

#[test]
fn distance_equals_brute_force_on_ties_and_extremes() {
    let mut workspace = Workspace::default();
    for case in cases(1, 30_000, 7).chain(cases(2, 500, 14)) {
        assert_close(distance(&mut workspace, &case), brute_force(&case));
    }
}

#[test]
fn large_one_column_graphs_match_in_sorted_order() {
    let mut workspace = Workspace::default();
    for mut case in cases(3, 150, 200) {
        case.graph = case.graph.slice(s![.., ..1]).to_owned();
        case.query = case.query.slice(s![.., ..1]).to_owned();
        let sorted =
            coordinate_distances(case.graph.view(), case.query.view(), case.costs(), &|| false);
        assert_close(distance(&mut workspace, &case), sorted.unwrap()[0]);
    }
}

#[test]
fn coordinate_distances_equal_brute_force_on_each_column() {
    for case in cases(4, 300, 6) {
        let actual =
            coordinate_distances(case.graph.view(), case.query.view(), case.costs(), &|| false);
        for (d, actual) in actual.unwrap().into_iter().enumerate() {
            let [graph, query] =
                [&case.graph, &case.query].map(|m| m.slice(s![.., d..=d]).to_owned());
            assert_close(actual, brute_force(&Case { graph, query, prices: case.prices }));
        }
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits_and_matching() {
    let mut portable = Workspace::with_isa(Isa::PORTABLE);
    let mut others: Vec<_> =
        Isa::available().into_iter().skip(1).map(Workspace::with_isa).collect();
    for case in cases(5, 3000, 40) {
        let solve = |workspace: &mut Workspace| {
            let pairs =
                workspace.matching(case.graph.view(), case.query.view(), case.costs(), &|| false);
            (distance(workspace, &case).to_bits(), pairs.unwrap())
        };
        let expected = solve(&mut portable);
        for workspace in &mut others {
            assert_eq!(solve(workspace), expected);
        }
    }
}

/// The test above compares the paths of one CPU. This digest is what x86-64 gives, so on another
/// architecture it compares the two.
#[test]
fn distances_and_matchings_have_the_same_bits_on_every_architecture() {
    let (mut workspace, mut digest) = (Workspace::default(), 0_u64);
    let mut add =
        |bits: u64| digest = (digest ^ bits).wrapping_mul(0x100_0000_01b3).rotate_left(29);
    for case in cases(5, 3000, 40) {
        add(distance(&mut workspace, &case).to_bits());
        let pairs =
            workspace.matching(case.graph.view(), case.query.view(), case.costs(), &|| false);
        for pair in pairs.unwrap() {
            add(pair.graph_node.map_or(u64::MAX, |node| node as u64));
            add(pair.query_node.map_or(u64::MAX, |node| node as u64));
            add(pair.cost.to_bits());
        }
    }
    assert_eq!(format!("{digest:016x}"), "e0bb1c44ccb7252f");
}

#[test]
fn edit_distance_is_symmetric_to_the_bit() {
    let mut workspace = Workspace::default();
    for case in cases(6, 5000, 20) {
        let mut edit = |a: &Array2<f32>, b: &Array2<f32>| {
            workspace.distance(a.view(), b.view(), Costs::EDIT, &|| false).unwrap().to_bits()
        };
        assert_eq!(edit(&case.graph, &case.query), edit(&case.query, &case.graph));
    }
}

#[test]
fn matching_is_one_to_one_and_its_costs_sum_to_the_distance() {
    let mut workspace = Workspace::default();
    for case in cases(7, 2000, 20) {
        let pairs =
            workspace.matching(case.graph.view(), case.query.view(), case.costs(), &|| false);
        let (pairs, costs) = (pairs.unwrap(), padded_costs(&case));
        let padding = costs.nrows() - 1;
        for pair in &pairs {
            let cell = (pair.query_node.unwrap_or(padding), pair.graph_node.unwrap_or(padding));
            assert_close(pair.cost, costs[cell]);
        }
        let mut asked: Vec<_> = pairs.iter().filter_map(|pair| pair.query_node).collect();
        asked.sort();
        assert!(asked.into_iter().eq(0..case.query.nrows()));
        assert!(pairs.iter().filter_map(|pair| pair.graph_node).eq(0..case.graph.nrows()));
        assert_close(pairs.iter().map(|pair| pair.cost).sum(), distance(&mut workspace, &case));
    }
}

#[test]
fn a_small_graph_against_a_large_one_takes_linear_work() {
    let graph = Array2::from_shape_fn((MAX_NODES, 1), |(row, _)| row as f32);
    let query = array![[5.0], [8000.0], [8000.0]];
    let cancel_past_a_million_operations = || true;
    let distance = Workspace::default().distance(
        graph.view(),
        query.view(),
        Costs::EDIT,
        &cancel_past_a_million_operations,
    );
    assert_eq!(distance, Ok((MAX_NODES * (MAX_NODES - 1) / 2 - 16_005) as f64));
}

#[test]
fn bad_pairs_are_errors() {
    let solve = |graph: Array2<f32>, query: Array2<f32>, costs| {
        Workspace::default().distance(graph.view(), query.view(), costs, &|| true)
    };
    let zeros = |nodes, width| Array2::zeros((nodes, width));
    assert_eq!(
        solve(zeros(1, 2), zeros(1, 3), Costs::EDIT),
        Err(Error::WidthMismatch { graph: 2, query: 3 })
    );
    assert_eq!(
        solve(zeros(1, 1), zeros(8193, 1), Costs::EDIT),
        Err(Error::TooManyNodes { side: "query", nodes: 8193 })
    );
    assert_eq!(solve(zeros(8192, 1), zeros(8192, 1), Costs::EDIT), Err(Error::Cancelled));
    assert_eq!(
        solve(array![[3e38]], zeros(1, 1), Costs::new(1e300, 1.0).unwrap()),
        Err(Error::Overflow)
    );
    assert_eq!(Costs::new(0.0, 0.0), Err(Error::ZeroCosts));
    for bad in [-1.0, f64::NAN, f64::INFINITY] {
        assert!(matches!(
            Costs::new(1.0, bad),
            Err(Error::InvalidCost { name: "delete_cost", .. })
        ));
    }
}

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[allow(unsafe_code)]
// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: as above.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn a_warm_workspace_allocates_nothing() {
    let cases: Vec<_> = cases(8, 200, 30).collect();
    let mut workspace = Workspace::default();
    let mut allocations_of_a_pass = || {
        let before = ALLOCATIONS.get();
        for case in &cases {
            distance(&mut workspace, case);
        }
        ALLOCATIONS.get() - before
    };
    assert!(allocations_of_a_pass() > 0);
    assert_eq!(allocations_of_a_pass(), 0);
}
