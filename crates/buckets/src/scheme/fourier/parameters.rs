//! What the user asks of the hash, and the parameters that a sample of the data makes of that.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, from_bytes};
use transport::Costs;

use crate::scheme::matrix::Matrix;
use crate::scheme::traits::Recipe;
use crate::store::Settings;

/// What the metapage calls this scheme.
pub const SCHEME: u64 = 1;

/// The default reach, in standard deviations of the sampled values.
const REACH: f64 = 0.7;
/// The work of hashing grows with the padded node count, so it stops here.
const MAX_NODES: u32 = 64;

/// For a sample with no spread, and for one with no graph.
const FALLBACK_REACH: f64 = 1.0;
const FALLBACK_NODES: u32 = 32;

/// A sample ends at either of these.
const SAMPLE_GRAPHS: usize = 1000;
const SAMPLE_VALUES: usize = 1 << 18;

/// The options of the `fourier` hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FourierOptions {
    /// The costs that the codes are made for. A search may use others.
    pub insert_cost: f64,
    pub delete_cost: f64,
    /// T, the difference beyond which two values have no similarity. None scales it from the data.
    pub reach: Option<f64>,
    /// ΩT, the highest frequency times the reach.
    pub bandwidth: f64,
    pub bits: u32,
    pub seed: u64,
}

impl FourierOptions {
    pub const BANDWIDTHS: RangeInclusive<f64> = 0.1..=200.0;
    pub const BITS: RangeInclusive<u32> = 1..=u16::BITS;
}

impl Default for FourierOptions {
    fn default() -> Self {
        Self { insert_cost: 1.0, delete_cost: 1.0, reach: None, bandwidth: 4.0, bits: 10, seed: 0 }
    }
}

/// All that decides a code. This is stored on disk.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Parameters {
    pub insert_cost: f64,
    pub delete_cost: f64,
    pub reach: f64,
    pub bandwidth: f64,
    pub seed: u64,
    pub bits: u32,
    /// Graphs are padded or resampled to this many nodes.
    pub nodes: u32,
}

impl Parameters {
    /// `None` if one is out of range.
    pub fn of(settings: &Settings) -> Option<Self> {
        Some(*from_bytes(&bytes_of(&settings.parameters)[..size_of::<Self>()]))
            .filter(Self::are_valid)
    }

    fn are_valid(&self) -> bool {
        Costs::new(self.insert_cost, self.delete_cost).is_ok()
            && self.reach > 0.0
            && self.reach.is_finite()
            && FourierOptions::BANDWIDTHS.contains(&self.bandwidth)
            && FourierOptions::BITS.contains(&self.bits)
            && (1..=MAX_NODES).contains(&self.nodes)
    }
}

/// Statistics of the first graphs of a build.
pub struct Sample {
    width: usize,
    options: FourierOptions,
    graphs: usize,
    most_nodes: Option<usize>,
    values: usize,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
}

impl Sample {
    pub fn new(width: usize, options: FourierOptions) -> Self {
        Self { width, options, graphs: 0, most_nodes: None, values: 0, mean: 0.0, squares: 0.0 }
    }
}

impl Recipe<Matrix> for Sample {
    fn sample(&mut self, graph: &Matrix) -> bool {
        self.graphs += 1;
        self.most_nodes = self.most_nodes.max(Some(graph.nrows()));
        for value in graph.iter().copied().map(f64::from) {
            let deviation = value - self.mean;
            self.values += 1;
            self.mean += deviation / self.values as f64;
            self.squares += deviation * (value - self.mean);
        }
        self.graphs < SAMPLE_GRAPHS && self.values < SAMPLE_VALUES
    }

    fn settings(&self) -> Settings {
        let options = self.options;
        let scaled =
            (self.squares > 0.0).then(|| REACH * (self.squares / self.values as f64).sqrt());
        let nodes = self.most_nodes.map(|nodes| MAX_NODES.min(nodes as u32));
        let parameters = Parameters {
            insert_cost: options.insert_cost,
            delete_cost: options.delete_cost,
            reach: options.reach.or(scaled).unwrap_or(FALLBACK_REACH),
            bandwidth: options.bandwidth,
            seed: options.seed,
            bits: options.bits,
            nodes: nodes.unwrap_or(FALLBACK_NODES),
        };
        let mut settings =
            Settings { width: self.width as u64, scheme: SCHEME, ..Settings::default() };
        bytes_of_mut(&mut settings.parameters)[..size_of::<Parameters>()]
            .copy_from_slice(bytes_of(&parameters));
        settings
    }
}
