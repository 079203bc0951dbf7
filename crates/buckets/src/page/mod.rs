//! Bytes: the pages, their free space, chains of them, and records that may span them.

pub(crate) mod chain;
mod layout;
pub(crate) mod records;
pub(crate) mod space;

pub(crate) use layout::{BODY_BYTES, Kind, NO_BLOCK};
pub use layout::{Block, Page, Pages};
pub use records::Place;
