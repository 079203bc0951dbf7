//! The graphhash index: its pages, how they change, and the search through them.
//!
//! Everything goes through the [`Pages`] trait, which PostgreSQL implements with shared buffers and
//! WAL and the tests implement in memory.
//!
//! ```text
//! metapage    directory ──► directory ──► …      a slot for each bucket: id and region
//!                 │
//!                 ▼
//!             signatures ──► signatures ──► …    a bucket: an entry for each of its rows
//!                 │
//!                 ▼
//!               copies                           8-bit matrices, in no order; they never move
//!
//!              centres ──► centres ──► …         what the entries' node cells refer to
//! ```
//!
//! Under the `fourier` hash a row has an entry for each coordinate, with a key in place of the
//! signature and no cells, and a bucket's region is a range of keys. All else is the same.
//!
//! # Concurrency
//!
//! A writer owns a bucket by locking its first page. It may then lock the bucket's other pages,
//! then directory pages in chain order, then the metapage. It never waits for a page that it means
//! to allocate, and it holds no lock between entries. The last page of centres is locked alone.
//!
//! Readers lock one page at a time and trust nothing that they held before, which makes them as
//! safe on a standby as on the primary:
//!
//! - Rows change bucket only when their bucket is replaced by new ones, in one atomic change. Ids
//!   are never reused and every page carries its bucket's, so a reader that meets a foreign page
//!   knows to read the directory again.
//! - The new buckets' slots are never earlier in the directory than the old one's, so one pass over
//!   it finds the old bucket or all of the new ones. It may find both; readers skip repeated rows.
//! - A region is widened, and a centre stored, before a row that needs it is added. So a row that
//!   names a centre which a search has not seen is too new for that search's snapshot.
//! - A copy goes only when its row is dead, so whatever is found in its place does no harm.

mod bucket;
mod build;
mod chain;
mod cluster;
mod codebook;
mod copies;
mod directory;
mod encode;
mod entries;
mod error;
mod fourier;
mod hash;
mod index;
mod insert;
mod inspect;
mod page;
mod routes;
mod search;
mod space;
mod spill;
mod vacuum;

pub use build::Builder;
pub use entries::RowId;
pub use error::{Error, Result};
pub use fourier::FourierOptions;
pub use hash::Method;
pub use index::{FORMAT_VERSION, Index, MAX_WIDTH};
pub use insert::Writer;
pub use inspect::{Checker, Shape};
pub use page::{Block, Page, Pages};
pub use search::{Counters, Goal, Ranked, Request, Rerank, Search};
pub use vacuum::Vacuumed;
