//! Reading the executor's scan keys.

use std::slice;

use pgrx::pg_sys::{self, Datum, ScanKey, ScanKeyData};

// A btree's strategies, which filter columns have too.
pub const LESS: u16 = pg_sys::BTLessStrategyNumber as u16;
pub const AT_MOST: u16 = pg_sys::BTLessEqualStrategyNumber as u16;
pub const EQUAL: u16 = pg_sys::BTEqualStrategyNumber as u16;
pub const AT_LEAST: u16 = pg_sys::BTGreaterEqualStrategyNumber as u16;
pub const GREATER: u16 = pg_sys::BTGreaterStrategyNumber as u16;

/// # Safety
///
/// `keys` must point to `count` keys, if there are any.
pub unsafe fn key_slice<'a>(keys: ScanKey, count: i32) -> &'a [ScanKeyData] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller makes the same promise.
    unsafe { slice::from_raw_parts(keys, count as usize) }
}

fn has(key: &ScanKeyData, flags: u32) -> bool {
    key.sk_flags as u32 & flags != 0
}

/// What the column is compared with, unless that is NULL.
pub fn argument(key: &ScanKeyData) -> Option<Datum> {
    (!has(key, pg_sys::SK_ISNULL)).then_some(key.sk_argument)
}

/// Whether the argument is an array, with any element of which the comparison may hold.
pub fn is_array(key: &ScanKeyData) -> bool {
    has(key, pg_sys::SK_SEARCHARRAY)
}

/// `IS NULL` or `IS NOT NULL`.
pub fn is_null_test(key: &ScanKeyData) -> bool {
    has(key, pg_sys::SK_SEARCHNULL | pg_sys::SK_SEARCHNOTNULL)
}

/// `IS NULL`.
pub fn wants_null(key: &ScanKeyData) -> bool {
    has(key, pg_sys::SK_SEARCHNULL)
}
