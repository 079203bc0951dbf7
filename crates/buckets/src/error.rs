//! What can go wrong in an index.

use crate::{Block, RowId};

pub type Result<T> = std::result::Result<T, Error>;

/// The messages of all but the last continue a sentence that begins with the index's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("is damaged at block {block}: {fault}")]
    Damaged { block: Block, fault: &'static str },
    #[error("is damaged: {fault} for the row at {row}")]
    WrongRow { row: RowId, fault: &'static str },
    #[error("has format version {0}, which this release of graphhash cannot read")]
    UnknownVersion(u32),
    #[error("has width {index}, but the matrix has width {matrix}")]
    WrongWidth { index: usize, matrix: usize },
    /// A graph or a query that the index cannot take.
    #[error(transparent)]
    Matrix(#[from] transport::Error),
}

/// Fails unless `sound`.
pub(crate) fn ensure(sound: bool, block: Block, fault: &'static str) -> Result<()> {
    if sound { Ok(()) } else { Err(Error::Damaged { block, fault }) }
}
