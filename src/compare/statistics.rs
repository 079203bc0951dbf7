//! The permutation test, the bootstrap interval and the paired test.

use alignment::{Bootstrap, Interval, Measure, PairedTest, PermutationTest, Resampling};
use pgrx::pg_sys::Datum;

use super::budget::Needs;
use super::compute::or_null;
use super::spaces::{Spaces, pair};
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::record::{Field, ResultRow, float8_datum};
use crate::pg::threads;

export!(compare_permutation_test, compare_bootstrap, compare_paired_test);

fn compare_permutation_test(
    result: ResultRow,
    spaces: Spaces<2>,
    measure: Measure,
    permutations: i32,
    seed: i64,
) -> Option<Datum> {
    let resampling = Resampling::new("permutations", permutations.into(), seed as u64).or_raise();
    let working = |size| alignment::permutation_bytes(measure, size).or_raise();
    let test = spaces.read(Needs::new(&working), |clouds| {
        let pair = pair(clouds);
        threads::run(|stop| alignment::permutation_test(measure, pair, resampling, stop))
    })?;
    let PermutationTest { value, p_value, null_mean, null_sd } = or_null(measure.name(), test)?;
    Some(floats(result, [value, p_value, null_mean, null_sd]))
}

fn compare_bootstrap(
    result: ResultRow,
    spaces: Spaces<2>,
    measure: Measure,
    bootstrap: Bootstrap,
) -> Option<Datum> {
    let working = |size| Bootstrap::bytes(measure, size).or_raise();
    let interval = spaces.read(Needs::new(&working), |clouds| {
        let pair = pair(clouds);
        threads::run(|stop| bootstrap.interval(measure, pair, stop))
    })?;
    let Interval { value, low, high, std_error } = or_null(measure.name(), interval)?;
    Some(floats(result, [value, low, high, std_error]))
}

fn compare_paired_test(
    result: ResultRow,
    spaces: Spaces<3>,
    measure: Measure,
    bootstrap: Bootstrap,
) -> Option<Datum> {
    let working = |size| Bootstrap::bytes(measure, size).or_raise();
    let test = spaces.read(Needs::new(&working), |[x, y, z]| {
        let pairs = [[x, y], [x, z]].map(pair);
        threads::run(|stop| bootstrap.paired_test(measure, pairs, stop))
    })?;
    let PairedTest { values: [first, second], difference, p_value } =
        or_null(measure.name(), test)?;
    let Interval { value, low, high, .. } = difference;
    Some(floats(result, [first, second, value, low, high, p_value]))
}

fn floats<const N: usize>(result: ResultRow, values: [f64; N]) -> Datum {
    // SAFETY: they are all `float8`.
    unsafe { result.form([Field::Float8; N], values.map(float8_datum)) }
}

/// The arguments `resamples`, `confidence` and `seed`.
impl Argument for Bootstrap {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the arguments have these types, in this order.
        let (resamples, confidence, seed) =
            unsafe { (i32::take(arguments), f64::take(arguments), i64::take(arguments)) };
        let resampling = Resampling::new("resamples", resamples.into(), seed as u64).or_raise();
        Bootstrap::new(resampling, confidence).or_raise()
    }
}
