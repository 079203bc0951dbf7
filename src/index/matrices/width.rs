//! An index's width: how it is declared, and the matrices that suit it.

use std::ffi::CStr;

use buckets::scheme::MAX_WIDTH;
use pgrx::PgSqlErrorCode::*;
use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, Relation};

use crate::matrix::Matrix;
use crate::pg::encoding::from_server;
use crate::pg::error::{Error, OrRaise};
use crate::pg::relation::Open;

/// Reads a value that an index of this `width` can hold.
///
/// # Safety
///
/// As for [`Matrix::from_datum`].
pub unsafe fn admit<'a>(index: Open, width: usize, datum: Datum) -> Matrix<'a> {
    // SAFETY: the caller makes the same promise.
    let graph = unsafe { Matrix::from_datum(datum) };
    let (nodes, found) = graph.view().dim();
    if found != width {
        let name = index.name();
        let message =
            format!("index \"{name}\" has width {width}, but the matrix has width {found}");
        Error::new(ERRCODE_DATA_EXCEPTION, message).raise();
    }
    check_pair(index, (nodes, width), (1, width));
    graph
}

/// Raises an error unless a graph and a query of these shapes have a distance.
pub fn check_pair(index: Open, graph: (usize, usize), query: (usize, usize)) {
    let detail = || format!("The matrix was given to index \"{}\".", index.name());
    transport::check_pair(graph, query).map_err(|e| Error::from(e).detail(detail())).or_raise();
}

/// # Safety
///
/// `index` must be open.
pub unsafe fn declared(index: Relation) -> usize {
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
        .map(|name| from_server(CStr::from_ptr(name)));
        format!("Run ALTER TABLE {table} ALTER COLUMN {column} TYPE nodematrix(D), {WIDTH}.")
    }
}
