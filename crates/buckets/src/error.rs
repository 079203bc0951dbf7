//! What can go wrong in an index.

use crate::row::RowId;

pub type Result<T> = std::result::Result<T, Error>;

/// Each message continues a sentence that begins with the index's name.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("is damaged at block {block}: {fault}")]
    Damaged { block: u32, fault: &'static str },
    #[error("is damaged: {fault} for the row at {row}")]
    WrongRow { row: RowId, fault: &'static str },
    #[error("has {0} {1}, which this release of graphhash cannot read")]
    Unknown(&'static str, u32),
    /// Numbers are never used again, and only a rebuild starts them afresh.
    #[error("has run out of numbers for its {0}")]
    Worn(&'static str),
}

/// Fails unless `sound`.
pub(crate) fn ensure(sound: bool, block: u32, fault: &'static str) -> Result<()> {
    if sound { Ok(()) } else { Err(Error::Damaged { block, fault }) }
}
