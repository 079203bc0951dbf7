//! A graph whose nodes and edges have text labels: its limits, and its text and stored forms.
//!
//! Whatever may take long is given a `pause`, which it calls every millisecond or so, and which
//! cancels the work by unwinding.

mod adjacency;
mod builder;
mod columns;
mod error;
mod graph;
pub mod json;
mod json_slice;
mod pace;
pub mod stored;
pub mod text;

pub use adjacency::{Adjacency, Arc};
pub use builder::Builder;
pub use columns::Columns;
pub use error::{Error, Item};
pub use graph::{Edge, Graph, Label, MAX_EDGES, MAX_LABEL_BYTES, MAX_NODES, Node};
pub use pace::{Pace, Pause};
