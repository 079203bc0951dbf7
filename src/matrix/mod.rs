//! The `nodematrix` type: a graph as one row of `float32` for each node.

mod aggregate;
mod array;
mod error;
mod io;
mod jsonb;
mod order;
pub mod sample;
mod shape;
mod storage;
mod width;

pub use array::NumberArray;
pub use storage::{Builder, Cached, Matrix, Unread};
