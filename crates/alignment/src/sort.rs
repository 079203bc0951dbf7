//! A sort of very many values that is threaded and can be cancelled.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use crate::error::poll;
use crate::sweep::pieces;
use crate::{Result, Stop};

/// The most values that are handled between two polls.
const PIECE: usize = 1 << 19;
const SAMPLE: usize = 101;

/// Sorts by the first number. It splits about the median of a sample until the parts are short.
pub(crate) fn sort(items: &mut [(u64, usize)], stop: Stop) -> Result<()> {
    poll(stop)?;
    if items.len() <= PIECE {
        items.sort_unstable_by_key(|item| item.0);
        return Ok(());
    }
    let mut random = SmallRng::seed_from_u64(items.len() as u64);
    let mut sample = [(); SAMPLE].map(|()| items[random.random_range(0..items.len())].0);
    let pivot = *sample.select_nth_unstable(SAMPLE / 2).1;
    let [less, rest] = partition(items, |key| key < pivot, stop)?;
    let [_, greater] = partition(rest, |key| key == pivot, stop)?;
    let (less, greater) = rayon::join(|| sort(less, stop), || sort(greater, stop));
    less.and(greater)
}

fn partition<'a>(
    items: &'a mut [(u64, usize)],
    goes_first: impl Fn(u64) -> bool,
    stop: Stop,
) -> Result<[&'a mut [(u64, usize)]; 2]> {
    let mut first = 0;
    for piece in pieces(0..items.len(), PIECE) {
        poll(stop)?;
        for at in piece {
            let is_first = goes_first(items[at].0);
            items.swap(first, at);
            first += usize::from(is_first);
        }
    }
    Ok(items.split_at_mut(first).into())
}
