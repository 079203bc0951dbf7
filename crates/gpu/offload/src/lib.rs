//! Jobs for the GPU, and all that carries them there short of PostgreSQL and CUDA.
//!
//! ```text
//! backend ── Queue, and a segment of its own ── worker ── a socket, and the Window ── helper
//! ```
//!
//! A backend cuts its [`Job`] into pieces of a few milliseconds and asks for one at a time. The
//! worker passes them on in order of asking, so jobs take turns, and a backend may leave at any
//! moment. Only the helper, which the [`Supervisor`] keeps running, loads a driver.

mod assignments;
mod failure;
mod helper;
mod job;
mod message;
mod nsa;
mod queue;
mod supervisor;
mod window;

pub use assignments::Assignments;
pub use failure::{Cause, Failure, Result};
pub use helper::Helper;
pub use job::{Job, Link, Task};
pub use message::{Message, Piece, Reply, Request};
pub use nsa::Nsa;
pub use queue::{Header, Queue, Slot, State, Ticket};
pub use supervisor::{Event, Supervisor};
pub use window::Window;
