//! The queue's place in the server's shared memory, and the latches of those who use it.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{ptr, slice};

use offload::{Cause, Failure, Header, Queue, Slot, State};
use pgrx::pg_sys::{self, LWLock, LWLockMode::LW_EXCLUSIVE};

use crate::pg::guard::guard_cleanup;

const NAME: &CStr = c"graphhash GPU queue";

// The postmaster sets these, again after each crash, and its children inherit them.
static HEADER: AtomicPtr<Header> = AtomicPtr::new(ptr::null_mut());
static LOCK: AtomicPtr<LWLock> = AtomicPtr::new(ptr::null_mut());

type Hook = Option<unsafe extern "C-unwind" fn()>;

/// For the postmaster, while it preloads the library.
pub fn request() {
    // SAFETY: the hooks are set before any process could call them.
    unsafe {
        #[cfg(feature = "pg14")]
        reserve();
        #[cfg(not(feature = "pg14"))]
        {
            static EARLIER: OnceLock<Hook> = OnceLock::new();
            unsafe extern "C-unwind" fn request_hook() {
                // SAFETY: the server is the caller.
                unsafe { after(&EARLIER, reserve) }
            }
            EARLIER
                .get_or_init(|| (&raw mut pg_sys::shmem_request_hook).replace(Some(request_hook)));
        }
        static EARLIER: OnceLock<Hook> = OnceLock::new();
        unsafe extern "C-unwind" fn startup_hook() {
            // SAFETY: the server is the caller.
            unsafe { after(&EARLIER, create) }
        }
        EARLIER.get_or_init(|| (&raw mut pg_sys::shmem_startup_hook).replace(Some(startup_hook)));
    }
}

/// # Safety
///
/// As for [`guard_cleanup`], from the hook that took the place of the `earlier` one.
unsafe fn after(earlier: &OnceLock<Hook>, work: fn()) {
    // SAFETY: the earlier hook is called when the server would have called it.
    unsafe {
        if let Some(&Some(hook)) = earlier.get() {
            hook();
        }
        guard_cleanup(work);
    }
}

/// One for each session and parallel worker, so that none has to wait for a slot.
fn slots() -> usize {
    // SAFETY: the settings are fixed for the postmaster's life.
    unsafe { (pg_sys::MaxConnections + pg_sys::max_worker_processes) as usize }
}

fn bytes() -> usize {
    size_of::<Header>() + slots() * size_of::<Slot>()
}

fn reserve() {
    // SAFETY: the server is taking requests, and the name is static.
    unsafe {
        pg_sys::RequestAddinShmemSpace(bytes());
        pg_sys::RequestNamedLWLockTranche(NAME.as_ptr(), 1);
    }
}

fn create() {
    // SAFETY: the memory was reserved, and the postmaster has no children to see it yet.
    unsafe {
        let start = pg_sys::ShmemInitStruct(NAME.as_ptr(), bytes(), &mut false);
        start.write_bytes(0, bytes());
        HEADER.store(start.cast(), Relaxed);
        LOCK.store(pg_sys::GetNamedLWLockTranche(NAME.as_ptr()).cast(), Relaxed);
    }
}

/// Whether the library was preloaded.
pub fn exists() -> bool {
    !HEADER.load(Relaxed).is_null()
}

/// `work` runs under the queue's lock, so it must be brief, and must not call this again.
pub fn with_queue<T>(work: impl FnOnce(&mut Queue) -> T) -> T {
    assert!(exists());
    let (header, lock) = (HEADER.load(Relaxed), LOCK.load(Relaxed));
    // SAFETY: the slots follow the header, any bits are valid in both, and the lock makes them ours.
    // After a panic, the abort releases it.
    unsafe {
        pg_sys::LWLockAcquire(lock, LW_EXCLUSIVE);
        let slots = slice::from_raw_parts_mut(header.add(1).cast(), slots());
        let result = work(&mut Queue { header: &mut *header, slots });
        pg_sys::LWLockRelease(lock);
        result
    }
}

/// The state of a worker whose helper is ready or starting, or else why there is none.
pub fn state() -> offload::Result<State> {
    if !exists() {
        return Err(Failure::new(Cause::NoWorker, "graphhash is not in shared_preload_libraries"));
    }
    let state = with_queue(|queue| queue.state());
    state.failure().map_or(Ok(state), Err)
}

/// The address at which every process finds this one's latch.
pub fn own_latch() -> usize {
    // SAFETY: a process that has a `PGPROC` waits on the latch in it.
    unsafe { (&raw mut (*pg_sys::MyProc).procLatch).expose_provenance() }
}

/// Sets a latch from [`own_latch`], unless it is 0.
pub fn wake(latch: usize) {
    if latch != 0 {
        // SAFETY: a `PGPROC` is never freed. If it has a new owner, that wakes for nothing.
        unsafe { pg_sys::SetLatch(ptr::with_exposed_provenance_mut(latch)) };
    }
}

/// Sleeps until the latch is set, the socket can be read or the time is up. Exits if the postmaster
/// has died.
pub fn wait(socket: Option<i32>, milliseconds: Option<i64>) {
    let events = pg_sys::WL_LATCH_SET
        | pg_sys::WL_EXIT_ON_PM_DEATH
        | socket.map_or(0, |_| pg_sys::WL_SOCKET_READABLE)
        | milliseconds.map_or(0, |_| pg_sys::WL_TIMEOUT);
    let (events, timeout, label) =
        (events as i32, milliseconds.unwrap_or(-1), pg_sys::PG_WAIT_EXTENSION);
    // SAFETY: the latch is this process's own.
    unsafe {
        match socket {
            Some(socket) => {
                pg_sys::WaitLatchOrSocket(pg_sys::MyLatch, events, socket, timeout, label)
            }
            None => pg_sys::WaitLatch(pg_sys::MyLatch, events, timeout, label),
        };
        pg_sys::ResetLatch(pg_sys::MyLatch);
    }
}
