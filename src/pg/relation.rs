//! What the server's macros tell about an open relation.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid, Relation};

use super::encoding::from_server;

/// `RelationGetRelationName`.
///
/// # Safety
///
/// `relation` must be open.
pub unsafe fn name_of(relation: Relation) -> String {
    // SAFETY: a relation's name ends in a zero byte.
    from_server(unsafe { CStr::from_ptr((*(*relation).rd_rel).relname.data.as_ptr()) })
}

/// A relation that is known to be open, so that safe code may name it.
#[derive(Clone, Copy)]
pub struct Open(Relation);

impl Open {
    /// # Safety
    ///
    /// `relation` must stay open for as long as the result is used.
    pub unsafe fn new(relation: Relation) -> Self {
        Self(relation)
    }

    pub fn raw(self) -> Relation {
        self.0
    }

    pub fn name(self) -> String {
        // SAFETY: the relation is open.
        unsafe { name_of(self.0) }
    }

    /// The input type of each operator class, if it is an index.
    pub fn column_types(&self) -> &[Oid] {
        // SAFETY: the relation is open.
        unsafe { self.for_each_column((*self.0).rd_opcintype) }
    }

    /// The collation of each column, if it is an index.
    pub fn collations(&self) -> &[Oid] {
        // SAFETY: the relation is open.
        unsafe { self.for_each_column((*self.0).rd_indcollation) }
    }

    /// # Safety
    ///
    /// `array` must be one of the relation's own, for its key columns.
    unsafe fn for_each_column(&self, array: *const Oid) -> &[Oid] {
        // SAFETY: an open index keeps those arrays.
        unsafe {
            let index = (*self.0).rd_index.as_ref();
            index.map_or(&[], |index| std::slice::from_raw_parts(array, index.indnkeyatts as usize))
        }
    }
}

/// The tablespace and the number of a relation's file.
pub type File = (Oid, Oid);

/// # Safety
///
/// `relation` must be open.
pub unsafe fn file_of(relation: Relation) -> File {
    // SAFETY: an open relation has its catalog row.
    let class = unsafe { &*(*relation).rd_rel };
    (class.reltablespace, class.relfilenode)
}

/// `RelationNeedsWAL`. At `wal_level = minimal`, a file made in this transaction is synced at
/// commit instead. Nothing may be logged for it: replay would undo the changes that followed.
///
/// # Safety
///
/// `relation` must be open.
pub unsafe fn needs_wal(relation: Relation) -> bool {
    // SAFETY: the caller makes the same promise, and the setting is fixed at server start.
    let (relation, class, level) = unsafe { (&*relation, &*(*relation).rd_rel, pg_sys::wal_level) };
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    let replaced_in = relation.rd_firstRelfilenodeSubid;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    let replaced_in = relation.rd_firstRelfilelocatorSubid;
    let file_is_new = relation.rd_createSubid != 0 || replaced_in != 0;

    class.relpersistence as u8 == pg_sys::RELPERSISTENCE_PERMANENT
        && (level > pg_sys::WalLevel::WAL_LEVEL_MINIMAL as i32 || !file_is_new)
}

/// What to add to a relation's cumulative statistics.
pub enum Event {
    Scan,
    BufferHit,
}

/// `pgstat_count_index_scan`, or `pgstat_count_buffer_read` and `pgstat_count_buffer_hit`.
///
/// # Safety
///
/// `relation` must be open.
#[inline]
pub unsafe fn count(relation: Relation, event: Event) {
    // SAFETY: the relation is open, and its pending statistics are this backend's own.
    let statistics = unsafe {
        #[cfg(not(feature = "pg14"))]
        if (*relation).pgstat_info.is_null() && (*relation).pgstat_enabled {
            pg_sys::pgstat_assoc_relation(relation);
        }
        (*relation).pgstat_info.as_mut()
    };
    let Some(statistics) = statistics else { return };
    #[cfg(any(feature = "pg14", feature = "pg15"))]
    let pg_sys::PgStat_TableCounts {
        t_numscans: scans,
        t_blocks_fetched: fetched,
        t_blocks_hit: hit,
        ..
    } = &mut statistics.t_counts;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    let pg_sys::PgStat_TableCounts {
        numscans: scans,
        blocks_fetched: fetched,
        blocks_hit: hit,
        ..
    } = &mut statistics.counts;
    match event {
        Event::Scan => *scans += 1,
        Event::BufferHit => (*fetched, *hit) = (*fetched + 1, *hit + 1),
    }
}
