//! Keeping a helper running, without ever waiting for it to answer.

use std::os::fd::{AsRawFd, RawFd};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::{Cause, Failure, Helper, Reply, Request, Result, Window};

/// For opening the device, and compiling and testing the kernels.
const START_TIME: Duration = Duration::from_secs(120);
/// A thousand times what a piece should take.
const PIECE_TIME: Duration = Duration::from_secs(10);
/// The pause before a restart doubles from the first to the last, unless the helper has lasted.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LAST_PAUSE: Duration = Duration::from_secs(300);
const LASTING: Duration = Duration::from_secs(300);
/// So many starts in a row that never get ready, over some 8 minutes, are no passing trouble.
const MOST_STARTS: u32 = 10;

#[derive(Debug, PartialEq)]
pub enum Event {
    Starting,
    /// With the name of the device.
    Ready(String),
    Replied(Reply),
    /// The helper is gone, with every job that it had.
    Down(Failure),
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Idle,
    Busy,
}

pub struct Supervisor {
    program: PathBuf,
    helper: Option<(Helper, Phase)>,
    started: Instant,
    /// When to give up on the helper or, if there is none, to start one.
    deadline: Option<Instant>,
    pause: Duration,
    /// Since a helper was last ready.
    starts: u32,
}

impl Supervisor {
    pub fn new(program: PathBuf, now: Instant) -> Self {
        Self {
            program,
            helper: None,
            started: now,
            deadline: Some(now),
            pause: FIRST_PAUSE,
            starts: 0,
        }
    }

    /// What has happened. Call it until it returns `None`, and again once the socket can be read or
    /// the deadline has come.
    pub fn poll(&mut self, now: Instant) -> Option<Event> {
        self.advance(now).unwrap_or_else(|mut failure| {
            self.helper = None;
            if now >= self.started + LASTING {
                self.pause = FIRST_PAUSE;
            }
            // Memory that another program has taken may come free at any time.
            if self.starts >= MOST_STARTS && matches!(failure.cause, Cause::Device | Cause::Helper)
            {
                let reason = format!("the helper failed to start {} times: {failure}", self.starts);
                failure = Failure::new(Cause::NoDevice, reason);
            }
            // A machine with no usable GPU is not asked again.
            let is_final = matches!(failure.cause, Cause::NoDriver | Cause::NoDevice);
            self.deadline = (!is_final).then_some(now + self.pause);
            self.pause = LAST_PAUSE.min(2 * self.pause);
            Some(Event::Down(failure))
        })
    }

    pub fn socket(&self) -> Option<RawFd> {
        self.helper.as_ref().map(|(helper, _)| helper.socket.as_raw_fd())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    /// The window, if the helper is ready for a request.
    pub fn window(&mut self) -> Option<&mut Window> {
        match &mut self.helper {
            Some((helper, Phase::Idle)) => Some(&mut helper.window),
            _ => None,
        }
    }

    /// The helper must be ready for it.
    pub fn send(&mut self, request: Request, now: Instant) {
        let Some((helper, phase @ Phase::Idle)) = &mut self.helper else {
            panic!("the helper is not idle");
        };
        helper.send(request);
        (*phase, self.deadline) = (Phase::Busy, Some(now + PIECE_TIME));
    }

    fn advance(&mut self, now: Instant) -> Result<Option<Event>> {
        let is_due = self.deadline.is_some_and(|deadline| now >= deadline);
        let Some((helper, phase)) = &mut self.helper else {
            return is_due.then(|| self.start(now)).transpose();
        };
        let event = match (*phase, helper.receive()?) {
            (_, None) if is_due => {
                return Err(Failure::new(Cause::Helper, "the helper process did not answer"));
            }
            (_, None) => return Ok(None),
            (Phase::Starting, Some(Reply::Ready(device))) => {
                self.starts = 0;
                Event::Ready(device)
            }
            (Phase::Starting, Some(Reply::Failed(failure))) => return Err(failure),
            (_, Some(Reply::Failed(failure))) if failure.cause == Cause::Device => {
                return Err(failure);
            }
            (Phase::Starting | Phase::Idle, _) | (_, Some(Reply::Ready(_))) => {
                return Err(Helper::broke_protocol());
            }
            (Phase::Busy, Some(reply)) => Event::Replied(reply),
        };
        (*phase, self.deadline) = (Phase::Idle, None);
        Ok(Some(event))
    }

    fn start(&mut self, now: Instant) -> Result<Event> {
        (self.started, self.deadline) = (now, Some(now + START_TIME));
        self.starts += 1;
        let helper = Helper::start(Command::new(&self.program))?;
        helper.socket.set_nonblocking(true).map_err(|error| Failure::new(Cause::Helper, error))?;
        self.helper = Some((helper, Phase::Starting));
        Ok(Event::Starting)
    }
}
