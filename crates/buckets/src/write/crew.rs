//! The threads of a build. Only the calling thread touches pages.
//!
//! A job owns all that it uses. So the caller may leave at any time, by an error or by exiting, and
//! a job that is left behind stops at its next pause.

use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use memory::Exhausted;
use rayon::ThreadPool;

/// How often the caller pauses while it waits.
const PATIENCE: Duration = Duration::from_millis(10);

/// Returns the same pool each time. A small build never asks for it.
pub type Threads = fn() -> Rc<ThreadPool>;

/// A job's `pause`, which unwinds if it is to stop.
pub type Pause<'a> = &'a (dyn Fn() + Sync);

const UNPOISONED: &str = "nothing panics under the lock";

/// Work that is under way on a pool.
pub struct Job<T>(Arc<Shared<T>>);

/// Not a channel, since waiting on one gives the thread a local variable with a destructor.
struct Shared<T> {
    outcome: Mutex<Option<thread::Result<T>>>,
    has_ended: Condvar,
    is_abandoned: AtomicBool,
}

impl<T: Send + 'static> Job<T> {
    pub fn start(pool: &ThreadPool, work: impl FnOnce(Pause) -> T + Send + 'static) -> Self {
        let threads = pool.current_num_threads() + 1;
        if !memory::has_reserve(threads) {
            Exhausted.unwind();
        }
        let (outcome, has_ended, is_abandoned) = Default::default();
        let shared = Arc::new(Shared { outcome, has_ended, is_abandoned });
        let job = Self(shared.clone());
        pool.spawn(move || {
            let pause = || {
                if shared.is_abandoned.load(Relaxed) || !memory::has_reserve(threads) {
                    Exhausted.unwind();
                }
            };
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(&pause)));
            *shared.outcome.lock().expect(UNPOISONED) = Some(outcome);
            shared.has_ended.notify_one();
        });
        job
    }

    /// Returns its result, or unwinds as it did.
    pub fn wait(self, pause: impl Fn()) -> T {
        loop {
            pause();
            let outcome = self.0.outcome.lock().expect(UNPOISONED);
            let waited = self.0.has_ended.wait_timeout_while(outcome, PATIENCE, |o| o.is_none());
            let outcome = waited.expect(UNPOISONED).0.take();
            if let Some(outcome) = outcome {
                return outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
            }
        }
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        self.0.is_abandoned.store(true, Relaxed);
    }
}
