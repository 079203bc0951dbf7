//! Seeded, hostile inputs for the property tests.

use ndarray::Array2;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use transport::Costs;

pub struct Case {
    pub graph: Array2<f32>,
    pub query: Array2<f32>,
    /// (insert, delete)
    pub prices: (f64, f64),
}

impl Case {
    pub fn costs(&self) -> Costs {
        Costs::new(self.prices.0, self.prices.1).unwrap()
    }
}

fn value(rng: &mut SmallRng, style: u32) -> f32 {
    let unit = rng.random_range(-1.0f32..1.0);
    match style {
        0 => unit,
        1 => unit.max(0.0) * 20.0,
        2 => rng.random_range(-2..=2) as f32,
        3 => 1e7 + rng.random_range(0..4) as f32,
        4 => unit * [1e-30, 1e-3, 1.0, 1e30].choose(rng).unwrap(),
        5 => unit * 1e-43,
        6 => *[f32::MAX, f32::MIN, 3e38, 0.0, -0.0, 1.0].choose(rng).unwrap(),
        _ => f32::from_bits(1f32.to_bits() + rng.random_range(0..3)),
    }
}

/// Pairs of up to `max_nodes` nodes. In most, rows repeat within and across the two matrices,
/// exactly or to within one unit in the last place.
pub fn cases(seed: u64, count: usize, max_nodes: usize) -> impl Iterator<Item = Case> {
    let mut rng = SmallRng::seed_from_u64(seed);
    (0..count).map(move |_| {
        let rng = &mut rng;
        let width = *[1, 1, 2, 3, 8, 16, 16, 17, 70, 130].choose(rng).unwrap();
        let stored = rng.random_range(1..=max_nodes);
        let asked = if rng.random_bool(0.3) { stored } else { rng.random_range(1..=max_nodes) };
        let mut styles = [rng.random_range(0..8); 2];
        if rng.random_bool(0.1) {
            styles[1] = rng.random_range(0..8);
        }
        let mut rows = Array2::from_shape_fn((stored + asked, width), |(row, _)| {
            value(rng, styles[usize::from(row >= stored)])
        });

        let repeats = *[0.0, 0.5, 1.0].choose(rng).unwrap();
        for row in 1..stored + asked {
            if rng.random_bool(if row < stored { repeats / 3.0 } else { repeats }) {
                let twin = if rng.random_bool(0.8) { row % stored } else { row - 1 };
                let nudge = u32::from(rng.random_bool(0.3));
                let copy = rows.row(twin).mapv(|x| f32::from_bits(x.to_bits() ^ nudge));
                rows.row_mut(row).assign(&copy);
            }
        }
        let (graph, query) = rows.view().split_at(ndarray::Axis(0), stored);
        let prices = [
            (1.0, 1.0),
            (1.0, 1.0),
            (0.0, 1.0),
            (0.0, 3.0),
            (1.0, 0.0),
            (1.0, 2.0),
            (7.0, 0.01),
            (1e-90, 1e90),
        ];
        Case {
            graph: graph.to_owned(),
            query: query.to_owned(),
            prices: *prices.choose(rng).unwrap(),
        }
    })
}
