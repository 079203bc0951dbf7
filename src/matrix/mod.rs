//! The `nodematrix` type: a graph as one row of `float32` for each node.

mod aggregate;
mod array;
mod error;
mod from_jsonb;
mod io;
mod order;
mod sample;
mod shape;
mod storage;
mod to_jsonb;
mod width;

pub use array::Numbers;
pub use storage::{Builder, Cached, Matrix, Unread};
