//! Opening an index for a function that only its owner may call.

use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::{self, Oid, Relation};

use crate::pg::error::Error;
use crate::pg::relation::name_of;

/// Opens a table and its index for `inspect`, if that is ours, usable, and the current user's.
pub fn with_own_index<T>(index: Oid, inspect: impl FnOnce(Relation, Relation) -> T) -> T {
    let lock = pg_sys::AccessShareLock as pg_sys::LOCKMODE;
    // SAFETY: these read the catalog, or relations that are open. An error closes them.
    unsafe {
        if pg_sys::get_rel_relkind(index) == 0 {
            let message = format!("relation with OID {} does not exist", index.to_u32());
            Error::new(ERRCODE_UNDEFINED_TABLE, message).raise();
        }
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        let is_owner = pg_sys::pg_class_ownercheck(index, pg_sys::GetUserId());
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        let is_owner =
            pg_sys::object_ownercheck(pg_sys::RelationRelationId, index, pg_sys::GetUserId());
        if !is_owner {
            let (refusal, kind) =
                (pg_sys::AclResult::ACLCHECK_NOT_OWNER, pg_sys::ObjectType::OBJECT_INDEX);
            pg_sys::aclcheck_error(refusal, kind, pg_sys::get_rel_name(index));
        }

        // The table first, as everything else locks them.
        let table = pg_sys::IndexGetRelation(index, true);
        let table = (table != Oid::INVALID).then(|| pg_sys::table_open(table, lock));
        let relation = pg_sys::index_open(index, lock);
        let table = table.filter(|&table| (*table).rd_id == (*(*relation).rd_index).indrelid);
        let table = table.unwrap_or_else(|| {
            Error::new(
                ERRCODE_UNDEFINED_TABLE,
                format!("index \"{}\" was replaced meanwhile", name_of(relation)),
            )
            .raise()
        });
        require_readable(relation);

        let result = inspect(table, relation);
        pg_sys::index_close(relation, lock);
        pg_sys::table_close(table, lock);
        result
    }
}

/// # Safety
///
/// `index` must be an open index.
unsafe fn require_readable(index: Relation) {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let class = &*(*index).rd_rel;
        let (code, problem) = match class.relpersistence as u8 {
            _ if class.relam != pg_sys::get_index_am_oid(c"graphhash".as_ptr(), false) => {
                (ERRCODE_WRONG_OBJECT_TYPE, "is not a graphhash index")
            }
            _ if class.relkind as u8 != pg_sys::RELKIND_INDEX => {
                (ERRCODE_WRONG_OBJECT_TYPE, "is partitioned, and only its partitions have pages")
            }
            _ if !(*(*index).rd_index).indisvalid => {
                (ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "is not valid")
            }
            pg_sys::RELPERSISTENCE_TEMP if !(*index).rd_islocaltemp => {
                (ERRCODE_FEATURE_NOT_SUPPORTED, "belongs to another session")
            }
            pg_sys::RELPERSISTENCE_UNLOGGED if pg_sys::RecoveryInProgress() => {
                (ERRCODE_FEATURE_NOT_SUPPORTED, "is unlogged, and cannot be read during recovery")
            }
            _ => return,
        };
        Error::new(code, format!("index \"{}\" {problem}", name_of(index))).raise()
    }
}

/// Runs an index's expressions as its build did, so that a superuser's check lends them no rights.
/// After an error, the abort restores the user and the settings.
///
/// # Safety
///
/// `table` must be open.
pub unsafe fn as_owner_of<T>(table: Relation, work: impl FnOnce() -> T) -> T {
    let (mut user, mut context) = (Oid::INVALID, 0);
    // SAFETY: the calls are paired as the server pairs them for maintenance commands.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut user, &mut context);
        let restricted = context | pg_sys::SECURITY_RESTRICTED_OPERATION as i32;
        pg_sys::SetUserIdAndSecContext((*(*table).rd_rel).relowner, restricted);
        let level = pg_sys::NewGUCNestLevel();
        #[cfg(any(feature = "pg17", feature = "pg18"))]
        pg_sys::RestrictSearchPath();
        let result = work();
        pg_sys::AtEOXact_GUC(false, level);
        pg_sys::SetUserIdAndSecContext(user, context);
        result
    }
}
