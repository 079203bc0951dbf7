//! Thin wrappers over the server's C interfaces. Only a backend's main thread may use them.

pub mod allocator;
pub mod array;
pub mod buffer;
pub mod bytes;
pub mod caught;
pub mod context;
pub mod encoding;
pub mod error;
pub mod float_sort;
pub mod fmgr;
pub mod guard;
pub mod heap;
pub mod huge_vec;
pub mod jsonb;
pub mod list;
pub mod node;
mod old_snapshot;
pub mod order;
pub mod pool;
mod read_ahead;
mod recent;
pub mod record;
pub mod relation;
pub mod scan_key;
pub mod select;
pub mod setting;
pub mod statistics;
#[cfg(feature = "gpu")]
pub mod subtransaction;
pub mod temporary;
pub mod threads;
pub mod toast;
pub mod toast_cache;
