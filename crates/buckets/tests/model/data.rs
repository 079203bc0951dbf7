//! Random graphs.

use std::sync::Arc;

use buckets::{FourierOptions, Method};
use ndarray::Array2;
use rand::Rng;
use rand::rngs::SmallRng;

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
pub struct Data {
    pub width: usize,
    pub spread: Spread,
    pub method: Method,
}

impl Data {
    pub fn new(width: usize, spread: Spread) -> Self {
        Self { width, spread, method: Method::Sorted }
    }

    pub fn clustered(width: usize) -> Self {
        Self::new(width, Spread::Clustered)
    }

    /// A bucket is then one page of 407 entries, and a graph has as many entries as its width.
    pub fn fourier(self) -> Self {
        Self { method: Method::Fourier(FourierOptions::default()), ..self }
    }

    /// A column's value.
    pub fn value(self, rng: &mut SmallRng) -> Option<Graph> {
        let is_null = matches!(self.spread, Spread::Nulls) || rng.random_ratio(1, 25);
        match self.spread {
            Spread::Duplicates => Some(Array2::from_elem((2, self.width), 0.3).into()),
            _ => (!is_null).then(|| self.graph(rng)),
        }
    }

    pub fn graph(self, rng: &mut SmallRng) -> Graph {
        // At the widest, eight nodes are too many for a copy.
        let nodes = [1, 1, 1, 2, 2, 2, 3, 8][rng.random_range(0..8)];
        let scale = match self.spread {
            Spread::WildScales => 10f64.powi(rng.random_range(-44..=37)) as f32,
            _ => 1.0,
        };
        let centre = [(); 3].map(|()| rng.random_range(-1..=2) as f32 + 0.4 * rng.random::<f32>());
        let value = |(_, column)| scale * (centre[column % 3] + 0.1 * rng.random::<f32>());
        Array2::from_shape_fn((nodes, self.width), value).into()
    }
}
