//! The size of a matrix, and its limits.

use crate::Error;

/// The widest embedding.
pub const MAX_DIMS: usize = 16_000;

/// The most values in a matrix. One prints in at most 20 bytes, punctuation included, so the text
/// form fits PostgreSQL's 1 GB strings and every matrix can be dumped.
pub const MAX_VALUES: usize = 50_000_000;

/// A size within the limits. Shapes order by width, then by node count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    dims: usize,
    nodes: usize,
}

impl Shape {
    /// Checks a size against the limits.
    #[inline]
    pub fn new(nodes: usize, dims: usize) -> Result<Self, Error> {
        if nodes == 0 || dims == 0 {
            Err(Error::Empty)
        } else if dims > MAX_DIMS {
            Err(Error::TooWide)
        } else if nodes.saturating_mul(dims) > MAX_VALUES {
            Err(Error::TooLarge)
        } else {
            Ok(Self { dims, nodes })
        }
    }

    /// The number of rows.
    pub fn nodes(self) -> usize {
        self.nodes
    }

    /// The number of values in a row.
    pub fn dims(self) -> usize {
        self.dims
    }

    /// The number of values in all.
    pub fn values(self) -> usize {
        self.nodes * self.dims
    }
}
