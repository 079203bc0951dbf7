//! Exact distances between node matrices, and lower bounds on them.
//!
//! The distance from a query to a graph is the cost of the cheapest one-to-one matching of their
//! rows, after the smaller has been padded with zero rows. [`Workspace`] computes it.
//! [`signature`], [`cells`] and [`copy`] bound it from below, from a few bytes for each graph.
//!
//! Every matrix given to this crate has at least one row and one column, and finite values.

mod assignment;
mod bytes;
pub mod cells;
mod coordinates;
pub mod copy;
mod cost_matrix;
mod costs;
mod error;
mod grid;
mod isa;
mod pace;
pub mod signature;
mod workspace;

pub use coordinates::coordinate_distances;
pub use costs::Costs;
pub use error::Error;
pub use grid::{Rounding, Scale};
pub use isa::Isa;
pub use pace::Poll;
pub use workspace::{Match, Workspace, check_pair};

/// The most nodes that either side of a distance may have.
pub const MAX_NODES: usize = 8192;
