//! A coordinate's code: the signs of Gaussian projections of its sorted values' features.
//!
//! All coordinates share the frequencies and projections, so many are coded at once.

use ndarray::{ArrayView2, Axis};

use super::features::{Side, Spectrum, cos_sin};
use super::parameters::Parameters;
use super::random::Random;

/// The frequencies for each sorted position.
const WAVES: usize = 10;

/// Values are clamped to this many times the reach, which keeps every phase within the range of [`cos_sin`].
const LIMIT: f64 = 1e5;

const LANES: usize = 16;
type Lanes = [f32; LANES];

/// The hash function of one side.
pub(super) struct Hasher {
    reach: f64,
    nodes: usize,
    bits: usize,
    /// For each position and wave, its frequency.
    turns: Vec<f32>,
    /// For each position, wave and bit, what the cosine and the sine add to that bit's projection.
    weights: Vec<[f32; 2]>,
}

impl Hasher {
    pub fn new(parameters: &Parameters, side: Side) -> Self {
        let (nodes, bits) = (parameters.nodes as usize, parameters.bits as usize);
        let (spectrum, mut random) = (Spectrum::new(parameters), Random(parameters.seed));
        let (mut turns, mut weights) = (Vec::new(), Vec::new());
        for _ in 0..nodes * WAVES {
            let wave = spectrum.draw(&mut random);
            let parts = [wave.features(side, 1.0, 0.0), wave.features(side, 0.0, 1.0)];
            turns.push(wave.turns);
            for _ in 0..bits {
                let normal = [(); 4].map(|()| random.gaussian());
                let project = |part: [f64; 4]| (0..4).map(|at| part[at] * normal[at]).sum::<f64>();
                weights.push(parts.map(|part| project(part) as f32));
            }
        }
        Self { reach: parameters.reach, nodes, bits, turns, weights }
    }

    /// A code for each coordinate.
    pub fn codes(&self, graph: ArrayView2<f32>) -> Vec<u16> {
        let mut codes = Vec::with_capacity(graph.ncols());
        for columns in graph.axis_chunks_iter(Axis(1), LANES) {
            let projections = self.project(&self.sort(columns));
            codes.extend((0..columns.ncols()).map(|lane| {
                let signs = projections.iter().map(|sums| u16::from(sums[lane] > 0.0));
                signs.fold(0, |code, sign| code << 1 | sign)
            }));
        }
        codes
    }

    /// Each column in ascending order and in units of the reach, padded with zeros or resampled by rank.
    fn sort(&self, columns: ArrayView2<f32>) -> Vec<Lanes> {
        let count = columns.nrows().max(self.nodes);
        let (mut positions, mut values) = (vec![[0.0; LANES]; self.nodes], Vec::new());
        for (lane, column) in columns.columns().into_iter().enumerate() {
            values.clear();
            values.extend(column.iter().copied());
            values.resize(count, 0.0);
            values.sort_unstable_by(f32::total_cmp);
            for (at, position) in positions.iter_mut().enumerate() {
                let value = f64::from(values[(2 * at + 1) * count / (2 * self.nodes)]);
                position[lane] = (value / self.reach).clamp(-LIMIT, LIMIT) as f32;
            }
        }
        positions
    }

    /// The projection for each bit.
    fn project(&self, positions: &[Lanes]) -> Vec<Lanes> {
        let mut projections = vec![[0.0; LANES]; self.bits];
        let waves = self.turns.iter().zip(self.weights.chunks_exact(self.bits));
        for (number, (turns, weights)) in waves.enumerate() {
            let values = &positions[number / WAVES];
            let (mut cos, mut sin) = ([0.0; LANES], [0.0; LANES]);
            for lane in 0..LANES {
                (cos[lane], sin[lane]) = cos_sin(turns * values[lane]);
            }
            for (sums, &[of_cos, of_sin]) in projections.iter_mut().zip(weights) {
                *sums = std::array::from_fn(|lane| {
                    sums[lane] + (of_cos * cos[lane] + of_sin * sin[lane])
                });
            }
        }
        projections
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;
    use crate::scheme::Recipe;
    use crate::scheme::fourier::{FourierOptions, Sample};

    fn hasher(insert_cost: f64, seed: u64, side: Side) -> Hasher {
        let options =
            FourierOptions { insert_cost, seed, bandwidth: 10.0, ..FourierOptions::default() };
        let parameters =
            Parameters { nodes: 4, ..Parameters::of(&Sample::new(1, options).settings()).unwrap() };
        Hasher::new(&parameters, side)
    }

    /// The share of bits that agree when the query exceeds the stored graph by `gap` throughout.
    fn agreement(insert_cost: f64, gap: f32) -> f64 {
        let mut random = Random(7);
        let differing = (0..400).map(|seed| {
            let graph = Array2::from_shape_simple_fn((4, 20), || 3.0 * random.gaussian() as f32);
            let stored = hasher(insert_cost, seed, Side::Stored).codes(graph.view());
            let query = hasher(insert_cost, seed, Side::Query).codes((graph + gap).view());
            let pairs = stored.iter().zip(query);
            pairs.map(|(c, q)| (c ^ q).count_ones()).sum::<u32>()
        });
        1.0 - f64::from(differing.sum::<u32>()) / (400.0 * 20.0 * 10.0)
    }

    #[test]
    fn collisions_rise_with_similarity() {
        let shares = [1.5, 0.75, 0.5, 0.25, 0.0].map(|gap| agreement(1.0, gap));
        assert!(shares.is_sorted_by(|a, b| a + 0.03 < *b), "{shares:?}");
        assert!((shares[0] - 0.5).abs() < 0.02 && shares[4] == 1.0);
    }

    #[test]
    fn free_insertion_favours_the_graph_that_exceeds_the_query() {
        assert!(agreement(0.0, -0.6) > agreement(0.0, 0.6) + 0.08);
    }

    #[test]
    fn small_graphs_are_padded_and_large_ones_resampled() {
        let hasher = hasher(1.0, 0, Side::Stored);
        let sorted =
            |graph: Array2<f32>| Vec::from_iter(hasher.sort(graph.view()).iter().map(|at| at[0]));
        assert_eq!(sorted(array![[2.0], [-1.0]]), [-1.0, 0.0, 0.0, 2.0]);
        let descending = Array2::from_shape_fn((12, 1), |(node, _)| 11.0 - node as f32);
        assert_eq!(sorted(descending), [1.0, 4.0, 7.0, 10.0]);
    }

    /// The codes are from NumPy, in float64. If this fails, existing indexes no longer work.
    #[test]
    fn stored_codes_never_change() {
        let graph = array![[0.5, -1.25, 3.0], [2.0, 0.75, 0.125], [1.0, 4.5, -0.25]];
        let codes = |insert_cost, seed| hasher(insert_cost, seed, Side::Stored).codes(graph.view());
        assert_eq!([codes(1.0, 0), codes(0.0, 42)], [[872, 299, 823], [783, 328, 328]]);
    }
}
