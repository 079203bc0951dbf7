//! NSA from a sample of the rows.

use std::collections::BinaryHeap;

use memory::MakeRoom;
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

use crate::Result;
use crate::error::count;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub nsa: f64,
    pub std_error: f64,
}

/// An unbiased estimate from the row `means` of a uniform sample of `population` rows, taken at the
/// scales of all of them.
pub fn estimate(means: &[f64], population: usize) -> Estimate {
    let (m, n) = (means.len() as f64, population as f64);
    let mean = means.iter().sum::<f64>() / m;
    if means.len() == population {
        return Estimate { nsa: mean, std_error: 0.0 };
    }
    // The pairs of a row with itself add nothing. They are 1/m of the sample's, but 1/n of all.
    let correction = m / (m - 1.0) * (n - 1.0) / n;
    // Pairs that share a row are dependent, so the error is that of m row means, counted twice.
    let variance = means.iter().map(|row| (row - mean).powi(2)).sum::<f64>() / (m - 1.0);
    Estimate {
        nsa: correction * mean,
        std_error: correction * 2.0 * (variance / m * (1.0 - m / n)).sqrt(),
    }
}

/// Chooses the rows of a stream whose hashes are least: a uniform sample, whatever their order.
pub struct Reservoir {
    size: usize,
    /// The priority and the slot of each row that is in the sample so far.
    kept: BinaryHeap<(u64, usize)>,
}

impl Reservoir {
    pub fn new(size: i64) -> Result<Self> {
        Ok(Self {
            // Two rows have equal means, and would claim an error of 0.
            size: count("sample", size, 3..=i32::MAX as usize)?,
            kept: BinaryHeap::new(),
        })
    }

    /// The slot in which to keep a row, if any: the next free one, or that of a row it displaces.
    ///
    /// `hash` is a seeded hash of the row's key, and `node` tells apart rows that share a key.
    pub fn admit(&mut self, hash: u64, node: usize) -> Option<usize> {
        let priority = SmallRng::seed_from_u64(hash.wrapping_add(node as u64)).next_u64();
        let free = self.kept.len();
        if free < self.size {
            self.kept.make_room(1).push((priority, free));
            return Some(free);
        }
        let mut last = self.kept.peek_mut().filter(|last| priority < last.0)?;
        last.0 = priority;
        Some(last.1)
    }
}
