//! NSA in float32, at nearly the rate of a matrix product.
//!
//! ‖a − b‖² = ‖a‖² + ‖b‖² − 2a·b takes half the instructions of summing squared differences, but it
//! cancels when a and b are close beside their norms. So rows are put in groups that lie near each
//! other, and distances to a group are taken with the origin at its mean. The few that would still
//! lose more than a bit are summed from differences.

mod groups;
mod tile;

use pulp::Arch;

use self::groups::Groups;
use self::tile::{Buffers, COLUMNS, GapSums, RUN};
use crate::sweep::{Tile, add, in_order, pieces};
use crate::{Pair, Result, Scales, Stop};

/// In wider spaces, rounding would almost always exceed NSA's tolerance.
pub(crate) const MAX_WIDTH: usize = 8192;

/// The most groups in a block of rows. They share the cost of transposing a tile's columns.
const BLOCK_GROUPS: usize = 32;
/// The values that are copied for one block.
const BLOCK_VALUES: usize = 1 << 21;
/// The values of a group that stay in the second-level cache.
const GROUP_VALUES: usize = 1 << 16;

/// How far a distance may be off, as a fraction of it or of its points' distance from the mean.
///
/// It is an estimate, and covers points whose coordinates all differ by the same amount, so that
/// the roundings go one way. They pile up within a run, and then from run to run.
/// It is not a bound: one large difference, then equal ones near its last place, can double it.
pub(crate) fn relative_error(width: usize) -> f64 {
    2e-7 + 7e-9 * width.min(RUN) as f64 + 3e-10 * width.saturating_sub(4 * RUN) as f64
}

/// NSA(X, Y, i) for each row i. Squared distances must be within the range of float32.
pub(crate) fn row_means(pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    row_means_on(Arch::new(), pair, scales, stop)
}

fn row_means_on(arch: Arch, pair: Pair, scales: Scales, stop: Stop) -> Result<Vec<f64>> {
    let width = pair.x.width() + pair.y.width();
    let size = (GROUP_VALUES / width).next_multiple_of(32).clamp(64, COLUMNS);
    let Groups { order, ranges } = Groups::new(pair, scales, size, stop)?;
    let units = [scales.x, scales.y].map(|scale| scale.recip() as f32);
    let mut totals = memory::filled(0.0, pair.rows());

    for groups in pieces(0..ranges.len(), (BLOCK_VALUES / width / size).clamp(4, BLOCK_GROUPS)) {
        // A block is read once for each later group, and that is quicker from one piece of memory.
        let (start, end) = (ranges[groups.start].start, ranges[groups.end - 1].end);
        let block = pair.select(&order[start..end], stop)?;
        let above = ranges[groups.start + 1..].iter().map(|own| (start..end.min(own.start), own));
        let diagonal = ranges[groups].iter().map(|own| (own.clone(), own));
        in_order(
            above.chain(diagonal).map(|(rows, columns)| Tile { rows, columns: columns.clone() }),
            256,
            <[Buffers; 2]>::default,
            |buffers, tile| {
                let rows = tile.rows.start - start..tile.rows.end - start;
                let rows = block.pair().clouds().map(|cloud| cloud.slice(&rows));
                let columns = &order[tile.columns.clone()];
                Ok((tile, arch.dispatch(GapSums { pair, units, rows, columns, buffers, stop })?))
            },
            |(tile, [rows, columns])| {
                if tile.is_mirrored() {
                    add(&mut totals[tile.columns], &columns);
                }
                add(&mut totals[tile.rows], &rows);
            },
        )?;
    }
    let mut means = memory::filled(0.0, pair.rows());
    for (row, total) in order.into_iter().zip(totals) {
        means[row] = total / pair.rows() as f64;
    }
    Ok(means)
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Cloud;
    use crate::distances::instruction_sets;

    /// A tenth of what the tolerance leaves for adding up the gaps.
    const SUMMING: f64 = 2e-7;

    /// Against a space of equal points, a row's NSA is its mean distance, where no errors offset.
    fn check(arch: Arch, x: Cloud) {
        let (rows, y) = (x.len(), vec![0.0; x.len()]);
        let (pair, scales) = (Pair { x, y: Cloud::new(&y, 1) }, Scales { x: 1.0, y: 1.0 });
        let means = row_means_on(arch, pair, scales, &|| false).unwrap();
        for (i, mean) in means.into_iter().enumerate() {
            let total: f64 = (0..rows).map(|j| x.distance(i, j)).sum();
            let (error, width) = ((mean * rows as f64 / total - 1.0).abs(), x.width());
            assert!(
                error <= relative_error(width) + SUMMING,
                "{arch:?}, width {width}, row {i}: {error}"
            );
        }
    }

    #[test]
    fn roundings_that_all_go_one_way_stay_within_the_estimated_error() {
        let mut random = SmallRng::seed_from_u64(0);
        for trial in 0..200 {
            // A whole group at one point, and then a smaller one at two, far enough for products.
            let (width, far) = ([32, 64, 128, 256][trial % 4], random.random_range(1.0..2.0));
            let near = [(); 2].map(|()| random.random_range(-0.25..0.25));
            let level = |row: usize| if row < COLUMNS { far } else { near[row % 2] };
            let x = Vec::from_iter((0..(COLUMNS + 4) * width).map(|at| level(at / width)));
            check(Arch::new(), Cloud::new(&x, width));
        }
    }

    #[test]
    fn every_instruction_set_stays_within_the_estimated_error() {
        const ROWS: usize = 301;
        let shapes: [fn(usize, usize, f32) -> f32; 6] = [
            |_, _, noise| noise,
            |_, _, noise| 1e4 + noise,
            |row, column, noise| (row % 2 * column % 7) as f32 + noise / 100.0,
            |row, column, noise| (row % 40 * column % 41) as f32 + noise / 100.0,
            |row, _, _| [1.1, -1.1, 0.3][row % 3],
            |row, _, _| (row as f32).sin(),
        ];
        let mut random = SmallRng::seed_from_u64(0);
        for shape in shapes {
            for width in [1, 31, 32, 77, 128, 500] {
                let value = |at| shape(at / width, at % width, random.random());
                let x = Vec::from_iter((0..ROWS * width).map(value));
                instruction_sets().for_each(|arch| check(arch, Cloud::new(&x, width)));
            }
        }
    }
}
