//! Exact nearest neighbours within one cloud.

use std::collections::BinaryHeap;
use std::ops::Range;

use crate::distances::{Distances, STRIP};
use crate::error::{count, poll};
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Error, Result, Stop};

const MAX_NEIGHBORS: usize = 1024;

/// Rows in one task.
const ROWS: usize = 96;

/// A row at some distance. The nearer is the lesser, and then the earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Neighbor {
    /// Floats that are not negative order as their bits do.
    bits: u64,
    pub row: usize,
}

impl Neighbor {
    pub fn new(distance: f64, row: usize) -> Self {
        let bits = distance.to_bits();
        Self { bits, row }
    }

    pub fn distance(self) -> f64 {
        f64::from_bits(self.bits)
    }
}

/// Checks the user's choice of how many neighbours each of `rows` rows has.
pub fn neighbor_count(neighbors: i64, rows: usize) -> Result<usize> {
    let neighbors = count("neighbors", neighbors, 1..=MAX_NEIGHBORS)?;
    if neighbors >= rows {
        return Err(Error::TooManyNeighbors { neighbors, rows });
    }
    Ok(neighbors)
}

/// Finds, for each row i, the `k` nearest rows j that `admit(i, j)` allows, nearest first.
///
/// `work` gets them on any thread, and `merge` gets its results in row order.
pub(crate) fn nearest<Output: Send>(
    cloud: Cloud,
    k: usize,
    stop: Stop,
    admit: impl Fn(usize, usize) -> bool + Sync,
    work: impl Fn(usize, Vec<Neighbor>) -> Output + Sync,
    mut merge: impl FnMut(Output),
) -> Result<()> {
    let search = |distances: &mut Distances, rows: Range<usize>| {
        let mut heaps = vec![BinaryHeap::new(); rows.len()];
        for columns in pieces(0..cloud.len(), STRIP) {
            let lines = distances.squared(cloud.slice(&rows), cloud.slice(&columns), stop)?;
            for ((i, line), heap) in rows.clone().zip(lines).zip(&mut heaps) {
                for (j, square) in columns.clone().zip(line.0).filter(|&(j, _)| admit(i, j)) {
                    let candidate = Neighbor::new(square.sqrt(), j);
                    if heap.len() < k {
                        heap.push(candidate);
                    } else if let Some(mut last) = heap.peek_mut().filter(|n| candidate < **n) {
                        *last = candidate;
                    }
                }
            }
        }
        rows.zip(heaps)
            .map(|(i, heap)| poll(stop).map(|()| work(i, heap.into_sorted_vec())))
            .collect()
    };
    let merge = |outputs: Vec<Output>| outputs.into_iter().for_each(&mut merge);
    let tasks = pieces(0..cloud.len(), ROWS);
    in_order(tasks, 256, Distances::new, search, merge)
}
