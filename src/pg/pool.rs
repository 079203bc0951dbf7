//! The backend's thread pool, and the settings of its size.

use std::cell::Cell;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::rc::Rc;
use std::sync::{Arc, Barrier, LazyLock};
use std::{io, ptr, thread};

use memory::Exhausted;
use pgrx::PgSqlErrorCode::ERRCODE_INSUFFICIENT_RESOURCES;
use pgrx::{GucContext, GucRegistry, GucSetting, pg_sys};
use rayon::{ThreadBuilder, ThreadPool, ThreadPoolBuilder};

use super::error::Error;
use super::setting;

static THREADS: GucSetting<i32> = GucSetting::<i32>::new(0);
static MAX_THREADS: GucSetting<i32> = GucSetting::<i32>::new(0);

const MOST_THREADS: i32 = 256;
/// What `graphhash.threads = 0` uses at most. Other backends want cores too.
const AUTOMATIC_THREADS: usize = 4;
/// What `graphhash.max_threads = 0` allows at least.
const AUTOMATIC_MAX_THREADS: usize = 8;

const STACK_BYTES: usize = 2 << 20;
/// What the C library may need for a new thread beside its stack.
const START_BYTES: usize = 1 << 20;

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.threads",
        c"Sets the number of threads that one session may compute with.",
        c"0 uses one for each CPU, up to 4. A parallel worker always uses one.",
        &THREADS,
        0,
        MOST_THREADS,
        GucContext::Userset,
        setting::EXPLAINED,
    );
}

pub fn define_cap() {
    GucRegistry::define_int_guc(
        c"graphhash.max_threads",
        c"Sets the most threads that graphhash.threads can give one session.",
        c"0 allows one for each CPU, or 8 if that is more.",
        &MAX_THREADS,
        0,
        MOST_THREADS,
        GucContext::Suset,
        setting::EXPLAINED,
    );
}

/// The number of threads that the pool has, or would have.
pub fn count() -> usize {
    static CPUS: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    // SAFETY: only the main thread touches the variable.
    if unsafe { pg_sys::ParallelWorkerNumber } >= 0 {
        return 1;
    }
    let or = |setting, automatic| if setting == 0 { automatic } else { setting as usize };
    let wanted = or(THREADS.get(), CPUS.min(AUTOMATIC_THREADS));
    wanted.min(or(MAX_THREADS.get(), CPUS.max(AUTOMATIC_MAX_THREADS)))
}

/// The pool, which is made on first use and again when a setting has changed.
pub fn pool() -> Rc<ThreadPool> {
    thread_local! {
        static POOL: ManuallyDrop<Cell<Option<Rc<ThreadPool>>>> =
            const { ManuallyDrop::new(Cell::new(None)) };
    }
    let threads = count();
    let current =
        POOL.with(|pool| pool.take()).filter(|pool| pool.current_num_threads() == threads);
    let pool = current.unwrap_or_else(|| Rc::new(start(threads)));
    POOL.with(|kept| kept.set(Some(Rc::clone(&pool))));
    pool
}

/// The C library ends the process if it has no memory for a thread's own variables. So threads
/// start one at a time, each once there is seen to be room, and set those up before any work.
fn start(threads: usize) -> ThreadPool {
    let mut is_short = false;
    let spawn = |worker: ThreadBuilder| {
        is_short = !has_room(STACK_BYTES + START_BYTES);
        if is_short {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let started = Arc::new(Barrier::new(2));
        let own = Arc::clone(&started);
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            own.wait();
            worker.run();
        })?;
        started.wait();
        Ok(())
    };
    let builder = ThreadPoolBuilder::new().num_threads(threads).spawn_handler(spawn);
    match with_signals_blocked(|| builder.build()) {
        Ok(pool) => {
            pool.broadcast(|_| ());
            pool
        }
        Err(_) if is_short => Exhausted.unwind(),
        Err(error) => {
            let message = format!("could not start {threads} threads: {error}");
            Error::new(ERRCODE_INSUFFICIENT_RESOURCES, message)
                .hint("Lower graphhash.threads.")
                .raise()
        }
    }
}

/// Whether the system would give so much new memory. `malloc` might answer from what it holds.
fn has_room(bytes: usize) -> bool {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and is removed at once.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), bytes, access, kind, -1, 0);
        start != libc::MAP_FAILED && libc::munmap(start, bytes) == 0
    }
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
