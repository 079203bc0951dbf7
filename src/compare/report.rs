//! Several measures side by side, each with its range and direction.

use std::ffi::CString;

use alignment::{Chosen, Direction, Error as Fault, Measure, Pair};
use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum};

use super::arguments::Measures;
use super::budget::Needs;
use super::compute;
use super::spaces::{Spaces, pair};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(compare_measures, compare_report);

fn compare_measures(mut result: ResultSet) {
    for chosen in Chosen::parse(&Chosen::names(), "{}").or_raise() {
        // SAFETY: the columns are those that `describe` fills.
        unsafe { result.push(describe(&chosen)) };
    }
}

fn compare_report(mut result: ResultSet, spaces: Spaces<2>, Measures(measures): Measures) {
    let mut push = |chosen: &Chosen, outcome: Result<f64, String>| {
        let [name, lowest, highest, alike, options] = describe(chosen);
        let (value, note) = (outcome.clone().ok().into_datum(), outcome.err().into_datum());
        // SAFETY: the columns are those of `describe`, with a `float8` and a `text`.
        unsafe { result.push([name, value, lowest, highest, alike, options, note]) };
    };
    let read = spaces.read(Needs::new(&|_| 0), |clouds| {
        measures.iter().for_each(|chosen| push(chosen, outcome(chosen.measure, pair(clouds))));
    });
    if read.is_none() {
        measures.iter().for_each(|chosen| push(chosen, Err("there are no rows".to_owned())));
    }
}

/// The value, or why there is none. One measure's trouble does not keep back the others.
fn outcome(measure: Measure, pair: Pair) -> Result<f64, String> {
    let (working, size) = (|size| measure.bytes(size).or_raise(), pair.size());
    if let Some(kilobytes) = Needs::new(&working).excess(size.rows, size.widths) {
        return Err(format!("it needs {kilobytes} kB of graphhash.compare_memory"));
    }
    compute::value(measure, pair).map_err(|fault| match fault {
        Fault::Undefined(reason) => reason.to_string(),
        _ => Error::from(fault).raise(),
    })
}

/// A `text`, two `float8`, a `text` and a `jsonb`. Each text is ASCII.
fn describe(Chosen { measure, options }: &Chosen) -> [Option<Datum>; 5] {
    let [lowest, highest] = measure.range().map(f64::into_datum);
    let alike = match measure.direction() {
        Direction::Lower => "lower",
        Direction::Higher => "higher",
    };
    let options = CString::new(options.as_str()).expect("JSON has no zero byte");
    // SAFETY: the input function takes a terminated string.
    let options = unsafe {
        pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &[Some(options.as_ptr().into())])
    };
    [measure.name().into_datum(), lowest, highest, alike.into_datum(), options]
}
