//! The flags that our settings share, and a setting of the server's.

use pgrx::{GucFlags, pg_sys};

/// For a setting that may have been `SET` before the library was loaded. If that happens within a
/// parallel query, the server would otherwise refuse to hand the value over.
pub const EARLY: GucFlags = GucFlags::from_bits_retain(pg_sys::GUC_ALLOW_IN_PARALLEL as i32);

/// The same, for one that changes how a query runs, and so shows in `EXPLAIN (SETTINGS)`.
pub const EXPLAINED: GucFlags = EARLY.union(GucFlags::EXPLAIN);

/// In bytes.
pub fn work_mem() -> usize {
    // SAFETY: only the main thread touches the setting.
    unsafe { pg_sys::work_mem as usize * 1024 }
}
