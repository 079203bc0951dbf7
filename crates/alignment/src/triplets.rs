//! How often the two spaces agree on which of two items is nearer to a third.

use std::ops::Range;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::error::{count, poll};
use crate::sweep::{in_order, pieces};
use crate::{Cloud, Pair, Result, Stop};

/// The share of `triplets` random triplets of distinct rows on which d(i, j) < d(i, k) agrees.
/// If there are no more triplets than that, each is taken once.
pub(crate) fn triplet_accuracy(pair: Pair, triplets: i64, seed: u64, stop: Stop) -> Result<f64> {
    let wanted = count("triplets", triplets, 1..=i32::MAX as usize)?;
    pair.require_rows(3)?;
    let n = pair.rows();
    let all = n.saturating_mul(n - 1).saturating_mul(n - 2);

    let work = |(): &mut (), (numbers, mut random): (Range<usize>, SmallRng)| {
        let mut agreed = 0;
        for number in numbers {
            poll(stop)?;
            let [i, j, k] = distinct(if all <= wanted {
                [number % n, number / n % (n - 1), number / n / (n - 1)]
            } else {
                [n, n - 1, n - 2].map(|choices| random.random_range(0..choices))
            });
            let nearer = |cloud: Cloud| cloud.distance(i, j) < cloud.distance(i, k);
            agreed += usize::from(nearer(pair.x) == nearer(pair.y));
        }
        Ok(agreed)
    };
    let mut seeds = SmallRng::seed_from_u64(seed);
    let tasks = pieces(0..wanted.min(all), 1024).map(|n| (n, SmallRng::from_rng(&mut seeds)));
    let mut agreed = 0;
    in_order(tasks, 1024, || (), work, |count: usize| agreed += count)?;
    Ok(agreed as f64 / wanted.min(all) as f64)
}

/// Three different rows, from the position of each among the rows not yet taken.
fn distinct([i, mut j, mut k]: [usize; 3]) -> [usize; 3] {
    j += usize::from(j >= i);
    k += usize::from(k >= i.min(j));
    k += usize::from(k >= i.max(j));
    [i, j, k]
}
