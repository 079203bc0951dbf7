//! The kernels against the CPU's, on whichever device a helper has. Each panics at a difference.

use alignment::{Cloud, Options, Pair, Scales};
use ndarray::{Array2, ArrayView2, s};
use offload::Assignments;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use transport::{Costs, Workspace};

use crate::Direct;

type Matrix = Array2<f32>;

pub type Check = fn(&mut Direct);

pub const ALL: [(&str, Check); 7] = [
    ("assignments of ragged sizes", ragged_assignments),
    ("assignments with ties", tied_assignments),
    ("assignments of extreme values", extreme_assignments),
    ("a batch larger than the window", large_batch),
    ("NSA of ragged sizes", ragged_nsa),
    ("NSA of close and far points", awkward_nsa),
    ("NSA for which the grid is too coarse", refused_nsa),
];

fn uniform(rng: &mut SmallRng, nodes: usize, width: usize) -> Matrix {
    Matrix::from_shape_simple_fn((nodes, width), || rng.random_range(-1.0..1.0))
}

fn costs() -> [Costs; 4] {
    let other = |insert, delete| Costs::new(insert, delete).expect("valid costs");
    [Costs::EDIT, Costs::SUBGRAPH, other(0.3, 7.0), other(2.0, 0.0)]
}

/// The operator's distance.
pub(crate) fn distance(
    workspace: &mut Workspace,
    graph: ArrayView2<f32>,
    query: ArrayView2<f32>,
    costs: Costs,
) -> f64 {
    workspace.distance(graph, query, costs, &|| false).unwrap_or(f64::MAX)
}

/// The bound must hold, and be near enough to be of use.
pub(crate) fn assert_tight(output: u64, costs: Costs, expected: f64) {
    let (found, bound) =
        (f64::from_bits(output) * costs.unit(), Assignments::lower_bound(output, costs));
    assert!((found - expected).abs() <= 1e-5 * expected, "{found} is not {expected}");
    assert!((expected * (1.0 - 4e-5)..=expected).contains(&bound), "{bound} for {expected}");
}

/// The kernel's output for each graph, and the operator's distance.
fn both(gpu: &mut Direct, query: &Matrix, costs: Costs, graphs: &[Matrix]) -> Vec<(u64, f64)> {
    let values: Vec<f32> = graphs.iter().flatten().copied().collect();
    let counts: Vec<usize> = graphs.iter().map(Matrix::nrows).collect();
    let outputs = gpu.assignments(query.view(), costs, &values, &counts);
    assert_eq!(outputs.len(), graphs.len());
    let mut workspace = Workspace::default();
    let expected = graphs.iter().map(|g| distance(&mut workspace, g.view(), query.view(), costs));
    outputs.into_iter().zip(expected).collect()
}

fn compare(gpu: &mut Direct, query: &Matrix, costs: Costs, graphs: &[Matrix]) {
    for (output, expected) in both(gpu, query, costs, graphs) {
        assert_tight(output, costs, expected);
    }
}

fn ragged_assignments(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(1);
    let shapes = [(1, 1), (2, 15), (22, 16), (31, 17), (33, 3), (64, 40), (65, 2), (96, 5)];
    for ((nodes, width), costs) in shapes.into_iter().zip(costs().into_iter().cycle()) {
        let graphs = [1, 2, 7, 31, 32, 33, 63, 64, 65, 95, 96].map(|n| uniform(rng, n, width));
        compare(gpu, &uniform(rng, nodes, width), costs, &graphs);
    }
    for costs in costs() {
        let graphs = [1, 3, 9].map(|nodes| uniform(rng, nodes, Assignments::MAX_WIDTH));
        compare(gpu, &uniform(rng, 4, Assignments::MAX_WIDTH), costs, &graphs);
    }
}

fn tied_assignments(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(2);
    for costs in costs() {
        // Small integers make every sum exact, and most matchings tie.
        let mut integers = |nodes| uniform(rng, nodes, 3).mapv(|value| (1.5 * value).round());
        let (query, mut graphs) = (integers(12), Vec::from_iter((1..45).map(integers)));
        graphs.extend([query.slice(s![..;-1, ..]).to_owned(), Matrix::zeros((40, 3))]);
        if costs.in_units().iter().all(|price| price.fract() == 0.0) {
            for (output, expected) in both(gpu, &query, costs, &graphs) {
                assert_eq!(f64::from_bits(output) * costs.unit(), expected);
            }
        }
        compare(gpu, &query, costs, &graphs);

        // Rows that repeat, or differ in the last place, near 1 and near 1e7.
        for base in [1.0_f32, 1e7] {
            let mut nudged = |nodes| {
                let nudge = || f32::from_bits(base.to_bits() + rng.random_range(0..2));
                Matrix::from_shape_simple_fn((nodes, 4), nudge)
            };
            let query = nudged(7);
            compare(gpu, &query, costs, &[7, 7, 7, 7, 7, 6, 8].map(nudged));
        }
    }
    let zeros = [1, 6, 96].map(|nodes| Matrix::zeros((nodes, 2)));
    compare(gpu, &zeros[1], Costs::EDIT, &zeros);
}

/// Here a bound may be loose, but never too high.
fn extreme_assignments(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(3);
    let extreme = |insert, delete| Costs::new(insert, delete).expect("valid costs");
    let prices = [extreme(1e-44, 1.0), extreme(1e300, 1e299), extreme(1e-300, 7e-301)];
    let mut useful = 0;
    for costs in costs().into_iter().chain(prices) {
        for sizes in [&[1e-44, 3e-45][..], &[1e-30, 1.0, 1e30], &[3e38], &[1e37, 0.0], &[1e-20]] {
            let mut graph = |nodes| {
                let values = uniform(rng, nodes, 3);
                values.mapv(|value| value * sizes[rng.random_range(0..sizes.len())])
            };
            let (query, graphs) = (graph(3), [1, 2, 3, 3, 3, 5].map(graph));
            for (output, expected) in both(gpu, &query, costs, &graphs) {
                let bound = Assignments::lower_bound(output, costs);
                assert!((0.0..=expected).contains(&bound), "{bound} for {expected}");
                useful += usize::from(bound > 0.99 * expected);
            }
        }
    }
    assert!(useful > 80, "only {useful} of 210 bounds are tight");
}

fn large_batch(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(4);
    let graphs = Vec::from_iter((0..1100).map(|number| uniform(rng, 1 + number % 3, 1000)));
    assert!(graphs.iter().map(|graph| 4 * graph.len()).sum::<usize>() > offload::Window::BYTES);
    compare(gpu, &uniform(rng, 2, 1000), Costs::EDIT, &graphs);
}

fn pair<'a>(x: &'a Matrix, y: &'a Matrix) -> Pair<'a> {
    let cloud = |m: &'a Matrix| Cloud::new(m.as_slice().expect("standard layout"), m.ncols());
    Pair::new(cloud(x), cloud(y)).expect("equal rows")
}

fn options(quantile: f64, center: bool) -> Options {
    Options::new(quantile, center).expect("a valid quantile")
}

fn compare_nsa(gpu: &mut Direct, x: &Matrix, y: &Matrix, options: Options) -> Vec<f64> {
    let pair = pair(x, y);
    let scales = Scales::of(pair, options, &|| false).expect("no cloud has collapsed");
    let expected =
        alignment::row_means_in_float64(pair, scales, &|| false).expect("nothing cancels");
    let found = gpu.nsa(pair, options).expect("the grid is fine enough");
    assert_eq!(found.len(), expected.len());
    for (row, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= 1e-6 + 1e-5 * expected;
        assert!(is_close, "row {row} of {:?}: {found} is not {expected}", x.dim());
    }
    found
}

fn ragged_nsa(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(5);
    for (rows, x_width, y_width) in [
        (1, 1, 1),
        (2, 3, 4),
        (63, 31, 32),
        (64, 33, 64),
        (65, 65, 129),
        (9, 2100, 5),
        (200, 128, 7),
        (513, 2, 5),
        (1100, 3, 1),
    ] {
        let (x, y) = (uniform(rng, rows, x_width), uniform(rng, rows, y_width));
        compare_nsa(gpu, &x, &y, options(1.0, false));
    }
}

fn awkward_nsa(gpu: &mut Direct) {
    let rng = &mut SmallRng::seed_from_u64(6);
    let (x, noise) = (uniform(rng, 150, 40), uniform(rng, 150, 40));
    let clusters = Matrix::from_shape_fn(x.dim(), |(i, k)| x[(i % 2, k)] + 1e-4 * x[(i, k)]);
    let repeats = Matrix::from_shape_fn(x.dim(), |(i, k)| x[(i % 5, k)]);
    for center in [false, true] {
        for (x, y) in [
            (&x, &(&x + 1e-4 * &noise)),
            (&(&x + 1e5), &x),
            (&clusters, &(&clusters + 1e-6 * &noise)),
            (&repeats, &(3.0 * &repeats)),
            (&(1e14 * &x), &(1e-9 * &x)),
            (&(3e38 * &x), &(1e-42 * &noise)),
        ] {
            compare_nsa(gpu, x, y, options(0.98, center));
        }
    }
    // The widest rows, whose bytes are nearly all 255, and two that are as far apart as can be.
    let mut widest =
        Matrix::from_shape_simple_fn((5, 16_384), || -1e-9 * rng.random_range(0.5..1.0));
    widest.row_mut(0).fill(0.0);
    (widest[(1, 0)], widest[(2, 0)]) = (2.0, -2.0);
    compare_nsa(gpu, &widest, &uniform(rng, 5, 3), options(1.0, false));

    assert!(compare_nsa(gpu, &x, &x, options(1.0, false)).iter().all(|&mean| mean == 0.0));
    let [first, second] = [(); 2].map(|()| compare_nsa(gpu, &x, &noise, options(0.5, true)));
    assert_eq!(first, second, "the order in which blocks finish must not matter");
}

fn refused_nsa(gpu: &mut Direct) {
    let x = uniform(&mut SmallRng::seed_from_u64(7), 70, 4);
    // The least norm is the scale: distances of 1e4 or 1e12 then differ by next to nothing.
    for spread in [1e4, 1e12] {
        let mut x = spread * &x;
        x.row_mut(0).fill(1.0);
        assert_eq!(gpu.nsa(pair(&x, &(3.0 * &x)), options(0.0, false)), None);
    }
}
