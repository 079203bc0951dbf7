//! Random graphs.

use std::sync::Arc;

use buckets::scheme::matrix::{Goal, Matrix, Query};
use buckets::scheme::{Form, FourierOptions, NodeMatrix, Recipe};
use ndarray::Array2;
use rand::Rng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use transport::{Costs, Workspace};

use crate::data::Data;

pub type Graph = Arc<Array2<f32>>;

#[derive(Clone, Copy, Debug)]
pub enum Spread {
    /// In clusters that bounds can tell apart, with a few NULLs.
    Clustered,
    Duplicates,
    Nulls,
    /// From subnormal to nearly the largest float32.
    WildScales,
}

/// The width decides the index's shape. At 1024 a bucket holds 48 rows in 16 pages and has a
/// directory page to itself; at 4 a bucket is one page, and so is the directory.
#[derive(Clone, Copy, Debug)]
pub struct Matrices {
    pub width: usize,
    pub spread: Spread,
    pub fourier: Option<FourierOptions>,
    columns: usize,
}

impl Matrices {
    pub fn new(width: usize, spread: Spread) -> Self {
        Self { width, spread, fourier: None, columns: 2 }
    }

    pub fn clustered(width: usize) -> Self {
        Self::new(width, Spread::Clustered)
    }

    /// A bucket then has 407 entries. In the plain form, a graph has as many as its width.
    pub fn fourier(self, form: Form) -> Self {
        Self { fourier: Some(FourierOptions { form, ..FourierOptions::default() }), ..self }
    }

    pub fn without_columns(self) -> Self {
        Self { columns: 0, ..self }
    }
}

impl Data for Matrices {
    type Class = NodeMatrix;
    type Owned = Array2<f32>;
    type Goal = Goal;

    fn recipe(self) -> Box<dyn Recipe<Matrix>> {
        NodeMatrix::recipe(self.width, self.fourier)
    }

    fn columns(self) -> usize {
        self.columns
    }

    fn value(self, rng: &mut SmallRng) -> Option<Graph> {
        let is_null = matches!(self.spread, Spread::Nulls) || rng.random_ratio(1, 25);
        match self.spread {
            Spread::Duplicates => Some(Array2::from_elem((2, self.width), 0.3).into()),
            _ => (!is_null).then(|| self.any(rng)),
        }
    }

    fn any(self, rng: &mut SmallRng) -> Graph {
        // At the widest, eight nodes are too many for a payload.
        let nodes = [1, 1, 1, 2, 2, 2, 3, 8][rng.random_range(0..8)];
        let scale = match self.spread {
            Spread::WildScales => 10f64.powi(rng.random_range(-44..=37)) as f32,
            _ => 1.0,
        };
        let centre = [(); 3].map(|()| rng.random_range(-1..=2) as f32 + 0.4 * rng.random::<f32>());
        let value = |(_, column)| scale * (centre[column % 3] + 0.1 * rng.random::<f32>());
        Array2::from_shape_fn((nodes, self.width), value).into()
    }

    fn size(graph: &Array2<f32>) -> usize {
        graph.nrows()
    }

    fn goal(graph: &Array2<f32>, rng: &mut SmallRng) -> Goal {
        let prices = [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.5, 3.0), (2.0, 0.25)];
        let &(insert, delete) = prices.choose(rng).unwrap();
        Goal { query: graph.clone(), costs: Costs::new(insert, delete).unwrap() }
    }

    fn distance(graph: &Array2<f32>, Goal { query, costs }: &Goal) -> f64 {
        Workspace::default().distance(graph.view(), query.view(), *costs, &|| false).unwrap()
    }

    fn query(order: Option<Goal>, ball: Option<(Goal, f64)>) -> Query {
        Query { orders: Vec::from_iter(order), balls: Vec::from_iter(ball) }
    }
}
