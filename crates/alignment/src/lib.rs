//! Normalized Space Alignment (NSA), and other measures of how two embedding spaces differ.
//!
//! Each [`Measure`] takes a [`Pair`] of clouds whose rows are the same items. Work runs on the
//! current rayon pool, and partial sums are added in a fixed order, so a result does not depend on
//! the number of threads.

mod bootstrap;
mod centered;
mod cka;
mod cloud;
mod correlation;
mod distance_correlation;
mod distances;
mod error;
mod estimate;
mod float32;
mod geodesic;
mod gradient;
mod grid;
mod local;
mod mantel;
mod measure;
mod metric;
mod neighbors;
mod nsa;
mod overlap;
mod permutation;
mod persistence;
mod prefetch;
mod procrustes;
mod product;
mod resampling;
mod rsa;
mod rtd;
mod scale;
mod settings;
mod sort;
mod svcca;
mod svd;
mod sweep;
mod triangle;
mod triplets;

pub use bootstrap::{Bootstrap, Interval, PairedTest};
pub use cloud::{Cloud, Pair, Side, Size};
pub use error::{Error, Result, Stop, Undefined};
pub use estimate::{Estimate, Reservoir, estimate};
pub use gradient::gradient;
pub use grid::Grid;
pub use measure::{Direction, Measure};
pub use metric::Metric;
pub use neighbors::neighbor_count;
pub use nsa::{BYTES_PER_ROW, row_means, row_means_in_float64};
pub use permutation::{PermutationTest, permutation_bytes, permutation_test};
pub use procrustes::Map;
pub use resampling::Resampling;
pub use scale::{Mean, Options, Quantile, Scales, norm};
pub use settings::Chosen;
