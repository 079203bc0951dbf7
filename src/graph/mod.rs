//! The `labelgraph` type: a graph whose nodes and edges have text labels.

mod columns;
mod edit;
mod error;
mod goal;
mod io;
mod jsonb;
mod matches;
mod order;
mod parts;
mod selectivity;
mod storage;

pub use goal::{EditBall, EditQuery};
pub use storage::read;
