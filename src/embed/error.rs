//! The SQLSTATE of each fault in a model.

use embed::Error as Fault;
use pgrx::PgSqlErrorCode::*;

use crate::pg::error::Error;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let code = match fault {
            Fault::TooLarge | Fault::Size { .. } => ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            Fault::Header | Fault::Container(_) => ERRCODE_INVALID_BINARY_REPRESENTATION,
            Fault::Text => ERRCODE_INVALID_TEXT_REPRESENTATION,
            Fault::Kind(_) => ERRCODE_FEATURE_NOT_SUPPORTED,
            Fault::Damaged => ERRCODE_DATA_CORRUPTED,
            Fault::Foreign
            | Fault::Missing(_)
            | Fault::Unknown(_)
            | Fault::Shape { .. }
            | Fault::Hidden(_)
            | Fault::Vocabulary(_)
            | Fault::Overflow(_)
            | Fault::NotMonotone(_) => ERRCODE_DATA_EXCEPTION,
        };
        fault.hint().into_iter().fold(Error::new(code, fault.to_string()), Error::hint)
    }
}
