//! Why an input is not a graph.

use std::fmt::{self, Display};

use crate::graph::{MAX_EDGES, MAX_LABEL_BYTES, MAX_NODES};

/// A node or an edge, in the input's own terms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item(String);

impl Item {
    pub fn node(id: impl Display) -> Self {
        Self(format!("node {id:.60}"))
    }

    pub fn edge(source: impl Display, target: impl Display) -> Self {
        Self(format!("edge from {source:.60} to {target:.60}"))
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A fault in the input. It displays as a PostgreSQL primary message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("labelgraph cannot have more than {MAX_NODES} nodes")]
    TooManyNodes,
    #[error("labelgraph cannot have more than {MAX_EDGES} edges")]
    TooManyEdges,
    #[error("labelgraph {0} has a label of more than {MAX_LABEL_BYTES} bytes")]
    LongLabel(Item),
    #[error("labelgraph {0} has a label with the character \\u0000")]
    NulInLabel(Item),
    #[error("labelgraph {edge} is given twice, with the labels {:?} and {:?}", labels[0], labels[1])]
    Conflict { edge: Item, labels: [String; 2] },
    #[error("labelgraph {0} is given twice")]
    RepeatedNode(Item),
    #[error("labelgraph has an {edge}, but no {node}")]
    UnknownNode { edge: Item, node: Item },
    #[error("{column} has length {found}, but there are {expected} {of}")]
    Length { column: &'static str, found: usize, expected: usize, of: &'static str },
    #[error("invalid JSON for type labelgraph: {0}")]
    Form(String),
    #[error(transparent)]
    Smiles(#[from] smiles::Error),
}

impl From<serde_json::Error> for Error {
    fn from(fault: serde_json::Error) -> Self {
        Self::Form(fault.to_string())
    }
}

impl Error {
    /// What to do about the fault, as a sentence.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Conflict { .. } => Some("Two nodes can have only one edge in each direction."),
            Self::UnknownNode { .. } => Some(
                "An edge names its ends by their ids or, if they have none, by position from 0.",
            ),
            Self::Form(_) => Some(
                r#"Write {"nodes": ["C", "O"], "edges": [[0, 1, "="]]}, or NetworkX's node-link form."#,
            ),
            Self::Smiles(fault) => fault.hint(),
            _ => None,
        }
    }
}
