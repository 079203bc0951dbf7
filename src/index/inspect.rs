//! `graphhash_index_info` and `graphhash_check`.

use buckets::Pages;
use pgrx::IntoDatum;
use pgrx::PgSqlErrorCode::ERRCODE_T_R_SERIALIZATION_FAILURE;
use pgrx::pg_sys::{self, Oid, Relation};

use super::ownership::{as_owner_of, with_own_index};
use super::support;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::error::Error;
use crate::pg::fmgr::export;
use crate::pg::heap;
use crate::pg::record::ResultSet;
use crate::pg::relation::name_of;

export!(graphhash_index_info, graphhash_check);

fn graphhash_index_info(mut rows: ResultSet, index: Oid) {
    with_own_index(index, |_, relation| {
        // SAFETY: the index is open. The columns are two of `integer`, one of `text`, then `bigint`s.
        unsafe {
            let index = support::open(Buffers::new(relation, Purpose::Query));
            let (store, (scheme, shape)) = (index.store(), index.describe());
            let bigint = |count: u64| (count as i64).into_datum();
            rows.push([
                (store.format_version() as i32).into_datum(),
                Some(store.width() as i32).filter(|&width| width > 0).into_datum(),
                scheme.into_datum(),
                bigint(shape.rows),
                bigint(shape.buckets),
                bigint(shape.directory_pages),
                bigint(shape.entry_pages),
                bigint(shape.payload_pages),
                bigint(shape.centroid_pages),
                bigint(shape.free_pages),
                bigint(u64::from(store.pages.count()) * u64::from(pg_sys::BLCKSZ)),
            ]);
        }
    });
}

/// Returns the number of rows checked.
fn graphhash_check(index: Oid) -> i64 {
    with_own_index(index, |table, relation| {
        // SAFETY: both relations are open, and the indexed values are of the class's type.
        unsafe {
            require_covered_snapshot(relation);
            let index = support::open(Buffers::new(relation, Purpose::Query));
            let read_index = || index.checker();

            let (mut checker, mut checked) = (None, 0);
            as_owner_of(table, || {
                // This folds constants, and so already runs the owner's functions.
                let info = pg_sys::BuildIndexInfo(relation);
                // So the scan reads the rows of one snapshot, which it has taken by its first row.
                (*info).ii_Concurrent = true;
                heap::scan_for_index(table, relation, info, false, &mut |row, values| {
                    checker.get_or_insert_with(read_index)(row, values);
                    checked += 1;
                });
            });
            checker.get_or_insert_with(read_index);
            checked
        }
    })
}

/// An index may lack old row versions that a snapshot from before its build still sees.
///
/// # Safety
///
/// `index` must be an open index.
unsafe fn require_covered_snapshot(index: Relation) {
    // SAFETY: an open index has its catalog row.
    unsafe {
        let built = pg_sys::HeapTupleHeaderGetXmin((*(*index).rd_indextuple).t_data);
        let snapshot_is_old = pg_sys::XactIsoLevel >= pg_sys::XACT_REPEATABLE_READ as i32
            && !pg_sys::TransactionIdPrecedes(built, (*pg_sys::GetTransactionSnapshot()).xmin);
        if snapshot_is_old && (*(*index).rd_index).indcheckxmin {
            let message =
                format!("index \"{}\" is newer than this transaction's snapshot", name_of(index));
            Error::new(ERRCODE_T_R_SERIALIZATION_FAILURE, message).raise();
        }
    }
}
