//! The `fourier` hash, as published: a hash table for each coordinate.
//!
//! A coordinate's values are padded, sorted, and mapped to [features] whose inner product with a
//! query's estimates how alike the two are. Its [code](codes) is the signs of random projections of
//! those features. The tables lie end to end in one space of [keys], of which a bucket holds a range.
//!
//! Codes are stored, so they must be the same in every release and on every platform. They depend
//! only on IEEE arithmetic, on `libm`, and on a [generator](random) of our own.

mod codes;
mod features;
pub(crate) mod keys;
mod parameters;
mod random;

use std::sync::OnceLock;

use ndarray::ArrayView2;

use self::codes::Coder;
use self::features::Side;
use self::keys::Key;
pub use self::parameters::FourierOptions;
pub(crate) use self::parameters::{Parameters, Sample};

/// The hash functions of one index.
pub(crate) struct Fourier {
    parameters: Parameters,
    /// Drawn on first use, since only writers need it.
    stored: OnceLock<Coder>,
}

impl Fourier {
    /// `parameters` must be valid.
    pub fn new(parameters: Parameters) -> Self {
        Self { parameters, stored: OnceLock::new() }
    }

    /// A row's key in each table. A NULL is in the first table only.
    pub fn keys(&self, graph: Option<ArrayView2<f32>>) -> Vec<Key> {
        let Some(graph) = graph else {
            return vec![Key::NULL];
        };
        let draw = || Coder::new(&self.parameters, Side::Stored);
        let codes = (0..).zip(self.stored.get_or_init(draw).codes(graph));
        codes.map(|(table, code)| Key { table, code }).collect()
    }

    /// The code to look for in each table.
    pub fn query_codes(&self, query: ArrayView2<f32>) -> Vec<u16> {
        Coder::new(&self.parameters, Side::Query).codes(query)
    }
}
