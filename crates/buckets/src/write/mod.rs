//! Changing an index: building it, inserting into it, and vacuuming it.

mod build;
mod encode;
mod insert;
mod merge;
mod routes;
mod spill;
mod vacuum;

pub use build::Builder;
pub use insert::Writer;
pub use vacuum::{Vacuumed, vacuum};
