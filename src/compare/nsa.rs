//! Where NSA is computed: on the GPU if that is worth it and float32 will do, or else on threads.

use alignment::{Float32, Options, Pair, Scales, Stop};
use offload::Nsa;

use super::compute;
use crate::worker;

/// About 10 ms of one core, in the unit of [`Pair::work`].
const WORTH_GPU: usize = 1 << 29;

pub fn mean(pair: Pair, options: Options) -> Option<f64> {
    pointwise(pair, options).map(|means| means.iter().sum::<f64>() / means.len() as f64)
}

pub fn pointwise(pair: Pair, options: Options) -> Option<Vec<f64>> {
    row_means(pair, |stop| Scales::of(pair, options, stop))
}

pub fn row_means(
    pair: Pair,
    scales: impl FnOnce(Stop) -> alignment::Result<Scales> + Send,
) -> Option<Vec<f64>> {
    if !worker::takes(pair.work() >= WORTH_GPU) {
        return compute("nsa", |stop| alignment::row_means(pair, scales(stop)?, stop));
    }
    let (scales, float32) = compute("nsa", |stop| {
        let scales = scales(stop)?;
        Ok((scales, Float32::plan(pair, scales, stop)?))
    })?;
    if let Some(float32) = float32 {
        match on_gpu(pair, &float32) {
            Some(means) if float32.suffices_for(&means) => return Some(means),
            // The CPU's float32 would be refused too.
            Some(_) => {}
            None => return compute("nsa", |stop| alignment::row_means(pair, scales, stop)),
        }
    }
    compute("nsa", |stop| alignment::row_means_in_float64(pair, scales, stop))
}

fn on_gpu(pair: Pair, float32: &Float32) -> Option<Vec<f64>> {
    let task = Nsa::new(pair, float32)?;
    let (output, _) = worker::run(&task.job(pair))?;
    Some(task.means(output))
}
