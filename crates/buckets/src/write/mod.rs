//! Changing an index: building it, inserting into it, and vacuuming it.

mod build;
mod crew;
mod divide;
mod encode;
mod insert;
mod intake;
mod merge;
mod regroup;
mod routes;
mod spill;
mod vacuum;

pub use build::{Builder, Means};
pub use insert::Writer;
pub use vacuum::{Vacuumed, vacuum};
