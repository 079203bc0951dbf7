//! Errors that name their index.

use buckets::Error as Fault;
use pgrx::PgSqlErrorCode::*;

use crate::pg::error::Error;
use crate::pg::relation::Open;

pub trait InIndex<T> {
    /// The value, if there is one; otherwise aborts the statement.
    fn in_index(self, index: Open) -> T;
}

impl<T> InIndex<T> for buckets::Result<T> {
    fn in_index(self, index: Open) -> T {
        self.unwrap_or_else(|fault| {
            let (code, hint) = match fault {
                Fault::Damaged { .. } | Fault::WrongRow { .. } => {
                    (ERRCODE_INDEX_CORRUPTED, "Please REINDEX it.")
                }
                Fault::Worn(_) => (ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Please REINDEX it."),
                Fault::Unknown(..) => {
                    (ERRCODE_FEATURE_NOT_SUPPORTED, "Install a newer release, or REINDEX it.")
                }
            };
            Error::new(code, format!("index \"{}\" {fault}", index.name())).hint(hint).raise()
        })
    }
}
