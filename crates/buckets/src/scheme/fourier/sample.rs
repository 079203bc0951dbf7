//! The first graphs of a build, and the parameters and the codebook that are made of them.

use memory::MakeRoom;
use ndarray::Array2;

use super::learned;
use super::parameters::{Form, FourierOptions, MAX_NODES, Parameters};
use crate::scheme::matrix::Matrix;
use crate::scheme::traits::Recipe;
use crate::store::Settings;

/// For a sample with no spread, and for one with no graph.
const FALLBACK_REACH: f64 = 1.0;
const FALLBACK_NODES: u32 = 32;

/// A sample for the plain form ends at either of these.
const PLAIN_GRAPHS: usize = 1000;
const PLAIN_VALUES: usize = 1 << 18;

/// One for the learned form ends at either of these. Padding counts as values too, so that they
/// limit the work of learning and the size of the codebook.
const LEARNED_GRAPHS: usize = 4096;
const LEARNED_VALUES: usize = 1 << 21;

/// A build copies each sampled graph but the last, and a larger copy might exhaust the reserve.
const MOST_COPIED_VALUES: usize = 1 << 19;

/// A smaller sample has too little to teach, and gives the plain form.
const LEAST_GRAPHS: usize = 64;

pub struct Sample {
    width: usize,
    options: FourierOptions,
    graphs: usize,
    /// Those of the largest graph, up to [`MAX_NODES`].
    nodes: Option<u32>,
    values: usize,
    mean: f64,
    /// The sum of squared deviations from the mean.
    squares: f64,
    /// The coordinates to learn from, if that is asked for.
    kept: Vec<Array2<f32>>,
}

impl Sample {
    pub fn new(width: usize, options: FourierOptions) -> Self {
        let kept = Vec::new();
        Self { width, options, graphs: 0, nodes: None, values: 0, mean: 0.0, squares: 0.0, kept }
    }

    fn form(&self) -> Form {
        if self.kept.len() < LEAST_GRAPHS { Form::Plain } else { Form::Learned }
    }

    pub(super) fn parameters(&self) -> Parameters {
        let FourierOptions { insert_cost, delete_cost, reach, bandwidth, bits, seed, .. } =
            self.options;
        let deviation = (self.squares > 0.0).then(|| (self.squares / self.values as f64).sqrt());
        let scaled = deviation.map(|deviation| self.form().default_reach() * deviation);
        let reach = reach.or(scaled).unwrap_or(FALLBACK_REACH);
        let nodes = self.nodes.unwrap_or(FALLBACK_NODES);
        Parameters { insert_cost, delete_cost, reach, bandwidth, seed, bits, nodes }
    }
}

impl Recipe<Matrix> for Sample {
    fn sample(&mut self, graph: &Matrix) -> bool {
        self.graphs += 1;
        let nodes = self.nodes.unwrap_or(0).max(MAX_NODES.min(graph.nrows() as u32));
        self.nodes = Some(nodes);
        for value in graph.iter().copied().map(f64::from) {
            let deviation = value - self.mean;
            self.values += 1;
            self.mean += deviation / self.values as f64;
            self.squares += deviation * (value - self.mean);
        }
        if self.options.form == Form::Plain {
            return self.graphs < PLAIN_GRAPHS && self.values < PLAIN_VALUES;
        }

        let coordinates = learned::coordinates(graph);
        let copy = memory::collect(coordinates.iter().copied());
        let copy = Array2::from_shape_vec(coordinates.dim(), copy).expect("it has every value");
        self.kept.make_room(1).push(copy);
        // A graph larger than those before adds to the padding of them all.
        let room =
            LEARNED_GRAPHS.min(LEARNED_VALUES.div_ceil(nodes as usize * coordinates.ncols()));
        self.kept.truncate(room);
        self.graphs < room && self.values < LEARNED_VALUES && graph.len() <= MOST_COPIED_VALUES
    }

    fn settings(&self) -> Settings {
        self.parameters().settings(self.width, self.form())
    }

    fn centroids(&self, pause: &dyn Fn()) -> Vec<Vec<u8>> {
        match self.form() {
            Form::Plain => Vec::new(),
            Form::Learned => learned::learn(&self.parameters(), &self.kept, pause),
        }
    }
}
