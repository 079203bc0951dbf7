//! The queue of pieces, as it lies in the server's shared memory. All zeros is an empty one.
//!
//! A backend holds a slot for the length of a job, and has at most one piece waiting in it. Pieces
//! are served in order of asking, so each job waits for at most one piece of every other.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{Cause, Failure, Message, Piece, Reply, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    /// There is no worker.
    Stopped,
    Starting,
    /// With the name of the device.
    Ready(#[serde(deserialize_with = "crate::message::text")] String),
    Down(Failure),
}

impl State {
    /// Why no piece can be asked for.
    pub fn failure(&self) -> Option<Failure> {
        match self {
            Self::Stopped => Some(Failure::new(Cause::NoWorker, "the GPU worker is not running")),
            Self::Down(failure) => Some(failure.clone()),
            Self::Starting | Self::Ready(_) => None,
        }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    state: Message,
    /// The address of the worker's latch, or 0.
    pub worker: usize,
    pub jobs_done: u64,
    pub jobs_failed: u64,
    /// The last number given to a job or a turn.
    counter: u64,
    /// A bit for each cause that has been reported since the helper was last ready.
    reported: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    /// 0 if the slot is free.
    job: u64,
    /// 0 unless the client waits for a reply.
    turn: u64,
    /// The address of the client's latch.
    client: usize,
    segment: u64,
    /// A piece while the client waits, and then its reply.
    message: Message,
}

/// A job in its slot. A job's number is never used again, so a stale ticket touches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    slot: usize,
    pub job: u64,
}

pub struct Queue<'a> {
    pub header: &'a mut Header,
    pub slots: &'a mut [Slot],
}

impl Queue<'_> {
    pub fn state(&self) -> State {
        self.header.state.read().expect("the header holds a state")
    }

    /// Returns the clients to wake: in a state with no helper, all who wait are refused.
    pub fn set_state(&mut self, state: &State) -> Vec<usize> {
        self.header.state = Message::new(state);
        if let State::Ready(_) = state {
            self.header.reported = 0;
        }
        let Some(failure) = state.failure() else { return Vec::new() };
        let refusal = Reply::Failed(failure);
        self.slots.iter_mut().filter_map(|slot| slot.answer(&refusal)).collect()
    }

    /// True for the first to ask, until a helper is next ready.
    pub fn is_news(&mut self, cause: Cause) -> bool {
        let before = self.header.reported;
        self.header.reported |= 1 << cause as u8;
        self.header.reported != before
    }

    pub fn jobs(&self) -> usize {
        self.slots.iter().filter(|slot| slot.job != 0).count()
    }

    /// Takes a slot for a job with a new number, unless there are `limit` jobs already.
    pub fn join(&mut self, job: u64, client: usize, segment: u32, limit: usize) -> Result<Ticket> {
        let free = self.slots.iter().position(|slot| slot.job == 0).filter(|_| self.jobs() < limit);
        let slot = free.ok_or_else(|| Failure::new(Cause::Busy, "the GPU's queue is full"))?;
        self.slots[slot] = Slot { job, client, segment: segment.into(), ..Slot::zeroed() };
        Ok(Ticket { slot, job })
    }

    pub fn holds(&self, ticket: Ticket) -> bool {
        self.slots[ticket.slot].job == ticket.job
    }

    pub fn leave(&mut self, job: u64) {
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.job == job) {
            *slot = Slot::zeroed();
        }
    }

    /// Puts a piece at the back of the queue. With no helper, it is refused at once.
    pub fn ask(&mut self, ticket: Ticket, piece: Piece) {
        assert!(self.holds(ticket));
        (self.slots[ticket.slot].turn, self.slots[ticket.slot].message) =
            (self.new_number(), Message::new(&piece));
        if let Some(failure) = self.state().failure() {
            self.answer(ticket, &Reply::Failed(failure));
        }
    }

    /// The reply to the piece last asked for, once there is one.
    pub fn reply(&self, ticket: Ticket) -> Option<Reply> {
        let slot = &self.slots[ticket.slot];
        (slot.turn == 0).then(|| slot.message.read().expect("the slot holds a reply"))
    }

    /// The piece at the front, which stays there until it is answered, and its job's segment.
    pub fn front(&self) -> Option<(Ticket, Piece, u32)> {
        let waiting = self.slots.iter().enumerate().filter(|(_, slot)| slot.turn != 0);
        let (number, slot) = waiting.min_by_key(|(_, slot)| slot.turn)?;
        let piece = slot.message.read().expect("the slot holds a piece");
        Some((Ticket { slot: number, job: slot.job }, piece, slot.segment as u32))
    }

    /// Returns the client to wake, if it is still there.
    pub fn answer(&mut self, ticket: Ticket, reply: &Reply) -> Option<usize> {
        self.holds(ticket).then(|| self.slots[ticket.slot].answer(reply))?
    }

    pub fn new_number(&mut self) -> u64 {
        self.header.counter += 1;
        self.header.counter
    }
}

impl Slot {
    fn answer(&mut self, reply: &Reply) -> Option<usize> {
        (self.turn != 0).then(|| {
            (self.turn, self.message) = (0, Message::new(reply));
            self.client
        })
    }
}
