//! Why a measure has no result, and how it is cancelled.

use std::ops::RangeInclusive;

use crate::Side;

pub type Result<T> = std::result::Result<T, Error>;

/// Called from any thread, many times a second. Returning true cancels the work.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("x has {x} rows, but y has {y}")]
    RowMismatch { x: usize, y: usize },
    #[error("quantile must be between 0 and 1, but is {0}")]
    InvalidQuantile(f64),
    #[error("{name} must be between {least} and {most}, but is {value}")]
    OutOfRange { name: &'static str, value: i64, least: usize, most: usize },
    #[error("neighbors must be less than the number of rows, {rows}, but is {neighbors}")]
    TooManyNeighbors { neighbors: usize, rows: usize },
    #[error("the gradient at row {row} is out of range for type real")]
    Overflow { row: usize },
    #[error("the map is out of range for type real")]
    MapOverflow,
    #[error("the value at row {row} is out of range for type real once mapped")]
    MappedOverflow { row: usize },
    #[error("{name} must be {wanted}, but is {found}")]
    InvalidOption { name: &'static str, wanted: &'static str, found: String },
    #[error("there is no measure \"{0}\"")]
    UnknownMeasure(String),
    #[error("option \"{name}\" does not apply to {measures}")]
    UnknownOption { name: String, measures: &'static str },
    #[error("{0} has no value for each item")]
    NotPointwise(&'static str),
    #[error("this test takes at most {most} rows, but has {rows}")]
    TooManyRows { rows: usize, most: usize },
    #[error("a singular value decomposition did not converge")]
    NoConvergence,
    #[error(transparent)]
    Undefined(#[from] Undefined),
    #[error("the computation was cancelled")]
    Cancelled,
}

/// Valid input for which a measure's formula would divide by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undefined {
    #[error("the {0} space has scale 0")]
    ZeroScale(Side),
    #[error("all distances in the {0} space are equal")]
    EqualDistances(Side),
    #[error("the {0} space has no variance left after debiasing")]
    NoDebiasedVariance(Side),
    #[error("it needs at least {0} rows")]
    TooFewRows(usize),
    #[error("row {row} of the {side} space is {fault}")]
    NoDirection { side: Side, row: usize, fault: &'static str },
    #[error("a half of the rows is too small or too uniform")]
    OnHalf,
}

pub(crate) fn poll(stop: Stop) -> Result<()> {
    if stop() { Err(Error::Cancelled) } else { Ok(()) }
}

/// Checks a count that the user chose.
pub(crate) fn count(name: &'static str, value: i64, range: RangeInclusive<usize>) -> Result<usize> {
    let count = usize::try_from(value).ok();
    count.filter(|n| range.contains(n)).ok_or(Error::OutOfRange {
        name,
        value,
        least: *range.start(),
        most: *range.end(),
    })
}
