//! A backend's side of a job.
//!
//! A job has a segment of dynamic shared memory, and holds its slot for as long as it is attached
//! to that. An abort or an exit detaches it, so neither is left behind. The segment is the worker's
//! from each request until the reply. A backend that stops waiting never touches it again.

use std::slice;

use offload::{Cause, Failure, Job, Link, Piece, Queue, Reply, Result, State, Ticket};
use pgrx::pg_sys::{self, Datum, ResourceOwner, ResourceReleasePhase::*, dsm_segment};

use super::shared::{own_latch, wait, wake, with_queue};
use crate::pg::guard::{check_for_interrupts, guard_cleanup};
use crate::pg::subtransaction;

/// Returns the output and the name of the device. Fails at once if there are `crowd` other jobs.
pub fn run(job: &Job, crowd: usize) -> Result<(Vec<u64>, String)> {
    // SAFETY: a running statement has a resource owner. After an error, it releases this one too.
    let owner =
        unsafe { pg_sys::ResourceOwnerCreate(pg_sys::CurrentResourceOwner, c"GPU job".as_ptr()) };
    let result = Client::join(owner, job.window_bytes(), crowd).and_then(|mut client| {
        let output = job.run(&mut client)?;
        Ok((output, client.device))
    });
    with_queue(|queue| match result {
        Ok(_) => queue.header.jobs_done += 1,
        Err(_) => queue.header.jobs_failed += 1,
    });
    // SAFETY: the client is gone, and the owner has nothing but what `create_segment` left it.
    unsafe {
        for phase in
            [RESOURCE_RELEASE_BEFORE_LOCKS, RESOURCE_RELEASE_LOCKS, RESOURCE_RELEASE_AFTER_LOCKS]
        {
            pg_sys::ResourceOwnerRelease(owner, phase, false, false);
        }
        pg_sys::ResourceOwnerDelete(owner);
    }
    result
}

struct Client {
    ticket: Ticket,
    window: *mut u8,
    bytes: usize,
    device: String,
}

impl Client {
    fn join(owner: ResourceOwner, bytes: usize, crowd: usize) -> Result<Self> {
        let segment = create_segment(owner, bytes)?;
        let job = with_queue(|queue| queue.new_number());
        // SAFETY: the segment is attached until its owner is released. The callback comes first, so
        // that a failure to add it leaves no slot taken.
        unsafe {
            pg_sys::on_dsm_detach(segment, Some(leave), job.into());
            let handle = pg_sys::dsm_segment_handle(segment);
            let ticket = with_queue(|queue| queue.join(job, own_latch(), handle, crowd))?;
            let window = pg_sys::dsm_segment_address(segment).cast();
            Ok(Self { ticket, window, bytes, device: String::new() })
        }
    }
}

impl Link for Client {
    fn window(&mut self) -> &mut [u8] {
        // SAFETY: the segment has this size, and no request is under way.
        unsafe { slice::from_raw_parts_mut(self.window, self.bytes) }
    }

    fn exchange(&mut self, piece: Piece) -> Reply {
        wake(with_queue(|queue| {
            queue.ask(self.ticket, piece);
            if let State::Ready(device) = queue.state() {
                self.device = device;
            }
            queue.header.worker
        }));
        loop {
            check_for_interrupts();
            if let Some(reply) = with_queue(|queue| queue.reply(self.ticket)) {
                return reply;
            }
            wait(None, None);
        }
    }
}

unsafe extern "C-unwind" fn leave(_segment: *mut dsm_segment, job: Datum) {
    let leave = |queue: &mut Queue| {
        queue.leave(job.value() as u64);
        queue.header.worker
    };
    // SAFETY: the server is the caller.
    unsafe { guard_cleanup(|| wake(with_queue(leave))) }
}

/// A full `/dev/shm` is a reason to use the CPU, and not to fail the statement.
fn create_segment(owner: ResourceOwner, bytes: usize) -> Result<*mut dsm_segment> {
    // SAFETY: the owner outlives the subtransaction. If there is none, an error aborts the statement.
    let create = || unsafe {
        let outer = (&raw mut pg_sys::CurrentResourceOwner).replace(owner);
        let segment = pg_sys::dsm_create(bytes, 0);
        pg_sys::CurrentResourceOwner = outer;
        segment
    };
    subtransaction::attempt(create).map_err(|message| Failure::new(Cause::NoMemory, message))
}
