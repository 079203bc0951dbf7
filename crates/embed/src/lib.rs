//! Networks that turn a labelled graph into a row of numbers for each node.
//!
//! All arithmetic is on integers, so the order of a sum never matters. A node's row therefore has
//! the same bits on every CPU, and however the graph is numbered. Users store and index these rows,
//! so the bits must never change once they are released: a new network needs a new format.
//! `docs/models.md` defines the format and the arithmetic.

pub mod built_in;
mod error;
mod file;
mod linear;
mod messages;
mod model;
mod network;
pub mod stored;
mod structure;
mod vocabulary;
mod walker;

pub use error::{Error, Quoted};
pub use linear::Isa;
pub use model::{MAX_BYTES, Model, Task};
pub use network::Network;
