//! Sharing work among threads, with results merged in an order that no thread count changes.

use std::ops::Range;

use rayon::prelude::*;

use crate::distances::{BLOCK, Distances, Line, STRIP};
use crate::{Pair, Result, Stop};

/// Cuts `range` into pieces of at most `size`.
pub(crate) fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |at| at..end.min(at + size))
}

/// Runs `work` on each task in parallel, and gives the results to `merge` in the tasks' order.
///
/// At most `wave` results wait at a time. `work` may keep buffers in what `scratch` makes.
/// A caller that is in no pool does the work itself, and starts no thread.
pub(crate) fn in_order<Task: Send, Scratch, Output: Send>(
    mut tasks: impl Iterator<Item = Task>,
    wave: usize,
    scratch: impl Fn() -> Scratch + Sync,
    work: impl Fn(&mut Scratch, Task) -> Result<Output> + Sync,
    mut merge: impl FnMut(Output),
) -> Result<()> {
    if rayon::current_thread_index().is_none() {
        let mut scratch = scratch();
        return tasks.try_for_each(|task| work(&mut scratch, task).map(&mut merge));
    }
    loop {
        let tasks: Vec<Task> = tasks.by_ref().take(wave).collect();
        if tasks.is_empty() {
            return Ok(());
        }
        // Left to itself, rayon cuts so few pieces that uneven tasks leave threads idle.
        let longest = tasks.len().div_ceil(64);
        let outputs = tasks.into_par_iter().with_max_len(longest).map_init(&scratch, &work);
        let outputs: Vec<Output> = outputs.collect::<Result<_>>()?;
        outputs.into_iter().for_each(&mut merge);
    }
}

/// Adds each of `sums` to its total.
#[inline(always)]
pub(crate) fn add(totals: &mut [f64], sums: &[f64]) {
    totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
}

/// A rectangle of the N × N pairs.
pub(crate) struct Tile {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Tile {
    /// Whether the tile stands for its mirror image too. One on the diagonal is its own.
    pub fn is_mirrored(&self) -> bool {
        self.rows != self.columns
    }
}

/// Visits the upper triangle of the pairs. `work` gets a tile's squared distances in each space.
pub(crate) fn upper_triangle<Output: Send>(
    pair: Pair,
    stop: Stop,
    work: impl Fn(&Tile, &[Line], &[Line]) -> Output + Sync,
    mut merge: impl FnMut(Tile, Output),
) -> Result<()> {
    const { assert!(BLOCK.is_multiple_of(STRIP)) };
    let diagonal =
        pieces(0..pair.rows(), STRIP).map(|columns| Tile { rows: columns.clone(), columns });
    let above = pieces(0..pair.rows(), BLOCK).flat_map(|block| {
        pieces(block.start + STRIP..pair.rows(), STRIP)
            .map(move |columns| Tile { rows: block.start..block.end.min(columns.start), columns })
    });
    in_order(
        diagonal.chain(above),
        1024,
        || (Distances::new(), Distances::new()),
        |(x, y), tile| {
            let x = x.squared(pair.x.slice(&tile.rows), pair.x.slice(&tile.columns), stop)?;
            let y = y.squared(pair.y.slice(&tile.rows), pair.y.slice(&tile.columns), stop)?;
            let output = work(&tile, x, y);
            Ok((tile, output))
        },
        |(tile, output)| merge(tile, output),
    )
}
