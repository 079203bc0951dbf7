//! Normalized Space Alignment (NSA), and other measures of how two embedding spaces differ.
//!
//! Each takes a [`Pair`] of clouds whose rows are the same items, and none builds an N × N matrix.
//! Work runs on the current rayon pool, and partial sums are added in a fixed order, so a result
//! does not depend on the number of threads.

mod cka;
mod cloud;
mod correlation;
mod distances;
mod error;
mod estimate;
mod geodesic;
mod gradient;
mod grid;
mod local;
mod neighbors;
mod nsa;
mod persistence;
mod rtd;
mod scale;
mod sweep;
mod triplets;

pub use cka::cka;
pub use cloud::{Cloud, Pair, Side};
pub use correlation::pairwise_correlation;
pub use error::{Error, Result, Stop, Undefined};
pub use estimate::{Estimate, Reservoir, estimate};
pub use geodesic::{geodesic_bytes, geodesic_nsa};
pub use gradient::gradient;
pub use grid::Grid;
pub use local::local_nsa;
pub use nsa::{BYTES_PER_ROW, row_means, row_means_in_float64};
pub use rtd::{rtd, rtd_bytes};
pub use scale::{Mean, Options, Quantile, Scales, norm};
pub use triplets::triplet_accuracy;
