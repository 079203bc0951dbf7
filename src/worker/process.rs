//! The background worker: it passes pieces from the queue to the helper, and the replies back.
//!
//! It waits in one place, and serves interrupts there, so nothing that the helper does can hold up
//! a shutdown or DROP DATABASE. An error here ends only the worker, which the postmaster restarts.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::ffi::{CStr, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{ptr, slice};

use offload::{Event, Piece, Reply, Request, State, Supervisor, Ticket};
use pgrx::bgworkers::{BackgroundWorkerBuilder, BgWorkerStartTime};
#[cfg(not(feature = "pg18"))]
use pgrx::pg_sys::pqsignal;
#[cfg(feature = "pg18")]
use pgrx::pg_sys::pqsignal_be as pqsignal;
use pgrx::pg_sys::{self, Datum, dsm_segment};

use super::shared::{own_latch, wait, wake, with_queue};
use crate::pg::error::log;
use crate::pg::guard::{check_for_interrupts, guard, guard_cleanup};

/// In the folder of the library.
const HELPER: &str = "graphhash-gpu";
const RESTART_TIME: Duration = Duration::from_secs(2);

thread_local! {
    /// Here, and not on the stack, because a FATAL error exits without unwinding.
    static WORKER: RefCell<Option<Worker>> = const { RefCell::new(None) };
}

// The server's own handlers. pgrx's bindings wrap them in code that a handler must not run.
unsafe extern "C-unwind" {
    fn die(signal: c_int);
    fn SignalHandlerForConfigReload(signal: c_int);
}

pub fn register() {
    BackgroundWorkerBuilder::new("graphhash GPU worker")
        .set_library("graphhash")
        .set_function("graphhash_gpu_worker")
        .enable_spi_access()
        .set_start_time(BgWorkerStartTime::ConsistentState)
        .set_restart_time(Some(RESTART_TIME))
        .load();
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn graphhash_gpu_worker(_argument: Datum) {
    // SAFETY: the server is the caller.
    unsafe { guard(serve) }
}

fn serve() {
    unsafe extern "C-unwind" fn ignore(_signal: c_int) {}
    // SAFETY: this is how a worker starts. It connects to no database, which is enough to appear in
    // `pg_stat_activity` and to be terminated from SQL.
    let folder = unsafe {
        pqsignal(libc::SIGTERM, Some(die));
        pqsignal(libc::SIGHUP, Some(SignalHandlerForConfigReload));
        pqsignal(libc::SIGINT, Some(ignore));
        pg_sys::BackgroundWorkerUnblockSignals();
        pg_sys::BackgroundWorkerInitializeConnection(ptr::null(), ptr::null(), 0);
        pg_sys::before_shmem_exit(Some(on_exit), Datum::null());
        CStr::from_ptr((&raw const pg_sys::pkglib_path).cast())
    };
    let program = Path::new(OsStr::from_bytes(folder.to_bytes())).join(HELPER);
    let supervisor = Supervisor::new(program, Instant::now());
    WORKER.set(Some(Worker { supervisor, segments: HashMap::new(), under_way: None }));
    with_queue(|queue| queue.header.worker = own_latch());

    loop {
        check_for_interrupts();
        // SAFETY: the flag is the handler's, and this is a safe place to read the file.
        unsafe {
            if (&raw const pg_sys::ConfigReloadPending).read_volatile() != 0 {
                (&raw mut pg_sys::ConfigReloadPending).write_volatile(0);
                pg_sys::ProcessConfigFile(pg_sys::GucContext::PGC_SIGHUP);
            }
        }
        let (socket, deadline) = WORKER.with_borrow_mut(|worker| {
            let worker = worker.as_mut().expect("it was set above");
            worker.work();
            (worker.supervisor.socket(), worker.supervisor.deadline())
        });
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        wait(socket, left.map(|left| left.as_millis() as i64 + 1));
    }
}

unsafe extern "C-unwind" fn on_exit(_code: c_int, _argument: Datum) {
    // SAFETY: the server is the caller.
    unsafe { guard_cleanup(stop) }
}

fn stop() {
    // SAFETY: the process is exiting. It has no transaction whose abort would do this after an error.
    unsafe { pg_sys::LWLockReleaseAll() };
    with_queue(|queue| queue.header.worker = 0);
    publish(&State::Stopped);
    // Ends the helper. If the worker is in use, the thread's destructors do that instead.
    WORKER.with(|worker| drop(worker.try_borrow_mut().map(|mut worker| worker.take())));
}

fn publish(state: &State) {
    // Before any exit, since nobody else would wake those who are answered.
    with_queue(|queue| queue.set_state(state)).into_iter().for_each(wake);
    if let State::Down(failure) = state {
        // A shutdown also signals the helper, which dies of that if it has only just started.
        check_for_interrupts();
        if with_queue(|queue| queue.is_news(failure.cause)) {
            super::log(failure);
        }
    }
}

struct Worker {
    supervisor: Supervisor,
    /// Of the jobs that this helper has heard of.
    segments: HashMap<Ticket, Segment>,
    under_way: Option<(Ticket, Piece)>,
}

impl Worker {
    /// Does all that can be done without waiting.
    fn work(&mut self) {
        while let Some(event) = self.supervisor.poll(Instant::now()) {
            match event {
                Event::Starting => publish(&State::Starting),
                Event::Ready(device) => {
                    log(format!("graphhash GPU worker is ready, on {device}"));
                    publish(&State::Ready(device));
                }
                Event::Replied(reply) => self.pass_back(&reply),
                Event::Down(failure) => {
                    self.under_way = None;
                    self.segments.drain().for_each(|(_, segment)| segment.detach());
                    publish(&State::Down(failure));
                }
            }
        }
        if self.supervisor.window().is_some()
            && let Some((ticket, piece)) = self.close_a_job().or_else(|| self.take_front())
        {
            self.supervisor.send(Request { job: ticket.job, piece }, Instant::now());
            self.under_way = Some((ticket, piece));
        }
    }

    /// Finds a job whose backend has left.
    fn close_a_job(&mut self) -> Option<(Ticket, Piece)> {
        let mut tickets = self.segments.keys().copied();
        let ticket = with_queue(|queue| tickets.find(|&ticket| !queue.holds(ticket)))?;
        self.segments.remove(&ticket)?.detach();
        Some((ticket, Piece::Close))
    }

    /// The next piece, with its data in the helper's window.
    fn take_front(&mut self) -> Option<(Ticket, Piece)> {
        loop {
            let (ticket, piece, handle) = with_queue(|queue| queue.front())?;
            let segment = match self.segments.entry(ticket) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => match Segment::attach(ticket, handle) {
                    Some(segment) => new.insert(segment),
                    None => continue,
                },
            };
            if let Piece::Load { bytes, .. } = piece {
                self.supervisor.window()?[..bytes].copy_from_slice(&segment.bytes()[..bytes]);
            }
            return Some((ticket, piece));
        }
    }

    fn pass_back(&mut self, reply: &Reply) {
        let (ticket, piece) = self.under_way.take().expect("a reply follows a request");
        if let (Piece::Fetch { bytes, .. }, Some(segment), Some(window)) =
            (piece, self.segments.get_mut(&ticket), self.supervisor.window())
        {
            segment.bytes()[..bytes].copy_from_slice(&window[..bytes]);
        }
        with_queue(|queue| queue.answer(ticket, reply)).into_iter().for_each(wake);
    }
}

/// A job's segment. The worker has no resource owner, so it stays attached until told otherwise.
struct Segment(*mut dsm_segment);

impl Segment {
    /// `None` only if the backend has left.
    fn attach(ticket: Ticket, handle: u32) -> Option<Self> {
        // SAFETY: any handle may be tried.
        let segment =
            Some(unsafe { pg_sys::dsm_attach(handle) }).filter(|s| !s.is_null()).map(Self);
        // A backend leaves its slot before its segment. If it is still there, the handle is its own.
        if with_queue(|queue| queue.holds(ticket)) {
            return Some(segment.expect("a job's segment outlives its slot"));
        }
        segment?.detach();
        None
    }

    /// For use between the job's request and its reply.
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the segment is attached, and its backend is waiting or has left.
        unsafe {
            let start = pg_sys::dsm_segment_address(self.0).cast();
            slice::from_raw_parts_mut(start, pg_sys::dsm_segment_map_length(self.0))
        }
    }

    fn detach(self) {
        // SAFETY: the segment is attached, and `self` is gone afterwards.
        unsafe { pg_sys::dsm_detach(self.0) };
    }
}
