//! The backend's thread pool, and `graphhash.threads`.
//!
//! Threads get plain data and never call PostgreSQL. The main thread waits for them and serves
//! interrupts, and does not leave, by an error or by exiting, until they have stopped.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{ptr, thread};

use pgrx::PgSqlErrorCode::ERRCODE_INSUFFICIENT_RESOURCES;
use pgrx::pg_sys::{self, Datum};
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::error::Error;

static THREADS: GucSetting<i32> = GucSetting::<i32>::new(0);

/// What `graphhash.threads = 0` uses at most. Other backends want cores too.
const AUTOMATIC_LIMIT: usize = 4;
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(10);

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.threads",
        c"Sets the number of threads that one session may compute with.",
        c"0 uses one for each CPU, up to 4. A parallel worker always uses one.",
        &THREADS,
        0,
        256,
        GucContext::Userset,
        GucFlags::empty(),
    );
}

/// The number of threads that [`run`] would use.
pub fn count() -> usize {
    thread_local! {
        static CPUS: usize = thread::available_parallelism().map_or(1, usize::from);
    }
    match THREADS.get() {
        // SAFETY: only the main thread touches the variable.
        _ if unsafe { pg_sys::ParallelWorkerNumber } >= 0 => 1,
        0 => CPUS.with(|&cpus| cpus.min(AUTOMATIC_LIMIT)),
        threads => threads as usize,
    }
}

/// Runs `work` in the pool, where it may use rayon. Once its argument returns true the statement
/// has been cancelled: it must return soon, and its result is dropped.
pub fn run<T: Send>(work: impl FnOnce(&(dyn Fn() -> bool + Sync)) -> T + Send) -> T {
    let (job, mut result) = (Job::default(), None);
    let (sender, receiver) = mpsc::channel();
    pool().in_place_scope(|scope| {
        let _watch = Watch::new(&job);
        let running = Running { job: &job, _wakes_main_thread: sender };
        scope.spawn(|_| {
            let running = running;
            result = Some(work(&|| running.job.stop.load(Ordering::Relaxed)));
        });
        while receiver.recv_timeout(INTERRUPT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            pgrx::check_for_interrupts!();
        }
    });
    result.expect("the scope waits for the work and passes on its panic")
}

#[derive(Default)]
struct Job {
    stop: AtomicBool,
    done: AtomicBool,
}

/// Reports the end of the work, however it ends.
struct Running<'a> {
    job: &'a Job,
    _wakes_main_thread: Sender<()>,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.job.done.store(true, Ordering::Release);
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
        self.0.stop.store(true, Ordering::Relaxed);
        // SAFETY: serving interrupts registers no callback, so ours is still the newest.
        unsafe {
            pg_sys::cancel_before_shmem_exit(Some(stop_and_wait), ptr::from_ref(self.0).into())
        };
    }
}

unsafe extern "C-unwind" fn stop_and_wait(_code: i32, job: Datum) {
    // SAFETY: the job is in a frame of `run`, further up this very stack.
    let job = unsafe { &*job.cast_mut_ptr::<Job>() };
    job.stop.store(true, Ordering::Relaxed);
    while !job.done.load(Ordering::Acquire) {
        thread::sleep(Duration::from_millis(1));
    }
}

/// The pool, which is made on first use and again when the setting has changed.
fn pool() -> Rc<ThreadPool> {
    thread_local! {
        static POOL: RefCell<Option<Rc<ThreadPool>>> = const { RefCell::new(None) };
    }
    let threads = count();
    let current = POOL.take().filter(|pool| pool.current_num_threads() == threads);
    let pool = current.unwrap_or_else(|| {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        Rc::new(with_signals_blocked(|| builder.build()).unwrap_or_else(|error| {
            Error::new(
                ERRCODE_INSUFFICIENT_RESOURCES,
                format!("could not start {threads} threads: {error}"),
            )
            .hint("Lower graphhash.threads.")
            .raise()
        }))
    });
    POOL.set(Some(Rc::clone(&pool)));
    pool
}

/// Threads inherit the mask, so the server's signal handlers never run on those that `spawn` starts.
fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    let (mut all, mut previous) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is written before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_SETMASK, all.as_ptr(), previous.as_mut_ptr());
        let result = spawn();
        libc::pthread_sigmask(libc::SIG_SETMASK, previous.as_ptr(), ptr::null_mut());
        result
    }
}
