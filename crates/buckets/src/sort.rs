//! Sorting what may be a whole table's worth of items.

/// The comparisons between two pauses.
const AT_ONCE: usize = 1 << 18;

/// Sorts in place, calling `pause` every few milliseconds.
pub(crate) fn sort<T: Ord>(items: &mut [T], pause: &dyn Fn()) {
    let mut comparisons = 0_usize;
    items.sort_unstable_by(|a, b| {
        comparisons += 1;
        if comparisons.is_multiple_of(AT_ONCE) {
            pause();
        }
        a.cmp(b)
    });
}
