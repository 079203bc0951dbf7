//! Cancellation of long computations.

use crate::Error;

/// Called every millisecond or so during long work. Returning true cancels it; so does unwinding.
pub type Poll<'a> = &'a dyn Fn() -> bool;

/// Counts work and polls after each million operations, so that small jobs never poll.
pub(crate) struct Pace<'a> {
    poll: Poll<'a>,
    operations: usize,
}

impl<'a> Pace<'a> {
    pub fn new(poll: Poll<'a>) -> Self {
        Self { poll, operations: 0 }
    }

    #[inline(always)]
    pub fn advance(&mut self, operations: usize) -> Result<(), Error> {
        self.operations += operations;
        if self.operations >= 1 << 20 {
            self.operations = 0;
            if (self.poll)() {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }
}
