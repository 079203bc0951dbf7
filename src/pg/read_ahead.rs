//! Asking the kernel for pages ahead of a search, once the search has had to wait for the disk.
//!
//! Advice costs a system call. That is a loss while the kernel has the pages in its own cache, and
//! only the time that a read takes can tell whether it has.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use pgrx::pg_sys::{self, BlockNumber, ForkNumber, InvalidBlockNumber, Relation};

/// A read that takes this long was no mere copy.
const SLOW: Duration = Duration::from_micros(40);
/// The blocks that are remembered, so that they are not asked for twice.
const REMEMBERED: usize = 1021;

/// The blocks lately asked for. It is empty until a read has been slow.
#[derive(Default)]
pub struct ReadAhead(RefCell<Vec<BlockNumber>>);

impl ReadAhead {
    /// Runs the reading of one block, and notes whether it waited.
    pub fn watch<T>(&self, read: impl FnOnce() -> T) -> T {
        // SAFETY: only the main thread touches the variables.
        let state = || unsafe {
            (pg_sys::pgBufferUsage.shared_blks_read, pg_sys::effective_io_concurrency)
        };
        let ((before, concurrency), start) = (state(), Instant::now());
        let buffer = read();
        if concurrency > 0 && state().0 != before && start.elapsed() >= SLOW {
            self.0.borrow_mut().resize(REMEMBERED, InvalidBlockNumber);
        }
        buffer
    }

    /// # Safety
    ///
    /// `relation` must be open, and its main fork must have the blocks.
    #[inline]
    pub unsafe fn ask(&self, relation: Relation, blocks: impl Iterator<Item = BlockNumber>) {
        let mut asked = self.0.borrow_mut();
        if asked.is_empty() {
            return;
        }
        for block in blocks {
            if std::mem::replace(&mut asked[block as usize % REMEMBERED], block) != block {
                // SAFETY: the caller vouches for both.
                unsafe { pg_sys::PrefetchBuffer(relation, ForkNumber::MAIN_FORKNUM, block) };
            }
        }
    }
}
