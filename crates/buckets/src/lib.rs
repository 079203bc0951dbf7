//! The graphhash index: its pages, how they change, and the search through them.
//!
//! Each layer uses only those above it. `README.md`, beside this crate, argues why it is right.
//!
//! | | |
//! | --- | --- |
//! | [`page`] | Bytes, behind the [`Pages`] trait: headers, free space, chains and records |
//! | [`store`] | The metapage, the directory, buckets, payloads and centroids. It knows no distance |
//! | [`scheme`] | What a type's values become in the store, and the lower bounds that follow |
//! | `write` | [`Builder`], [`Writer`] and [`vacuum`] |
//! | `search` | [`Search`], a priority queue over a list of stages |
//! | `check` | [`Checker`] and [`Shape`] |

mod error;
mod row;
mod sort;

pub mod page;

pub mod store;

pub mod scheme;

mod write;

mod search;

mod check;

pub use check::{Checker, Shape};
pub use error::{Error, Result};
pub use page::{Block, Page, Pages};
pub use row::RowId;
pub use scheme::Index;
pub use search::{Ranked, Search, TableStages};
pub use write::{Builder, Means, Vacuumed, Writer, vacuum};
