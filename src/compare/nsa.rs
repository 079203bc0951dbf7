//! Where NSA is computed: on the GPU if that is worth it and its grid is fine enough, or else on
//! threads.

use alignment::{Options, Pair, Scales, Stop};

use super::compute;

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
    /// About 10 ms of one core, in the unit of [`Pair::work`].
    #[cfg(feature = "gpu")]
    const WORTH_GPU: usize = 1 << 29;
    #[cfg(feature = "gpu")]
    if offload::Nsa::fits(pair) && crate::worker::takes(pair.work() >= WORTH_GPU) {
        let (scales, grid) = compute("nsa", |stop| {
            let scales = scales(stop)?;
            Ok((scales, alignment::Grid::new(pair, scales, stop)?))
        })?;
        let totals = crate::worker::run(&offload::Nsa::job(pair, grid));
        let on_gpu = totals.and_then(|(totals, _)| grid.means(&totals));
        return on_gpu.or_else(|| compute("nsa", |stop| alignment::row_means(pair, scales, stop)));
    }
    compute("nsa", |stop| alignment::row_means(pair, scales(stop)?, stop))
}
