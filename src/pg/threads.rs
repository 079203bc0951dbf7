//! Running work on the backend's thread pool.
//!
//! Threads get plain data and never call PostgreSQL. The main thread waits for them and serves
//! interrupts, and does not leave, by an error or by exiting, until they have stopped.

use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use memory::Exhausted;
use pgrx::pg_sys::{self, Datum};

use super::guard::check_for_interrupts;
use super::pool::pool;
pub use super::pool::{count, define_cap, define_setting};

const INTERRUPT_INTERVAL: Duration = Duration::from_millis(10);

/// Runs `work` in the pool, where it may use rayon. Once its argument returns true the statement
/// has been cancelled, or memory has run out: it must return soon, and its result is dropped.
pub fn run<T: Send>(work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send) -> T {
    let (pool, job, mut result) = (pool(), Job::default(), None);
    let threads = pool.current_num_threads() + 1;
    let stop = || {
        if !memory::has_reserve(threads) {
            job.stop.store(true, Relaxed);
        }
        job.stop.load(Relaxed)
    };
    if stop() {
        Exhausted.unwind();
    }
    pool.in_place_scope(|scope| {
        let _watch = Watch::new(&job);
        scope.spawn(|_| {
            let _running = Running(&job);
            // Rayon would keep the first panic, and so put this in the place of a cancel.
            result = Some(panic::catch_unwind(AssertUnwindSafe(|| work(&stop))));
        });
        while !job.ends_within(INTERRUPT_INTERVAL) {
            check_for_interrupts();
        }
        // A cancel would have unwound from here.
        if job.stop.load(Relaxed) {
            Exhausted.unwind();
        }
    });
    result
        .expect("the scope waits for the work")
        .unwrap_or_else(|panic| panic::resume_unwind(panic))
}

/// The same, for work whose argument unwinds when it is to stop.
pub fn run_with_pause<T: Send>(work: impl FnOnce(&(dyn Fn() + Sync)) -> T + Send) -> T {
    // After a cancel the main thread is unwinding with its own error, which prevails.
    run(|stop| {
        work(&|| {
            if stop() {
                Exhausted.unwind();
            }
        })
    })
}

#[derive(Default)]
struct Job {
    stop: AtomicBool,
    is_done: Mutex<bool>,
    ended: Condvar,
}

const UNPOISONED: &str = "nothing panics under the lock";

impl Job {
    fn ends_within(&self, time: Duration) -> bool {
        let is_done = self.is_done.lock().expect(UNPOISONED);
        *self.ended.wait_timeout_while(is_done, time, |is_done| !*is_done).expect(UNPOISONED).0
    }
}

/// Reports the end of the work, however it ends.
struct Running<'a>(&'a Job);

impl Drop for Running<'_> {
    fn drop(&mut self) {
        *self.0.is_done.lock().expect(UNPOISONED) = true;
        self.0.ended.notify_one();
    }
}

/// Stops a job if the main thread leaves it. An ERROR unwinds to the scope, which waits. A FATAL
/// does not unwind, but runs exit callbacks, newest first, before it frees any memory.
struct Watch<'a>(&'a Job);

impl<'a> Watch<'a> {
    fn new(job: &'a Job) -> Self {
        // SAFETY: dropping `self` removes the callback, so the job outlives it.
        unsafe { pg_sys::before_shmem_exit(Some(stop_and_wait), ptr::from_ref(job).into()) };
        Self(job)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Relaxed);
        // SAFETY: serving interrupts registers no callback, so ours is still the newest.
        unsafe {
            pg_sys::cancel_before_shmem_exit(Some(stop_and_wait), ptr::from_ref(self.0).into())
        };
    }
}

unsafe extern "C-unwind" fn stop_and_wait(_code: i32, job: Datum) {
    // SAFETY: the job is in a frame of `run`, further up this very stack.
    let job = unsafe { &*job.cast_mut_ptr::<Job>() };
    job.stop.store(true, Relaxed);
    while !job.ends_within(INTERRUPT_INTERVAL) {}
}
