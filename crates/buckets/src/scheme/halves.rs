//! Dividing a full bucket between two centres.

use crate::store::{Entries, Entry};

/// Divides the positions of two or more entries by how much nearer each is to the second centre
/// than to the first. Neither part has under an eighth of them, so that no order of insertion can
/// make a bucket split again at once.
pub fn halves(entries: &Entries, leaning: impl FnMut(Entry) -> i64) -> [Vec<u32>; 2] {
    let (count, mut members) = (entries.len(), entries.all());
    let leanings: Vec<_> = entries.iter().map(leaning).collect();
    members.sort_by_key(|&at| leanings[at as usize]);

    let least = count.div_ceil(8);
    let cut = leanings.iter().filter(|&&leaning| leaning < 0).count().clamp(least, count - least);
    let second = members.split_off(cut);
    // Ties go to the first of two equal centres: give that the emptier bucket.
    [members, second]
}
