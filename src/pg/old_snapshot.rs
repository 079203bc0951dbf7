//! `old_snapshot_threshold`, under which VACUUM may take rows that a snapshot still sees.
//! PostgreSQL 17 removed it.

use pgrx::pg_sys::{Buffer, Relation, Snapshot};

/// `TestForOldSnapshot`: raises an error if the snapshot is too old and the page has changed since.
///
/// # Safety
///
/// `snapshot` must be null or a live MVCC snapshot, and `buffer` a pinned page of `relation`.
#[inline]
#[cfg_attr(any(feature = "pg17", feature = "pg18"), expect(unused_variables))]
pub unsafe fn check(snapshot: Snapshot, relation: Relation, buffer: Buffer) {
    // SAFETY: the caller vouches for all three. The setting is fixed at server start.
    #[cfg(not(any(feature = "pg17", feature = "pg18")))]
    unsafe {
        use pgrx::pg_sys;
        if pg_sys::old_snapshot_threshold >= 0
            && let Some(taken) = snapshot.as_ref().map(|snapshot| snapshot.lsn)
            && taken != 0
            && pg_sys::BufferGetLSNAtomic(buffer) > taken
        {
            pg_sys::TestForOldSnapshot_impl(snapshot, relation);
        }
    }
}
