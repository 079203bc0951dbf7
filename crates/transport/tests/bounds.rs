//! No bound exceeds the distance as the operator computes it, and each is tight where it can be.

mod common;

use common::{Case, cases};
use ndarray::{Array2, ArrayView2};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use transport::quantized::{self, Method};
use transport::signature::{self, Layout, Region, Signature};
use transport::{Costs, Isa, Workspace};

/// The region, signature and two quantized bounds. The region also holds `others`, before and after the graph.
fn bounds(isa: Isa, case: &Case, others: &[ArrayView2<f32>]) -> [f64; 4] {
    let (layout, costs) = (Layout::new(case.graph.ncols()), case.costs());
    let encode = |matrix: ArrayView2<f32>| {
        let mut codes = vec![0; layout.bytes()];
        (layout.encode(&layout.sums(matrix), &mut codes), codes)
    };
    let graph = [case.graph.view()];
    let members = others.iter().take(1).chain(&graph).chain(others.iter().skip(1));
    let members: Vec<_> = members.copied().map(encode).collect();
    let mut signatures =
        members.iter().map(|(rounding, codes)| Signature { rounding: *rounding, codes });
    let mut region = layout.enclose(signatures.by_ref().take(case.query.nrows() % 4));
    for signature in signatures {
        layout.widen(&mut region, signature);
        assert!(!layout.widen(&mut region, signature));
    }
    assert!(layout.holds(&region, &layout.sums(case.graph.view())));

    let mut prepared =
        signature::SignatureQuery::new(isa, &layout, layout.sums(case.query.view()), costs);
    let Region { box_scale, ref low, ref high, centre_scale, ref centre, radius } = region;
    let (by_region, _) =
        prepared.bound_region(&Region { box_scale, low, high, centre_scale, centre, radius });
    let ((rounding, mut codes), mut by_signature) = (encode(case.graph.view()), f64::NAN);
    prepared.bound_signatures(
        [((), Signature { rounding, codes: &codes })].into_iter(),
        |(), bound| by_signature = bound,
    );

    let mut prepared = quantized::QuantizedQuery::new(isa, case.query.view(), costs);
    let copy = quantized::encode(case.graph.view(), &mut codes);
    let [by_minima, by_auction] =
        [Method::Minima, Method::Auction].map(|m| prepared.bound(copy, m));
    [by_region, by_signature, by_minima, by_auction].map(|units| units * costs.unit())
}

fn distance(case: &Case) -> f64 {
    Workspace::default()
        .distance(case.graph.view(), case.query.view(), case.costs(), &|| false)
        .unwrap()
}

#[test]
fn no_bound_exceeds_the_distance() {
    let all = cases(11, 10_000, 1).chain(cases(12, 10_000, 4)).chain(cases(13, 3000, 30));
    let all = all.chain(cases(15, 100, 300));
    for (number, case) in all.enumerate() {
        let (smaller, larger) =
            (&case.graph * 0.3, case.graph.mapv(|x| (x * 1.4).clamp(f32::MIN, f32::MAX)));
        let others = [smaller.view(), larger.view(), case.query.view()];
        let (bounds, distance) =
            (bounds(Isa::default(), &case, &others[..number % 4]), distance(&case));
        assert!(
            bounds.iter().all(|bound| (0.0..=distance).contains(bound)),
            "{bounds:?} > {distance}"
        );
    }
}

#[test]
fn every_instruction_set_gives_the_same_bounds() {
    for case in cases(14, 2000, 30) {
        let expected = bounds(Isa::PORTABLE, &case, &[]);
        for isa in Isa::available() {
            assert_eq!(bounds(isa, &case, &[]), expected);
        }
    }
}

#[test]
fn bounds_are_within_rounding_of_the_distance_to_a_shifted_graph() {
    for (nodes, width) in
        [(1, 1), (1, 16), (9, 3), (20, 16), (20, 100), (5, 200), (3, 1025), (90, 4096)]
    {
        let graph = Array2::from_shape_fn((nodes, width), |(u, d)| {
            ((7 * u + 3 * d) % 11) as f32 / 100.0 + 1.0
        });
        for prices in [(1.0, 1.0), (0.0, 1.0), (1.0, 2.0)] {
            let case = Case { query: &graph + 3.0, graph: graph.clone(), prices };
            let distance = 3.0 * (nodes * width) as f64 * prices.1;
            for bound in bounds(Isa::default(), &case, &[]) {
                assert!(bound > 0.9 * distance, "{bound} is far below {distance}");
            }
        }
    }
}

#[test]
fn the_copy_tells_apart_graphs_whose_columns_sort_alike() {
    let (graph, query) =
        (ndarray::array![[1.0, 0.0], [0.0, 1.0]], ndarray::array![[1.0, 1.0], [0.0, 0.0]]);
    let [_, by_signature, by_copy, _] =
        bounds(Isa::default(), &Case { graph, query, prices: (1.0, 1.0) }, &[]);
    assert_eq!(by_signature, 0.0);
    assert!(by_copy > 1.9);
}

#[test]
fn only_the_auction_sees_that_two_nodes_want_one_partner() {
    let (graph, query) =
        (ndarray::array![[1.0], [5.0], [5.0]], ndarray::array![[1.0], [1.0], [5.0]]);
    let [_, _, by_minima, by_auction] =
        bounds(Isa::default(), &Case { graph, query, prices: (1.0, 1.0) }, &[]);
    assert_eq!(by_minima, 0.0);
    assert!(by_auction > 3.0, "{by_auction}");
}

#[test]
fn the_auction_is_near_the_distance_whichever_side_is_padded() {
    let mut rng = SmallRng::seed_from_u64(16);
    for (stored, asked) in [(1, 1), (20, 12), (12, 20), (31, 32), (33, 31), (400, 64), (70, 300)] {
        for prices in [(1.0, 1.0), (0.0, 1.0)] {
            let [graph, query] = [stored, asked].map(|nodes| {
                Array2::from_shape_simple_fn((nodes, 24), || rng.random_range(-1.0..1.0))
            });
            let case = Case { graph, query, prices };
            let share = bounds(Isa::default(), &case, &[])[3] / distance(&case);
            assert!((0.93..=1.0).contains(&share), "{share} for {stored} and {asked}");
        }
    }
}

#[test]
fn no_bound_exceeds_the_distance_of_matrices_as_wide_as_an_index_takes() {
    let mut rng = SmallRng::seed_from_u64(17);
    for (nodes, width) in [(1, 1025), (3, 2049), (8, 3000), (80, 4096)] {
        let graph = Array2::from_shape_simple_fn((nodes, width), || rng.random_range(-1.0..1.0));
        for (noise, prices) in [(1e-3, (1.0, 1.0)), (1.0, (1.0, 1.0)), (1.0, (0.0, 1.0))] {
            let query = graph.mapv(|value: f32| value + noise * rng.random_range(-1.0..1.0));
            let case = Case { graph: graph.clone(), query, prices };
            let (bounds, distance) = (bounds(Isa::default(), &case, &[]), distance(&case));
            assert!(bounds.iter().all(|&bound| bound <= distance), "{bounds:?} > {distance}");
        }
    }
}

#[test]
fn a_probe_is_right_for_graphs_of_any_scale_in_turn() {
    let query = ndarray::array![[1.0f32, -2.0]];
    let mut prepared = quantized::QuantizedQuery::new(Isa::default(), query.view(), Costs::EDIT);
    let mut codes = Vec::new();
    for exponent in (-100..100).filter(|&exponent| exponent != 0) {
        let factor = 2f32.powi(exponent);
        let quantized = quantized::encode((&query * factor).view(), &mut codes);
        let ratio =
            prepared.bound(quantized, Method::Minima) / (3.0 * (f64::from(factor) - 1.0).abs());
        assert!((0.9..=1.0).contains(&ratio), "{ratio} at 2^{exponent}");
    }
}

#[test]
fn reordered_rows_whose_sum_rounds_past_the_end_of_the_grid_are_still_at_bound_zero() {
    let mut rows = vec![128.0f32; 22];
    rows.extend([119.0, 1.0 - 2f32.powi(-24), 2f32.powi(-24) - 2f32.powi(-40)]);
    rows.extend([2f32.powi(-44); 64]);
    let column = |rows: &[f32]| Array2::from_shape_vec((rows.len(), 1), rows.to_vec()).unwrap();
    let graph = column(&rows);
    rows.rotate_right(64);
    for prices in [(1.0, 1.0), (0.0, 1.0)] {
        let case = Case { graph: graph.clone(), query: column(&rows), prices };
        assert_eq!(bounds(Isa::default(), &case, &[]), [0.0; 4]);
    }
}
