//! Why an input is not a node matrix.

use std::fmt;

use crate::{MAX_DIMS, MAX_VALUES};

/// A cell of a matrix, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub row: usize,
    pub column: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "row {}, column {}", self.row, self.column)
    }
}

/// A fault in the input. It displays as a PostgreSQL primary message, in ASCII.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("nodematrix must have at least one row and one column")]
    Empty,
    #[error("nodematrix cannot have more than {MAX_DIMS} columns")]
    TooWide,
    #[error("nodematrix cannot have more than {MAX_VALUES} values")]
    TooLarge,
    #[error(
        "nodematrix row {row} has {found} {}, but row 1 has {expected}",
        if *.found == 1 { "value" } else { "values" }
    )]
    Ragged { row: usize, found: usize, expected: usize },
    #[error("nodematrix value at {0} is NULL")]
    Null(Place),
    #[error("nodematrix value at {0} is NaN")]
    NaN(Place),
    #[error("nodematrix value at {0} is infinite")]
    Infinite(Place),
    #[error("nodematrix value at {0} is out of range for type real")]
    Overflow(Place),
    #[error("nodematrix value at {0} is not a number")]
    NotNumber(Place),
    #[error("invalid input syntax for type nodematrix at {place}")]
    Syntax { place: Place, expected: &'static str, found: String, hint: &'static str },
    #[error("binary nodematrix has {bytes} bytes, but its header alone needs 8")]
    ShortHeader { bytes: usize },
    #[error("binary nodematrix declares a negative size, {nodes} x {dims}")]
    NegativeSize { nodes: i32, dims: i32 },
    #[error("binary nodematrix of {nodes} x {dims} needs {needed} bytes, but has {bytes}")]
    WrongLength { nodes: usize, dims: usize, needed: usize, bytes: usize },
}

impl Error {
    /// The same fault in a value, once `rows` rows have been stacked above it.
    pub fn below(mut self, rows: usize) -> Self {
        if let Self::Null(place)
        | Self::NaN(place)
        | Self::Infinite(place)
        | Self::Overflow(place)
        | Self::NotNumber(place) = &mut self
        {
            place.row += rows;
        }
        self
    }

    /// More about the fault, as a sentence.
    pub fn detail(&self) -> Option<String> {
        match self {
            Self::Syntax { expected, found, .. } => {
                Some(format!("Expected {expected}, but found {found}."))
            }
            _ => None,
        }
    }

    /// What to do about the fault, as a sentence.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Empty => Some("Use NULL for a graph with no nodes."),
            Self::Ragged { .. } => Some("Every node needs an embedding of the same width."),
            Self::Syntax { hint, .. } => Some(hint),
            Self::ShortHeader { .. } | Self::NegativeSize { .. } | Self::WrongLength { .. } => {
                Some("Send int32 rows, int32 columns, then the float32 values, all big-endian.")
            }
            _ => None,
        }
    }
}
