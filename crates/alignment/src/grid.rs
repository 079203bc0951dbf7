//! NSA in integers, as the GPU computes it: the grid that points are moved to, and what that costs.
//!
//! Both spaces are divided by their scales, and each coordinate is rounded to a whole number of
//! steps from the space's first point. That moves a distance of width D by at most √D steps.
//! Squared distances on the grid are exact. Turning two of them into a gap, and adding up to 32
//! gaps, takes under 16 float32 roundings of the result, and then half a step to make it whole.

use crate::scale::norms;
use crate::{Pair, Result, Scales, Stop};

/// The steps from a space's first point to its farthest. This is under 2³¹ by more than rounding
/// can add, so a coordinate fits 32 bits and a squared distance 64.
const REACH: f64 = 2.1e9;

#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The steps in a length of 1, in each space before it is scaled.
    pub steps: [f64; 2],
    /// A step, as a share of either scale.
    step: f64,
    /// How far a row's mean may be off, beside a share of itself.
    error: f64,
}

impl Grid {
    pub fn new(pair: Pair, scales: Scales, stop: Stop) -> Result<Self> {
        // Spaces whose points are all equal need some step too.
        let (mut reach, mut steps_off) = (1e-30_f64, 1.0);
        for (cloud, scale) in [(pair.x, scales.x), (pair.y, scales.y)] {
            let first = Vec::from_iter(cloud.row(0).iter().copied().map(f64::from));
            reach = norms(cloud, &first, stop)?.iter().fold(reach, |most, r| most.max(r / scale));
            steps_off += (cloud.width() as f64).sqrt();
        }
        let step = reach / REACH;
        let steps = [scales.x, scales.y].map(|scale| (step * scale).recip());
        Ok(Self { steps, step, error: steps_off * step })
    }

    /// The row means, from each row's sum of gaps in steps. `None` if they may be outside NSA's
    /// tolerance, which takes a point hundreds of scales from the others, or a very wide space.
    pub fn means(self, totals: &[u64]) -> Option<Vec<f64>> {
        let unit = self.step / totals.len() as f64;
        let means = memory::collect(totals.iter().map(|&total| total as f64 * unit));
        means.iter().all(|&mean| crate::nsa::tolerates(self.error, mean)).then_some(means)
    }
}
