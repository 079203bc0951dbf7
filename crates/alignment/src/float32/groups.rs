//! Putting rows that lie near each other in groups. Any grouping gives right answers.

use std::ops::Range;

use memory::MakeRoom;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::index;

use crate::distances::{BLOCK, Distances};
use crate::sweep::{in_order, pieces};
use crate::{Pair, Result, Scales, Stop};

const MOST_PIVOTS: usize = 16;
/// With fewer, groups would be too small to share the cost of centring each row.
const ROWS_PER_PIVOT: usize = 200;

pub(super) struct Groups {
    /// Every row, group by group.
    pub order: Vec<usize>,
    /// Where each group is in `order`.
    pub ranges: Vec<Range<usize>>,
}

impl Groups {
    /// The rows of a group have the same nearest pivot, and number at most `size`.
    pub fn new(pair: Pair, scales: Scales, size: usize, stop: Stop) -> Result<Self> {
        let count = (pair.rows() / ROWS_PER_PIVOT).clamp(1, MOST_PIVOTS);
        let nearest = nearest_pivots(pair, scales, count, stop)?;
        let mut groups = Self { order: memory::with_capacity(pair.rows()), ranges: Vec::new() };
        for pivot in 0..count as u8 {
            let start = groups.order.len();
            groups.order.extend((0..pair.rows()).filter(|&row| nearest[row] == pivot));
            for range in pieces(start..groups.order.len(), size) {
                groups.ranges.make_room(1).push(range);
            }
        }
        Ok(groups)
    }
}

/// For each row, which of `count` random rows is nearest in both spaces together.
fn nearest_pivots(pair: Pair, scales: Scales, count: usize, stop: Stop) -> Result<Vec<u8>> {
    let pivots = index::sample(&mut SmallRng::seed_from_u64(0), pair.rows(), count).into_vec();
    let pivots = pair.select(&pivots, stop)?;
    let weights = [scales.x, scales.y].map(|scale| scale.powi(-2));
    let mut nearest = memory::with_capacity(pair.rows());
    in_order(
        pieces(0..pair.rows(), BLOCK),
        256,
        || (Distances::new(), Distances::new()),
        |(x, y), rows| {
            let x = x.squared(pair.x.slice(&rows), pivots.pair().x, stop)?;
            let y = y.squared(pair.y.slice(&rows), pivots.pair().y, stop)?;
            Ok(Vec::from_iter(x.iter().zip(y).map(|(x, y)| {
                let square = |&pivot: &usize| x.0[pivot] * weights[0] + y.0[pivot] * weights[1];
                (0..count).min_by_key(|pivot| square(pivot).to_bits()).unwrap_or(0) as u8
            })))
        },
        |part| nearest.extend(part),
    )?;
    Ok(nearest)
}
