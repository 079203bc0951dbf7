//! What an index keeps, as bytes to which only its scheme gives a meaning.
//!
//! ```text
//! metapage ──► directory ──► directory ──► …    a downlink for each bucket, with its region
//!    │             │
//!    │             ▼
//!    │          entries ──► entries ──► …       a bucket: an entry for each of its rows
//!    │             │
//!    │             ▼
//!    │          payloads                        in no order; they never move
//!    ▼
//! centroids ──► centroids ──► …                 grows only at its end
//! ```

mod bucket;
mod centroids;
mod covers;
mod directory;
mod entries;
mod filter;
mod format2;
mod meta;
mod open;

pub(crate) use bucket::OwnedBucket;
pub(crate) use centroids::Drawn;
pub use centroids::{CentroidCursor, Centroids};
pub use covers::{Cover, DirectoryPage};
pub(crate) use directory::Slot;
pub use directory::{Bucket, DirectoryScan, Downlink, Region};
pub use entries::{Entries, Entry, Geometry, Header, OnPage, Word};
pub use filter::{Filter, MAX_COLUMNS, Rank, Ranks};
pub(crate) use format2::CLASS as FIRST_CLASS;
pub use meta::Settings;
pub use open::{Counters, Store};
