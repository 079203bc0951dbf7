//! The SQL functions and operators that compare two graphs. The stored graph always comes first.

mod error;
mod functions;
mod query;
mod selectivity;
mod solver;

pub use query::{Ball, Query, check_radius};
pub use solver::{poll, with_workspace};
