//! Pearson's correlation between the two spaces' distances.

use crate::distances::Line;
use crate::sweep::{Tile, upper_triangle};
use crate::{Pair, Result, Side, Stop, Undefined};

/// Over all pairs i < j.
pub(crate) fn pairwise_correlation(pair: Pair, stop: Stop) -> Result<f64> {
    pair.require_rows(3)?;
    let mut all = Moments::default();
    upper_triangle(pair, stop, Moments::of, |_, tile| all.merge(tile))?;
    for (squares, mean, side) in [(all.xx, all.x, Side::X), (all.yy, all.y, Side::Y)] {
        // Equal distances may still differ by rounding.
        if (squares / all.count).sqrt() <= 1e-12 * mean {
            return Err(Undefined::EqualDistances(side).into());
        }
    }
    Ok((all.xy / (all.xx.sqrt() * all.yy.sqrt())).clamp(-1.0, 1.0))
}

/// The means of some distances, and sums of products of their deviations, which do not cancel.
#[derive(Default)]
struct Moments {
    count: f64,
    x: f64,
    y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

impl Moments {
    fn of(tile: &Tile, x: &[Line], y: &[Line]) -> Self {
        let mut all = Self::default();
        for (row, (x, y)) in tile.rows.clone().zip(x.iter().zip(y)) {
            let above = (row + 1).saturating_sub(tile.columns.start)..tile.columns.len();
            if !above.is_empty() {
                let (x, y) = (x.0.map(f64::sqrt), y.0.map(f64::sqrt));
                all.merge(Self::of_line(&x[above.clone()], &y[above]));
            }
        }
        all
    }

    fn of_line(x: &[f64], y: &[f64]) -> Self {
        let count = x.len() as f64;
        let mut line = Self {
            count,
            x: x.iter().sum::<f64>() / count,
            y: y.iter().sum::<f64>() / count,
            ..Self::default()
        };
        for (x, y) in x.iter().zip(y) {
            let (x, y) = (x - line.x, y - line.y);
            line.xx += x * x;
            line.yy += y * y;
            line.xy += x * y;
        }
        line
    }

    fn merge(&mut self, other: Self) {
        if other.count == 0.0 {
            return;
        }
        let share = other.count / (self.count + other.count);
        let (x, y) = (other.x - self.x, other.y - self.y);
        self.xx += other.xx + x * x * self.count * share;
        self.yy += other.yy + y * y * self.count * share;
        self.xy += other.xy + x * y * self.count * share;
        self.x += x * share;
        self.y += y * share;
        self.count += other.count;
    }
}
