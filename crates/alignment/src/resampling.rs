//! Repeating a measure on random choices of rows, which depend on the seed and on nothing else.

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use crate::error::{count, poll};
use crate::sweep::{in_order, pieces};
use crate::{Result, Stop};

const MAX_DRAWS: usize = 1_000_000;

/// What each thread may hold of draws that are in progress together.
const BYTES_PER_THREAD: usize = 8 << 20;

#[derive(Clone, Copy)]
pub struct Resampling {
    draws: usize,
    seed: u64,
}

impl Resampling {
    /// `name` is what the user knows the number of draws as.
    pub fn new(name: &'static str, draws: i64, seed: u64) -> Result<Self> {
        Ok(Self { draws: count(name, draws, 2..=MAX_DRAWS)?, seed })
    }

    /// A value for each draw, which is a random order of all the `rows`.
    ///
    /// `work` gets up to `batch` draws at a time, and needs `bytes` for them.
    pub(crate) fn values(
        self,
        rows: usize,
        [batch, bytes]: [usize; 2],
        stop: Stop,
        work: impl Fn(&mut [Vec<usize>]) -> Result<Vec<f64>> + Sync,
    ) -> Result<Vec<f64>> {
        let mut seeds = SmallRng::seed_from_u64(self.seed);
        let tasks = pieces(0..self.draws, batch)
            .map(|draws| Vec::from_iter(draws.map(|_| SmallRng::from_rng(&mut seeds))));
        let shuffled = |mut random: SmallRng| {
            poll(stop)?;
            let mut order = memory::collect(0..rows);
            order.shuffle(&mut random);
            Ok(order)
        };
        let work = |(): &mut (), randoms: Vec<SmallRng>| {
            work(&mut randoms.into_iter().map(shuffled).collect::<Result<Vec<_>>>()?)
        };
        // Large draws go one at a time, and the measure shares each among the threads.
        let wave = (rayon::current_num_threads() * BYTES_PER_THREAD / bytes.max(1)).clamp(1, 256);
        let mut values = memory::with_capacity(self.draws);
        in_order(tasks, wave, || (), work, |part| values.extend(part))?;
        Ok(values)
    }
}

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub(crate) fn standard_deviation(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / (values.len() - 1) as f64).sqrt()
}

/// The share of the draws that are as extreme as the data, which count as one (Phipson and Smyth, 2010).
pub(crate) fn p_value(values: &[f64], is_as_extreme: impl Fn(f64) -> bool) -> f64 {
    let count = values.iter().filter(|&&value| is_as_extreme(value)).count();
    (count + 1) as f64 / (values.len() + 1) as f64
}
