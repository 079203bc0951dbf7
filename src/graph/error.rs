//! The SQLSTATE of each fault in a graph.

use labelgraph::Error as Fault;
use labelgraph::stored::Unreadable;
use matching::edit::{InvalidCost, TooLarge};
use pgrx::PgSqlErrorCode::*;

use crate::pg::error::Error;

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let code = match &fault {
            Fault::TooManyNodes | Fault::TooManyEdges | Fault::LongLabel(_) => {
                ERRCODE_PROGRAM_LIMIT_EXCEEDED
            }
            Fault::Smiles(fault) if fault.is_limit() => ERRCODE_PROGRAM_LIMIT_EXCEEDED,
            Fault::Smiles(_) | Fault::Form(_) => ERRCODE_INVALID_TEXT_REPRESENTATION,
            Fault::NulInLabel(_) => ERRCODE_UNTRANSLATABLE_CHARACTER,
            Fault::Conflict { .. }
            | Fault::RepeatedNode(_)
            | Fault::UnknownNode { .. }
            | Fault::Length { .. } => ERRCODE_DATA_EXCEPTION,
        };
        fault.hint().into_iter().fold(Error::new(code, fault.to_string()), Error::hint)
    }
}

impl From<Unreadable> for Error {
    fn from(fault: Unreadable) -> Self {
        let code = match fault {
            Unreadable::Format(_) => ERRCODE_FEATURE_NOT_SUPPORTED,
            Unreadable::Damaged => ERRCODE_DATA_CORRUPTED,
        };
        Error::new(code, fault.to_string())
    }
}

impl From<InvalidCost> for Error {
    fn from(fault: InvalidCost) -> Self {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, fault.to_string())
    }
}

impl From<TooLarge> for Error {
    fn from(fault: TooLarge) -> Self {
        Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, fault.to_string())
            .hint("ged_bounds takes graphs of any size.")
    }
}
