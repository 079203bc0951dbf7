//! Cancellation of long work.

/// Returns if the work may go on, and otherwise unwinds.
pub type Pause<'a> = &'a dyn Fn();

/// Counts steps of some nanoseconds each, and pauses seldom enough that a small job never does.
pub struct Pace<'a> {
    pause: Pause<'a>,
    steps: usize,
}

impl<'a> Pace<'a> {
    pub fn new(pause: Pause<'a>) -> Self {
        Self { pause, steps: 0 }
    }

    #[inline(always)]
    pub fn advance(&mut self, steps: usize) {
        self.steps += steps;
        if self.steps >= 1 << 12 {
            self.steps = 0;
            (self.pause)();
        }
    }
}
