//! The SQLSTATE of each reason why a distance cannot be computed.

use pgrx::PgSqlErrorCode::*;
use transport::Error as Fault;

use crate::pg::error::Error;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let error = |code| Error::new(code, fault.to_string());
        match fault {
            Fault::WidthMismatch { .. } => error(ERRCODE_DATA_EXCEPTION)
                .hint("Both need embeddings from the same model, with one row for each node."),
            Fault::TooManyNodes { .. } => error(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            Fault::InvalidCost { .. } | Fault::ZeroCosts => error(ERRCODE_INVALID_PARAMETER_VALUE),
            Fault::Overflow => error(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE)
                .hint("Use a smaller insert_cost and delete_cost."),
            Fault::Cancelled => error(ERRCODE_QUERY_CANCELED),
        }
    }
}
