//! The `nodematrix` type: a graph as one row of `float32` for each node.

mod error;
mod io;
mod storage;
mod width;

pub use storage::{Builder, Matrix, Unread};
