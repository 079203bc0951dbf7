//! Errors that name their index.

use buckets::Error as Fault;
use pgrx::PgSqlErrorCode::{ERRCODE_FEATURE_NOT_SUPPORTED, ERRCODE_INDEX_CORRUPTED};
use pgrx::pg_sys::Relation;

use crate::pg::error::Error;
use crate::pg::relation::name_of;

pub trait InIndex<T> {
    /// The value, if there is one; otherwise aborts the statement.
    ///
    /// # Safety
    ///
    /// `index` must be open.
    unsafe fn in_index(self, index: Relation) -> T;
}

impl<T> InIndex<T> for buckets::Result<T> {
    unsafe fn in_index(self, index: Relation) -> T {
        // SAFETY: the caller makes the same promise.
        self.unwrap_or_else(|fault| report(fault, &unsafe { name_of(index) }).raise())
    }
}

fn report(fault: Fault, name: &str) -> Error {
    let named = |code| Error::new(code, format!("index \"{name}\" {fault}"));
    match fault {
        Fault::Damaged { .. } | Fault::WrongRow { .. } => {
            named(ERRCODE_INDEX_CORRUPTED).hint("Please REINDEX it.")
        }
        Fault::UnknownVersion(_) => {
            named(ERRCODE_FEATURE_NOT_SUPPORTED).hint("Install a newer release, or REINDEX it.")
        }
        Fault::WrongWidth { .. } => named(pgrx::PgSqlErrorCode::ERRCODE_DATA_EXCEPTION),
        Fault::Matrix(fault) => {
            Error::from(fault).detail(format!("The matrix was given to index \"{name}\"."))
        }
    }
}
