//! One side of a comparison of tables: its names, looked up and quoted.

use std::ffi::{CStr, CString};
use std::ptr;

use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::{self, Oid};

use super::embedding::Kind;
use crate::pg::encoding::{from_server, quote_from_server};
use crate::pg::error::Error;
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::list::pointers;
use crate::pg::select::for_each_row;

const NUMBER_ARRAYS: [Oid; 6] = [
    pg_sys::INT2ARRAYOID,
    pg_sys::INT4ARRAYOID,
    pg_sys::INT8ARRAYOID,
    pg_sys::FLOAT4ARRAYOID,
    pg_sys::FLOAT8ARRAYOID,
    pg_sys::NUMERICARRAYOID,
];

/// A `text` argument that names one or more columns, as SQL would.
pub struct Columns(Vec<CString>);

impl Argument for Columns {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is `text`. Splitting makes a list of strings within our copy of it.
        unsafe {
            let [given, text] =
                [arguments.datum(); 2].map(|d| pg_sys::text_to_cstring(d.cast_mut_ptr()));
            let mut list = ptr::null_mut();
            if !pg_sys::SplitIdentifierString(text, b',' as _, &mut list) || list.is_null() {
                let given = quote_from_server(CStr::from_ptr(given));
                Error::new(ERRCODE_INVALID_NAME, format!("invalid column names: '{given}'"))
                    .hint("Write names as in SQL, with commas between them: 'graph, \"Node id\"'.")
                    .raise();
            }
            let most = pg_sys::MaxTupleAttributeNumber;
            if (*list).length as u32 > most {
                let message = format!("a list of column names can have at most {most}");
                Error::new(ERRCODE_TOO_MANY_COLUMNS, message).raise();
            }
            Self(pointers(list).map(|name| CStr::from_ptr(name).to_owned()).collect())
        }
    }
}

/// Every string here is SQL, with its identifiers quoted.
pub struct Table {
    oid: Oid,
    pub name: String,
    keys: Vec<Column>,
    /// An expression of the type `embedding_type`, which is of the kind `kind`.
    pub embedding: String,
    pub embedding_type: Oid,
    pub kind: Kind,
}

struct Column {
    name: String,
    number: i16,
    /// Beneath any domains.
    type_oid: Oid,
    collation: Oid,
}

impl Table {
    /// Locks a relation and finds its columns. `home` is the schema of this extension.
    ///
    /// Privileges are left to the queries that read it.
    pub fn open(oid: Oid, keys: &Columns, embedding: &Columns, home: Oid) -> Self {
        let name = lock(oid);
        let [embedding] = &embedding.0[..] else {
            let message = "embedding must name a single column";
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
        };
        let keys = keys.0.iter().map(|key| column(oid, &name, key)).collect();
        let Column { name: embedding, type_oid, .. } = column(oid, &name, embedding);
        let (embedding, embedding_type, kind) = if is_nodematrix(type_oid, home) {
            (embedding, type_oid, Kind::Matrix)
        } else if NUMBER_ARRAYS.contains(&type_oid) {
            (embedding, type_oid, Kind::Array)
        } else if casts_to_reals(type_oid) {
            (format!("{embedding}::real[]"), pg_sys::FLOAT4ARRAYOID, Kind::Array)
        } else {
            // SAFETY: the type exists, since a locked relation uses it.
            let found = from_server(unsafe { CStr::from_ptr(pg_sys::format_type_be(type_oid)) });
            let message = format!("column {embedding} of {name} has type {found}");
            Error::new(ERRCODE_DATATYPE_MISMATCH, message)
                .hint("An embedding is a nodematrix, an array of numbers, a vector or a halfvec.")
                .raise()
        };
        Self { oid, name, keys, embedding, embedding_type, kind }
    }

    pub fn key_names(&self) -> Vec<String> {
        self.keys.iter().map(|key| key.name.clone()).collect()
    }

    /// Whether a primary key proves that no key repeats, as a join with `others` compares them.
    pub fn has_unique_keys(&self, others: &[Self]) -> bool {
        let alike =
            |(a, b): (&Column, &Column)| (a.type_oid, a.collation) == (b.type_oid, b.collation);
        if !others.iter().all(|other| self.keys.iter().zip(&other.keys).all(alike)) {
            return false;
        }
        let numbers: Vec<_> = self.keys.iter().map(|key| key.number.to_string()).collect();
        // A primary key covers partitions, but not tables that inherit.
        let query = format!(
            "SELECT FROM pg_catalog.pg_index, pg_catalog.pg_class \
             WHERE oid OPERATOR(pg_catalog.=) '{}' AND indrelid OPERATOR(pg_catalog.=) oid \
             AND indisprimary AND indisvalid AND indimmediate \
             AND (relkind OPERATOR(pg_catalog.=) 'p' OR NOT relhassubclass) \
             AND indkey::pg_catalog.int2[] OPERATOR(pg_catalog.<@) '{{{}}}'",
            self.oid.to_u32(),
            numbers.join(",")
        );
        let mut found = false;
        for_each_row(&query, [], |[]| found = true);
        found
    }
}

/// Keeps a relation's columns as they are until the transaction ends, and returns its full name.
fn lock(oid: Oid) -> String {
    // SAFETY: the relation is read while it is open, and the strings are the server's own.
    unsafe {
        let relation = pg_sys::try_relation_open(oid, pg_sys::AccessShareLock as _);
        if relation.is_null() {
            let message = format!("relation with OID {} does not exist", oid.to_u32());
            Error::new(ERRCODE_UNDEFINED_TABLE, message).raise();
        }
        let class = &*(*relation).rd_rel;
        let schema = pg_sys::get_namespace_name(class.relnamespace);
        let name = pg_sys::quote_qualified_identifier(schema, class.relname.data.as_ptr());
        pg_sys::relation_close(relation, pg_sys::NoLock as _);
        from_server(CStr::from_ptr(name))
    }
}

fn column(relation: Oid, relation_name: &str, name: &CStr) -> Column {
    // SAFETY: these are catalog lookups, on a relation that is locked.
    unsafe {
        let quoted = from_server(CStr::from_ptr(pg_sys::quote_identifier(name.as_ptr())));
        let number = pg_sys::get_attnum(relation, name.as_ptr());
        if number == 0 {
            let message = format!("column {quoted} of {relation_name} does not exist");
            Error::new(ERRCODE_UNDEFINED_COLUMN, message)
                .hint("Name the columns in key and embedding. Capitals need double quotes.")
                .raise();
        }
        let (mut type_oid, mut modifier, mut collation) = Default::default();
        pg_sys::get_atttypetypmodcoll(
            relation,
            number,
            &mut type_oid,
            &mut modifier,
            &mut collation,
        );
        Column { name: quoted, number, type_oid: pg_sys::getBaseType(type_oid), collation }
    }
}

fn is_nodematrix(type_oid: Oid, home: Oid) -> bool {
    // SAFETY: the cache is keyed by a name and a schema, and its first column is the OID.
    type_oid
        == unsafe {
            pg_sys::GetSysCacheOid(
                pg_sys::SysCacheIdentifier::TYPENAMENSP as _,
                pg_sys::Anum_pg_type_oid as _,
                c"nodematrix".as_ptr().into(),
                home.into(),
                0.into(),
                0.into(),
            )
        }
}

/// Whether a type has a cast of its own to `real[]`, as pgvector's do.
fn casts_to_reals(type_oid: Oid) -> bool {
    let mut function = pg_sys::InvalidOid;
    let explicit = pg_sys::CoercionContext::COERCION_EXPLICIT;
    // SAFETY: this is a catalog lookup.
    let path = unsafe {
        pg_sys::find_coercion_pathway(pg_sys::FLOAT4ARRAYOID, type_oid, explicit, &mut function)
    };
    path == pg_sys::CoercionPathType::COERCION_PATH_FUNC
}
