//! The row means of NSA.
//!
//! The kernel computes distances as the CPU's float32 kernel does, so [`Float32`] judges its results
//! too. Blocks add their sums to each row's total as integers, whose order does not matter.

use alignment::{Float32, Pair};
use bytemuck::{Pod, Zeroable, cast_slice};
use serde::{Deserialize, Serialize};

use crate::{Job, Task};

/// A total stays below 2⁶² ticks.
const TOTAL_BITS: i32 = 62;
/// With fewer ticks to the unit, their rounding would count beside the tolerance.
const LEAST_TICK_BITS: i32 = 26;

/// The parameters of `nsa.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Nsa {
    pub rows: u32,
    pub widths: [u32; 2],
    /// The reciprocals of the scales.
    pub units: [f32; 2],
    /// What a gap of 1 adds to a total: a power of two.
    pub ticks: f32,
}

impl Nsa {
    /// `None` if the totals would not fit.
    pub fn new(pair: Pair, float32: &Float32) -> Option<Self> {
        let largest_total = (float32.diameter * pair.rows() as f64).max(1.0);
        let bits = TOTAL_BITS - largest_total.log2().ceil() as i32;
        (bits >= LEAST_TICK_BITS).then_some(Self {
            rows: i32::try_from(pair.rows()).ok()? as u32,
            widths: pair.clouds().map(|cloud| cloud.width() as u32),
            units: float32.units,
            ticks: 2_f32.powi(bits),
        })
    }

    pub fn job(self, pair: Pair) -> Job {
        let input = pair.clouds().map(|cloud| cast_slice(cloud.values()).into());
        Job { task: Task::Nsa(self), input }
    }

    pub fn means(self, output: Vec<u64>) -> Vec<f64> {
        let divisor = f64::from(self.ticks) * f64::from(self.rows);
        output.into_iter().map(|total| total as f64 / divisor).collect()
    }

    pub(crate) fn input_words(self) -> usize {
        self.rows as usize * (self.widths[0] as usize + self.widths[1] as usize)
    }
}
