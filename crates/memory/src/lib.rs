//! Running out of memory as an error, and never an abort.
//!
//! Rust ends the process when an allocation is refused, and PostgreSQL then restarts the whole
//! server. Two things prevent that:
//!
//! - An allocation that grows with the input is made with [`MakeRoom`], [`filled`] or their like.
//!   If it is refused they unwind with [`Exhausted`], much as `palloc` raises an error.
//! - Any other that is refused, a library's included, is lent from a reserve by the [`Allocator`].
//!   Wherever work can be cancelled it also asks [`has_reserve`], and stops if that has run low.
//!
//! So between two such checks, a thread may make up to [`SMALL`] bytes of ordinary allocations.

mod allocator;
mod fallible;
mod reserve;

pub use allocator::{Allocator, in_use};
pub use fallible::{Exhausted, MakeRoom, collect, copied, filled, refill, with_capacity};
pub use reserve::{SMALL, has_reserve};
