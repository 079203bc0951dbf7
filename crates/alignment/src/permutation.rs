//! Whether two spaces are more alike than they would be with their rows paired at random.

use crate::mantel::Mantel;
use crate::overlap::Neighborhoods;
use crate::resampling::{mean, p_value, standard_deviation};
use crate::{BYTES_PER_ROW, Cloud, Direction, Measure, Pair, Resampling, Result, Size, Stop};

/// The permutations that share one pass over kept distances.
const BATCH: usize = 16;

pub struct PermutationTest {
    pub value: f64,
    pub p_value: f64,
    /// The mean and the standard deviation of the measure over the permutations.
    pub null_mean: f64,
    pub null_sd: f64,
}

/// The working memory of [`permutation_test`].
pub fn permutation_bytes(measure: Measure, size: Size) -> Result<usize> {
    let own = measure.bytes(size)?;
    Ok(match Mantel::bytes(measure, size) {
        Some(kept) => kept.max(own),
        None => own + size.bytes(),
    })
}

pub fn permutation_test(
    measure: Measure,
    pair: Pair,
    resampling: Resampling,
    stop: Stop,
) -> Result<PermutationTest> {
    let (value, rows) = (measure.value(pair, stop)?, pair.rows());
    // What is compared with the permutations must have been rounded as they are.
    let (observed, null) = if let Some(mantel) = Mantel::new(measure, pair, stop)? {
        let needs = [BATCH, BATCH * rows * size_of::<usize>()];
        let null = resampling.values(rows, needs, stop, |orders| mantel.values(orders, stop))?;
        (mantel.values(&[memory::collect(0..rows)], stop)?[0], null)
    } else if let Measure::KnnOverlap { neighbors, metric } = measure
        && let neighborhoods = Neighborhoods::new(pair, neighbors, metric, stop)?
        && !neighborhoods.y_depends_on_order
    {
        let null = resampling.values(rows, [1, rows * BYTES_PER_ROW], stop, |orders| {
            Ok(vec![mean(&neighborhoods.overlaps(|row| orders[0][row], stop)?)])
        })?;
        (value, null)
    } else {
        let needs = [1, permutation_bytes(measure, pair.size())?];
        let null = resampling.values(rows, needs, stop, |orders| {
            let y = pair.y.select(&orders[0], stop)?;
            Ok(vec![measure.value(Pair { y: Cloud::new(&y, pair.y.width()), ..pair }, stop)?])
        })?;
        (value, null)
    };

    // A permutation that ties with the data counts against it, even if rounding parts them.
    // Procrustes ends in a square root, which magnifies rounding near 0.
    let floor = if measure == Measure::Procrustes { 1e-7 } else { 1e-14 };
    let p_value = match measure.direction() {
        Direction::Lower => p_value(&null, |v| v <= observed * (1.0 + 1e-6) + floor),
        Direction::Higher => p_value(&null, |v| v >= observed - 1e-6 / (rows as f64).sqrt()),
    };
    Ok(PermutationTest {
        value,
        p_value,
        null_mean: mean(&null),
        null_sd: standard_deviation(&null),
    })
}
