//! The SQLSTATE of each fault in a matrix.

use nodematrix::Error as Fault;
use pgrx::PgSqlErrorCode::*;

use crate::pg::error::Error;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let code = match fault {
            Fault::Empty | Fault::Ragged { .. } | Fault::NotNumber(_) => ERRCODE_DATA_EXCEPTION,
            Fault::NaN(_) | Fault::Infinite(_) => ERRCODE_DATA_EXCEPTION,
            Fault::TooWide | Fault::TooLarge => ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            Fault::Null(_) => ERRCODE_NULL_VALUE_NOT_ALLOWED,
            Fault::Overflow(_) => ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE,
            Fault::Syntax { .. } => ERRCODE_INVALID_TEXT_REPRESENTATION,
            Fault::ShortHeader { .. } | Fault::NegativeSize { .. } | Fault::WrongLength { .. } => {
                ERRCODE_INVALID_BINARY_REPRESENTATION
            }
        };
        let mut error = Error::new(code, fault.to_string());
        if let Some(detail) = fault.detail() {
            error = error.detail(detail);
        }
        if let Some(hint) = fault.hint() {
            error = error.hint(hint);
        }
        error
    }
}
