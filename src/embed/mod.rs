//! `graph_embed`, and the `graphmodel` type: a trained network as a value.

mod error;
mod functions;
mod model;
