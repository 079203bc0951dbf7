//! The SQLSTATE of each reason why a measure cannot be computed.

use alignment::{Chosen, Error as Fault};
use pgrx::PgSqlErrorCode::*;

use crate::pg::error::Error;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let error = |code| Error::new(code, fault.to_string());
        match fault {
            Fault::RowMismatch { .. } => error(ERRCODE_DATA_EXCEPTION)
                .hint("Both sides need the same items, in the same order."),
            Fault::InvalidQuantile(_)
            | Fault::OutOfRange { .. }
            | Fault::InvalidOption { .. }
            | Fault::TooManyNeighbors { .. } => error(ERRCODE_INVALID_PARAMETER_VALUE),
            Fault::UnknownMeasure(_) => error(ERRCODE_INVALID_PARAMETER_VALUE)
                .hint(format!("The measures are {}.", Chosen::names().join(", "))),
            Fault::UnknownOption { .. } => error(ERRCODE_INVALID_PARAMETER_VALUE)
                .hint("compare_measures() lists the options of each measure."),
            Fault::NotPointwise(_) => error(ERRCODE_INVALID_PARAMETER_VALUE)
                .hint("Use nsa or knn_overlap, or score groups of items with compare_agg."),
            Fault::TooManyRows { .. } => {
                error(ERRCODE_PROGRAM_LIMIT_EXCEEDED).hint("Test a sample of the rows.")
            }
            Fault::MapOverflow | Fault::MappedOverflow { .. } => {
                error(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE)
            }
            Fault::NoConvergence => error(ERRCODE_INTERNAL_ERROR),
            Fault::Overflow { .. } => error(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE)
                .hint("The gradient grows as x shrinks. Multiply x by a large number."),
            Fault::Undefined(_) => error(ERRCODE_DIVISION_BY_ZERO),
            Fault::Cancelled => error(ERRCODE_QUERY_CANCELED),
        }
    }
}
