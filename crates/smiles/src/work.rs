//! Counting work, so as to pause at intervals and to give up on a hopeless search.
//!
//! A *step* is about one look at an atom or a bond. Steps are counted and never timed, so whether
//! a text is refused does not depend on the machine.

use std::cell::Cell;

const STEPS_BETWEEN_PAUSES: usize = 1 << 15;

/// The most steps that one molecule's searches may take: one to three seconds.
const MAX_STEPS: usize = 200_000_000;

/// What a search is charged for each item that it keeps, so that the limit bounds its memory too.
const STEPS_TO_KEEP: usize = 16;

/// The searches have taken more than [`MAX_STEPS`].
pub struct OverLimit;

pub struct Work<'a> {
    pause: &'a dyn Fn(),
    since_pause: Cell<usize>,
    spent: Cell<usize>,
}

impl<'a> Work<'a> {
    pub fn new(pause: &'a dyn Fn()) -> Self {
        Self { pause, since_pause: Cell::new(0), spent: Cell::new(0) }
    }

    /// Counts steps of a pass whose time is linear in the text, and so needs no limit.
    #[inline]
    pub fn tick(&self, steps: usize) {
        self.since_pause.set(self.since_pause.get() + steps);
        if self.since_pause.get() >= STEPS_BETWEEN_PAUSES {
            self.since_pause.set(0);
            (self.pause)();
        }
    }

    /// Counts steps of a search.
    #[inline]
    pub fn spend(&self, steps: usize) -> Result<(), OverLimit> {
        self.tick(steps);
        self.spent.set(self.spent.get() + steps);
        if self.spent.get() > MAX_STEPS { Err(OverLimit) } else { Ok(()) }
    }

    /// Counts items of a few bytes that a search is about to store.
    #[inline]
    pub fn keep(&self, items: usize) -> Result<(), OverLimit> {
        self.spend(items * STEPS_TO_KEEP)
    }
}
