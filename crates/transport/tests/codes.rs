//! No bound from node codes exceeds the distance, and they are tight when nodes are centroids.

mod common;

use common::{Case, cases};
use ndarray::{Array2, ArrayView2};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use transport::codes::{self, Codebook, LookupTableBuilder};
use transport::{Isa, Workspace};

/// The quick, close and priced bounds, if the query has a table. The prices are learned from the
/// graph's first nodes alone if `is_misled`.
fn bounds(isa: Isa, case: &Case, centroids: ArrayView2<f32>, is_misled: bool) -> Option<[f64; 3]> {
    let (mut codebook, mut records) = (Codebook::new(isa, centroids.ncols()), Vec::new());
    for record in centroids.rows().into_iter().filter_map(|row| codes::record(&row.to_vec())) {
        codebook.add(&record);
        records.extend(record);
    }
    let graph = case.graph.rows().into_iter().map(|node| codebook.encode(&node.to_vec()));
    let graph: Vec<_> = graph.collect();

    let mut builder = LookupTableBuilder::new(isa, case.query.view(), case.costs(), &records)?;
    builder.add(&records);
    let (mut table, mut found) = (builder.finish(), [f64::NAN; 3]);
    let sample = &graph[..if is_misled { graph.len().div_ceil(3) } else { graph.len() }];
    table.sift(std::iter::repeat_n(((), sample), 256), f64::INFINITY, |(), bound| {
        assert_eq!(bound, 0.0)
    });
    table.sift([(2, &graph[..])].into_iter(), f64::INFINITY, |at, bound| found[at] = bound);
    if found[2] > 0.0 {
        let beyond = table
            .sift([((), &graph[..])].into_iter(), found[2] * 0.99, |(), _| panic!("it is too far"));
        assert_eq!(beyond, found[2]);
    }
    table.bound_quickly([(0, &graph[..])].into_iter(), |at, bound| found[at] = bound);
    table.bound_closely([(1, &graph[..])].into_iter(), |at, bound| found[at] = bound);
    Some(found.map(|units| units * case.costs().unit()))
}

fn distance(case: &Case) -> f64 {
    let (graph, query) = (case.graph.view(), case.query.view());
    Workspace::default().distance(graph, query, case.costs(), &|| false).unwrap()
}

#[test]
fn no_bound_exceeds_the_distance_wherever_the_centroids_are() {
    let small = cases(21, 6000, 1).chain(cases(22, 6000, 4)).chain(cases(23, 3000, 40));
    let (mut positive, isas) = (0, Isa::available());
    for (number, case) in small.chain(cases(24, 300, codes::MAX_NODES)).enumerate() {
        let centroids = match number % 5 {
            0 => case.graph.clone(),
            1 => case.query.clone(),
            2 => &case.graph * 0.9,
            3 => &case.graph + 0.01,
            _ => case.graph.slice(ndarray::s![..;3, ..]).to_owned(),
        };
        let Some(bounds) =
            bounds(isas[number / 5 % isas.len()], &case, centroids.view(), number % 3 == 0)
        else {
            continue;
        };
        let chain = [0.0, bounds[0], bounds[1], distance(&case)];
        assert!(chain.is_sorted(), "case {number}: {chain:?}");
        assert!((0.0..=chain[3]).contains(&bounds[2]), "case {number}: {bounds:?}, {chain:?}");
        positive += usize::from(bounds[0] > 0.0 && bounds[2] > 0.0);
    }
    assert!(positive > 2000, "only {positive} bounds said anything");
}

#[test]
fn the_bounds_are_within_rounding_of_the_least_costs_when_the_nodes_are_centroids() {
    let mut rng = SmallRng::seed_from_u64(25);
    for (stored, asked) in [(1, 1), (20, 12), (12, 20), (31, 32), (33, 31), (127, 64), (70, 127)] {
        for prices in [(1.0, 1.0), (0.0, 1.0), (3.0, 1.0)] {
            let [graph, query] = [stored, asked].map(|nodes| {
                Array2::from_shape_simple_fn((nodes, 24), || rng.random_range(-1.0..1.0))
            });
            let cost = |u: usize, v: usize| {
                let gaps =
                    (0..24).map(|d| f64::from(query[(u, d)] - graph.get((v, d)).unwrap_or(&0.0)));
                gaps.map(|gap| prices.1 * gap.max(0.0) - prices.0 * gap.min(0.0)).sum()
            };
            let least = |u| (0..stored.max(asked)).map(|v| cost(u, v)).fold(f64::MAX, f64::min);
            let expected: f64 = (0..asked).map(least).sum();
            let case = Case { graph, query, prices };
            let [quick, _, priced] =
                bounds(Isa::default(), &case, case.graph.view(), false).unwrap();
            assert!(quick > 0.85 * expected, "{quick} of {expected}");
            assert!(priced > 0.75 * expected, "{priced} of {expected}");
        }
    }
}

#[test]
fn a_centroid_is_found_again_among_thousands_that_came_in_order() {
    let mut codebook = Codebook::new(Isa::default(), 2);
    let node = |number: u16| [f32::from(number), 1.0];
    for number in 1..3000 {
        codebook.add(&codes::record(&node(number)).unwrap());
        assert_eq!(codebook.encode(&node(number)).id, number);
    }
    let total: f32 = (1..3000).filter_map(|number| codebook.encode(&node(number)).gap()).sum();
    assert!(total < 3000.0, "nodes are {} from their centroids", total / 3000.0);
}
