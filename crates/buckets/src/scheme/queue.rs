//! A priority queue of few items, which keeps their priorities exactly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use memory::MakeRoom;

/// Priorities are not negative, so their bits sort as they do.
pub struct Queue<T>(BinaryHeap<Reverse<(u64, T)>>);

impl<T: Ord> Default for Queue<T> {
    fn default() -> Self {
        Self(BinaryHeap::new())
    }
}

impl<T: Ord> Queue<T> {
    /// An infinite priority leaves the item out.
    pub fn push(&mut self, priority: f64, item: T) {
        if priority.is_finite() {
            self.0.make_room(1).push(Reverse((priority.to_bits(), item)));
        }
    }

    pub fn pop(&mut self) -> Option<(f64, T)> {
        self.0.pop().map(|Reverse((bits, item))| (f64::from_bits(bits), item))
    }

    pub fn peek(&self) -> Option<&T> {
        self.0.peek().map(|least| &least.0.1)
    }

    /// Up to `count` items that are near the front, the first among them.
    pub fn some_first(&self, count: usize) -> impl Iterator<Item = &T> {
        self.0.iter().take(count).map(|item| &item.0.1)
    }

    /// The least priority; infinite if there is no item.
    pub fn floor(&self) -> f64 {
        self.0.peek().map_or(f64::INFINITY, |least| f64::from_bits(least.0.0))
    }

    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.0.len()
    }
}
