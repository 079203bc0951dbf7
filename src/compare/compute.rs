//! Where a measure is computed: on the main thread, in the pool, or on the GPU.

use alignment::{Error as Fault, Measure, Pair, Result, Scales, Stop};

use crate::pg::error::{Error, notice};
use crate::pg::threads;

pub fn value(measure: Measure, pair: Pair) -> Result<f64> {
    match measure {
        Measure::Nsa(_) => Ok(pointwise(measure, pair)?.iter().sum::<f64>() / pair.rows() as f64),
        _ => run(measure, pair, |stop| measure.value(pair, stop)),
    }
}

pub fn pointwise(measure: Measure, pair: Pair) -> Result<Vec<f64>> {
    if let Measure::Nsa(options) = measure
        && let Some(means) = nsa_on_gpu(pair, |stop| Scales::of(pair, options, stop))?
    {
        return Ok(means);
    }
    run(measure, pair, |stop| measure.pointwise(pair, stop))
}

/// Each row's NSA at given scales.
pub fn row_means(pair: Pair, scales: Scales) -> Result<Vec<f64>> {
    match nsa_on_gpu(pair, |_| Ok(scales))? {
        Some(means) => Ok(means),
        None => threads::run(|stop| alignment::row_means(pair, scales, stop)),
    }
}

/// The result, or NULL with a notice if it is undefined. That is not an error, so that one
/// collapsed space does not abort a query on many.
pub fn or_null<T>(name: &str, result: Result<T>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Fault::Undefined(reason)) => {
            notice(format!("{name} is NULL because {reason}"));
            None
        }
        Err(fault) => Error::from(fault).raise(),
    }
}

fn run<T: Send>(measure: Measure, pair: Pair, work: impl FnOnce(Stop) -> T + Send) -> T {
    if measure.is_brief(pair) { work(&|| false) } else { threads::run(work) }
}

/// `None` if the GPU is not worth it, or has failed, or its grid is not fine enough.
#[cfg(feature = "gpu")]
fn nsa_on_gpu(
    pair: Pair,
    scales: impl FnOnce(Stop) -> Result<Scales> + Send,
) -> Result<Option<Vec<f64>>> {
    /// About 10 ms of one core, in the unit of [`Pair::work`].
    const WORTH_GPU: usize = 1 << 29;
    if !(offload::Nsa::fits(pair) && crate::worker::takes(pair.work() >= WORTH_GPU)) {
        return Ok(None);
    }
    let grid = threads::run(|stop| alignment::Grid::new(pair, scales(stop)?, stop))?;
    let totals = crate::worker::run(&offload::Nsa::job(pair, grid));
    Ok(totals.and_then(|(totals, _)| grid.means(&totals)))
}

#[cfg(not(feature = "gpu"))]
fn nsa_on_gpu(_: Pair, _: impl FnOnce(Stop) -> Result<Scales>) -> Result<Option<Vec<f64>>> {
    Ok(None)
}
