//! Comparing two embedding spaces: NSA and its relatives, over matrices, groups and tables.

mod aggregate;
mod budget;
mod embedding;
mod error;
mod estimate;
mod join;
mod matrices;
mod nsa;
mod pairs;
mod table;
mod tables;

use alignment::{Options, Stop};

pub use budget::define_setting;

use crate::pg::error::{Error, OrRaise, notice};
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::threads;

/// Runs a measure on the thread pool.
fn compute<T: Send>(
    measure: &str,
    work: impl FnOnce(Stop) -> alignment::Result<T> + Send,
) -> Option<T> {
    match threads::run(work) {
        Ok(value) => Some(value),
        // Not an error, so that one collapsed space does not abort a report on many.
        Err(alignment::Error::Undefined(reason)) => {
            notice(format!("{measure} is NULL because {reason}"));
            None
        }
        Err(fault) => Error::from(fault).raise(),
    }
}

/// The arguments `quantile` and `center`. Aggregates have no defaults, so they may be absent.
impl Argument for Options {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the call is in progress, and has a `float8` and a `bool` here, or fewer.
        unsafe {
            let left = (*arguments.fcinfo()).nargs as usize - arguments.position();
            let quantile = if left > 0 { f64::take(arguments) } else { 1.0 };
            Options::new(quantile, left > 1 && bool::take(arguments)).or_raise()
        }
    }
}
