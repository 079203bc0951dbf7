//! Allocations that may be refused.

use std::cell::Cell;
use std::collections::{BinaryHeap, HashMap, HashSet, TryReserveError};
use std::hash::{BuildHasher, Hash};

/// What a thread unwinds with when there is no memory for its work.
#[derive(Debug)]
pub struct Exhausted;

impl Exhausted {
    #[cold]
    pub fn unwind(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

thread_local! {
    /// Tells the allocator to keep its reserve for those who cannot take a refusal.
    pub(crate) static MAY_REFUSE: Cell<bool> = const { Cell::new(false) };
}

#[cold]
fn allocate(attempt: impl FnOnce() -> Result<(), TryReserveError>) {
    MAY_REFUSE.set(true);
    let outcome = attempt();
    MAY_REFUSE.set(false);
    if outcome.is_err() {
        Exhausted.unwind();
    }
}

/// A collection that can grow without aborting: `rows.make_room(1).push(row)`.
pub trait MakeRoom {
    /// Ensures that `more` items can be added with no allocation, or unwinds with [`Exhausted`].
    fn make_room(&mut self, more: usize) -> &mut Self;
}

macro_rules! make_room {
    ($(impl[$($parameters:tt)*] for $collection:ty;)+) => {$(
        impl<$($parameters)*> MakeRoom for $collection {
            #[inline(always)]
            fn make_room(&mut self, more: usize) -> &mut Self {
                if self.capacity() - self.len() < more {
                    allocate(|| self.try_reserve(more));
                }
                self
            }
        }
    )+};
}

make_room! {
    impl[] for String;
    impl[T] for Vec<T>;
    impl[T: Ord] for BinaryHeap<T>;
    impl[T: Eq + Hash, S: BuildHasher] for HashSet<T, S>;
    impl[K: Eq + Hash, V, S: BuildHasher] for HashMap<K, V, S>;
}

/// As [`Vec::with_capacity`].
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::new();
    allocate(|| items.try_reserve_exact(capacity));
    items
}

/// As `vec![item; count]`.
pub fn filled<T: Clone>(item: T, count: usize) -> Vec<T> {
    let mut items = with_capacity(count);
    items.resize(count, item);
    items
}

/// The same in a vector that is kept for its memory.
#[inline]
pub fn refill<T: Clone>(items: &mut Vec<T>, count: usize, item: T) {
    items.clear();
    items.make_room(count).resize(count, item);
}

/// As [`slice::to_vec`].
pub fn copied<T: Copy>(items: &[T]) -> Vec<T> {
    let mut copy = with_capacity(items.len());
    copy.extend_from_slice(items);
    copy
}

/// As [`Vec::from_iter`].
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let items = items.into_iter();
    let mut all = with_capacity(items.size_hint().0);
    items.for_each(|item| all.make_room(1).push(item));
    all
}
