//! Gaussian projections of the features of a coordinate's sorted values, and their signs, which
//! are its code in the plain form.
//!
//! All coordinates share the frequencies and projections, so many are projected at once.

use ndarray::ArrayView2;

use super::features::{Side, Spectrum, cos_sin};
use super::parameters::Parameters;
use super::random::Random;

/// The frequencies for each sorted position.
const WAVES: usize = 10;

/// The most that a column has: one for each bit.
pub(super) const PROJECTIONS: usize = u16::BITS as usize;
pub(super) type Projections = [f32; PROJECTIONS];

const LANES: usize = 16;
type Lanes = [f32; LANES];

/// The hash function of one side.
pub(super) struct Hasher {
    parameters: Parameters,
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
        Self { parameters: *parameters, turns, weights }
    }

    /// A code for each coordinate.
    pub fn codes(&self, graph: ArrayView2<f32>) -> Vec<u16> {
        let code = |projections: &Projections| {
            let signs = projections[..self.parameters.bits as usize].iter();
            signs.fold(0, |code, &sum| code << 1 | u16::from(sum > 0.0))
        };
        self.project(&self.parameters.sort(graph.columns())).iter().map(code).collect()
    }

    /// The projections of each column that [`Parameters::sort`] gave. Those beyond the bits are 0.
    pub fn project(&self, sorted: &[f32]) -> Vec<Projections> {
        let nodes = self.parameters.nodes as usize;
        let (mut all, mut positions) =
            (memory::with_capacity(sorted.len() / nodes), vec![[0.0; LANES]; nodes]);
        for columns in sorted.chunks(LANES * nodes) {
            for (lane, column) in columns.chunks(nodes).enumerate() {
                positions.iter_mut().zip(column).for_each(|(values, &value)| values[lane] = value);
            }
            let sums = self.project_lanes(&positions);
            all.extend((0..columns.len() / nodes).map(|lane| sums.map(|sums| sums[lane])));
        }
        all
    }

    fn project_lanes(&self, positions: &[Lanes]) -> [Lanes; PROJECTIONS] {
        let mut projections = [[0.0; LANES]; PROJECTIONS];
        let waves = self.turns.iter().zip(self.weights.chunks_exact(self.parameters.bits as usize));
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
    use crate::scheme::fourier::{FourierOptions, Sample};

    fn hasher(insert_cost: f64, seed: u64, side: Side) -> Hasher {
        let options =
            FourierOptions { insert_cost, seed, bandwidth: 10.0, ..FourierOptions::default() };
        Hasher::new(&Parameters { nodes: 4, ..Sample::new(1, options).parameters() }, side)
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
        let sorted = |graph: Array2<f32>| hasher.parameters.sort(graph.columns());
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
