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

use offload::{Event, Piece, Reply, Request, Seat, State, Supervisor};
use pgrx::bgworkers::{BackgroundWorkerBuilder, BgWorkerStartTime};
use pgrx::pg_guard;
#[cfg(not(feature = "pg18"))]
use pgrx::pg_sys::pqsignal;
#[cfg(feature = "pg18")]
use pgrx::pg_sys::pqsignal_be as pqsignal;
use pgrx::pg_sys::{self, Datum, dsm_segment};

use super::shared::{own_latch, wait, wake, with_queue};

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

#[pg_guard]
#[unsafe(no_mangle)]
extern "C-unwind" fn graphhash_gpu_worker(_argument: Datum) {
    unsafe extern "C-unwind" fn ignore(_signal: c_int) {}
    // SAFETY: this is how a worker starts. It connects to no database, which is enough to appear in
    // `pg_stat_activity` and to be terminated from SQL.
    let folder = unsafe {
        pqsignal(libc::SIGTERM, Some(die));
        pqsignal(libc::SIGHUP, Some(SignalHandlerForConfigReload));
        pqsignal(libc::SIGINT, Some(ignore));
        pg_sys::BackgroundWorkerUnblockSignals();
        pg_sys::BackgroundWorkerInitializeConnection(ptr::null(), ptr::null(), 0);
        pg_sys::before_shmem_exit(Some(stop), Datum::null());
        CStr::from_ptr((&raw const pg_sys::pkglib_path).cast())
    };
    let program = Path::new(OsStr::from_bytes(folder.to_bytes())).join(HELPER);
    let supervisor = Supervisor::new(program, Instant::now());
    WORKER.set(Some(Worker { supervisor, segments: HashMap::new(), under_way: None }));
    with_queue(|queue| queue.header.worker = own_latch());

    loop {
        pgrx::check_for_interrupts!();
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

#[pg_guard]
unsafe extern "C-unwind" fn stop(_code: c_int, _argument: Datum) {
    // SAFETY: the process is exiting. It has no transaction whose abort would do this after an error.
    unsafe { pg_sys::LWLockReleaseAll() };
    with_queue(|queue| queue.header.worker = 0);
    publish(&State::Stopped);
    // Ends the helper. If the worker is in use, the thread's destructors do that instead.
    WORKER.with(|worker| drop(worker.try_borrow_mut().map(|mut worker| worker.take())));
}

fn publish(state: &State) {
    let (news, refused) = with_queue(|queue| {
        let refused = queue.set_state(state);
        match state {
            State::Down(failure) if queue.is_news(failure.cause) => (Some(failure), refused),
            _ => (None, refused),
        }
    });
    // Logging serves interrupts, and so may exit. Nobody else would wake those who are answered.
    refused.into_iter().for_each(wake);
    news.inspect(|failure| super::log(failure));
}

struct Worker {
    supervisor: Supervisor,
    /// Of the jobs that this helper has heard of.
    segments: HashMap<Seat, Segment>,
    under_way: Option<(Seat, Piece)>,
}

impl Worker {
    /// Does all that can be done without waiting.
    fn work(&mut self) {
        while let Some(event) = self.supervisor.poll(Instant::now()) {
            match event {
                Event::Starting => publish(&State::Starting),
                Event::Ready(device) => {
                    pgrx::log!("graphhash GPU worker is ready, on {device}");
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
            && let Some((seat, piece)) = self.close_a_job().or_else(|| self.take_front())
        {
            self.supervisor.send(Request { job: seat.job, piece }, Instant::now());
            self.under_way = Some((seat, piece));
        }
    }

    /// Finds a job whose backend has left.
    fn close_a_job(&mut self) -> Option<(Seat, Piece)> {
        let mut seats = self.segments.keys().copied();
        let seat = with_queue(|queue| seats.find(|&seat| !queue.holds(seat)))?;
        self.segments.remove(&seat)?.detach();
        Some((seat, Piece::Close))
    }

    /// The next piece, with its data in the helper's window.
    fn take_front(&mut self) -> Option<(Seat, Piece)> {
        loop {
            let (seat, piece, handle) = with_queue(|queue| queue.front())?;
            let segment = match self.segments.entry(seat) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => match Segment::attach(seat, handle) {
                    Some(segment) => new.insert(segment),
                    None => continue,
                },
            };
            if let Piece::Load { bytes, .. } = piece {
                self.supervisor.window()?[..bytes].copy_from_slice(&segment.bytes()[..bytes]);
            }
            return Some((seat, piece));
        }
    }

    fn pass_back(&mut self, reply: &Reply) {
        let (seat, piece) = self.under_way.take().expect("a reply follows a request");
        if let (Piece::Fetch { bytes, .. }, Some(segment), Some(window)) =
            (piece, self.segments.get_mut(&seat), self.supervisor.window())
        {
            segment.bytes()[..bytes].copy_from_slice(&window[..bytes]);
        }
        with_queue(|queue| queue.answer(seat, reply)).into_iter().for_each(wake);
    }
}

/// A job's segment. The worker has no resource owner, so it stays attached until told otherwise.
struct Segment(*mut dsm_segment);

impl Segment {
    /// `None` only if the backend has left.
    fn attach(seat: Seat, handle: u32) -> Option<Self> {
        // SAFETY: any handle may be tried.
        let segment =
            Some(unsafe { pg_sys::dsm_attach(handle) }).filter(|s| !s.is_null()).map(Self);
        // A backend leaves its slot before its segment. If it is still there, the handle is its own.
        if with_queue(|queue| queue.holds(seat)) {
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
