//! Exact distances between node matrices, and lower bounds on them.
//!
//! The distance from a query to a graph is the cost of the cheapest one-to-one matching of their
//! rows, after the smaller has been padded with zero rows. [`Workspace`] computes it.
//! [`signature`], [`codes`] and [`quantized`] bound it from below, from a few bytes for each graph.
//!
//! Every matrix given to this crate has at least one row and one column, and finite values.

mod assignment;
mod auction;
mod bytes;
pub mod codes;
mod coordinates;
mod cost_matrix;
mod costs;
mod error;
mod grid;
mod isa;
mod pace;
pub mod quantized;
pub mod signature;
mod workspace;

pub use coordinates::coordinate_distances;
pub use costs::Costs;
pub use error::Error;
pub use grid::{Rounding, Scale};
pub use isa::Isa;
pub use pace::Poll;
pub use workspace::{Match, Workspace, check_pair, work};

/// The most nodes that either side of a distance may have.
pub const MAX_NODES: usize = 8192;

/// The share of itself that every lower bound gives up, since the distance as [`Workspace`]
/// computes it may fall short of the true one by half as much.
pub const ROUNDING_MARGIN: f64 = 1e-5;
