//! Why a distance could not be computed.

use crate::MAX_NODES;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the graph has width {graph}, but the query has width {query}")]
    WidthMismatch { graph: usize, query: usize },
    #[error("the {side} has {nodes} nodes, but distances take at most {MAX_NODES}")]
    TooManyNodes { side: &'static str, nodes: usize },
    #[error("{name} must be finite and at least 0, but is {value}")]
    InvalidCost { name: &'static str, value: f64 },
    #[error("insert_cost and delete_cost must not both be 0")]
    ZeroCosts,
    #[error("the distance is out of range for type double precision")]
    Overflow,
    #[error("the computation was cancelled")]
    Cancelled,
}
