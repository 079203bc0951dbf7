//! CREATE INDEX.

use std::ffi::{CStr, c_char};
use std::ptr;

use buckets::{Builder, MAX_WIDTH};
use pgrx::PgSqlErrorCode::{ERRCODE_INVALID_OBJECT_DEFINITION, ERRCODE_PROGRAM_LIMIT_EXCEEDED};
use pgrx::pg_sys::{self, IndexBuildResult, IndexInfo, Relation};
use pgrx::{PgBox, PgMemoryContexts, PgTupleDesc, pg_guard};

use super::error::InIndex;
use super::options::method_of;
use crate::matrix::Matrix;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::error::Error;
use crate::pg::heap;
use crate::pg::relation::needs_wal;
use crate::pg::temporary::TemporaryFile;

// Phase 1 is the server's "initializing".
const SCANNING: i64 = 2;
const CLUSTERING: i64 = 3;
const LOGGING: i64 = 4;

pub extern "C-unwind" fn phase_name(phase: i64) -> *mut c_char {
    let name = match phase {
        1 => c"initializing",
        SCANNING => c"scanning table",
        CLUSTERING => c"filling buckets",
        LOGGING => c"writing WAL",
        _ => return ptr::null_mut(),
    };
    name.as_ptr().cast_mut()
}

fn report(parameter: u32, value: i64) {
    // SAFETY: the parameter is one of CREATE INDEX's.
    unsafe { pg_sys::pgstat_progress_update_param(parameter as i32, value) };
}

#[pg_guard]
pub unsafe extern "C-unwind" fn build(
    table: Relation,
    index: Relation,
    info: *mut IndexInfo,
) -> *mut IndexBuildResult {
    // SAFETY: the server holds both relations open, and passes `nodematrix` values.
    unsafe {
        let mut builder = start(index, Purpose::Build);
        let mut rows = 0;
        report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, SCANNING);
        let table_rows = heap::scan_for_index(table, index, info, true, &mut |row, value| {
            let graph = value.map(|value| Matrix::from_datum(value));
            builder.add(row, graph.as_ref().map(Matrix::view)).in_index(index);
            rows += 1;
        });

        report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, CLUSTERING);
        report(pg_sys::PROGRESS_CREATEIDX_TUPLES_TOTAL, rows);
        let progress = |done| report(pg_sys::PROGRESS_CREATEIDX_TUPLES_DONE, done as i64);
        let built = builder.finish(&progress).in_index(index);

        if needs_wal(index) {
            report(pg_sys::PROGRESS_CREATEIDX_SUBPHASE, LOGGING);
            built.pages().log_all();
        }
        let mut result = PgBox::<IndexBuildResult>::alloc0();
        (result.heap_tuples, result.index_tuples) = (table_rows, rows as f64);
        result.into_pg()
    }
}

#[pg_guard]
pub unsafe extern "C-unwind" fn build_empty(index: Relation) {
    // SAFETY: the server holds the index open.
    unsafe { start(index, Purpose::InitFork).finish(&|_| ()).in_index(index).pages().log_all() };
}

/// # Safety
///
/// The result must not outlive the server's call for the build of `index`.
unsafe fn start(
    index: Relation,
    purpose: Purpose,
) -> Builder<Buffers, TemporaryFile, impl FnMut() -> TemporaryFile> {
    // SAFETY: the index, the present memory context and the resource owner outlast the build.
    unsafe {
        let (memory, context) =
            (pg_sys::maintenance_work_mem as usize * 1024, pg_sys::CurrentMemoryContext);
        let temporary = move || PgMemoryContexts::For(context).switch_to(|_| TemporaryFile::new());
        Builder::new(
            Buffers::new(index, purpose),
            declared_width(index),
            method_of(index),
            nonce(),
            memory,
            temporary,
        )
        .in_index(index)
    }
}

/// From the system, since a generator seeded in the postmaster would repeat in every backend.
fn nonce() -> u64 {
    let mut nonce = 0_u64;
    // SAFETY: the pointer and length are the variable's.
    let filled = unsafe { pg_sys::pg_strong_random((&raw mut nonce).cast(), size_of_val(&nonce)) };
    assert!(filled, "could not generate a random number");
    nonce
}

/// # Safety
///
/// `index` must be open.
unsafe fn declared_width(index: Relation) -> usize {
    // SAFETY: an index has a descriptor.
    let columns = unsafe { PgTupleDesc::from_pg_unchecked((*index).rd_att) };
    let column = columns.get(0).expect("an index has a column");
    let mut typmod = column.atttypmod;
    // SAFETY: this only reads the catalog. A domain keeps the width in its own definition.
    unsafe { pg_sys::getBaseTypeAndTypmod(column.atttypid, &mut typmod) };
    match usize::try_from(typmod) {
        Ok(width @ 1..=MAX_WIDTH) => width,
        Ok(width) => {
            let message = format!("a graphhash index takes widths up to {MAX_WIDTH}, not {width}");
            Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message).raise()
        }
        Err(_) => Error::new(
            ERRCODE_INVALID_OBJECT_DEFINITION,
            "a graphhash index needs a declared width",
        )
        // SAFETY: the caller makes the same promise.
        .hint(unsafe { how_to_declare_width(index) })
        .raise(),
    }
}

/// # Safety
///
/// `index` must be open.
unsafe fn how_to_declare_width(index: Relation) -> String {
    const WIDTH: &str = "where D is the width of its values, as node_dims gives it";
    // SAFETY: the index has one key, and the catalog functions return C strings.
    unsafe {
        let definition = &*(*index).rd_index;
        let (table, column) = (definition.indrelid, *definition.indkey.values.as_ptr());
        if column == 0 {
            return format!("Cast the expression to nodematrix(D), {WIDTH}.");
        }
        let schema = pg_sys::get_namespace_name_or_temp(pg_sys::get_rel_namespace(table));
        let [table, column] = [
            pg_sys::quote_qualified_identifier(schema, pg_sys::get_rel_name(table)).cast_const(),
            pg_sys::quote_identifier(pg_sys::get_attname(table, column, false)),
        ]
        .map(|name| CStr::from_ptr(name).to_string_lossy());
        format!("Run ALTER TABLE {table} ALTER COLUMN {column} TYPE nodematrix(D), {WIDTH}.")
    }
}
