//! Pairing the rows of two tables by key.
//!
//! The work is done by ordinary queries, so that views, partitions, foreign tables, privileges and
//! row security behave as they always do, and a large join spills to disk.

use std::ffi::CStr;

use alignment::Options;
use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::{self, Datum, Oid};

use super::embedding::Embedding;
use super::pairs::Widths;
use super::table::{Columns, Table};
use crate::pg::encoding::quote_from_server;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::select::for_each_row;

/// The arguments that all `nsa_tables` functions begin with.
pub struct Join {
    tables: [Table; 2],
    skip_unmatched: bool,
    pub options: Options,
}

/// A key that has an embedding on both sides. The datums last as long as the embeddings.
pub struct Match<'a> {
    pub pair: [Embedding<'a>; 2],
    /// The key as `text`, as a row is printed: `(7,a)`.
    pub key: Datum,
    /// The key as `jsonb`, if that was asked for.
    pub json: Option<Datum>,
}

impl Argument for Join {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the arguments have these types, in this order, and the call is in progress.
        let (a, b, key, embedding, options, key_b, embedding_b, unmatched, home) = unsafe {
            (
                Oid::take(arguments),
                Oid::take(arguments),
                Columns::take(arguments),
                Columns::take(arguments),
                Options::take(arguments),
                <Option<Columns> as Argument>::take(arguments),
                <Option<Columns> as Argument>::take(arguments),
                text(arguments.datum()),
                pg_sys::get_func_namespace((*(*arguments.fcinfo()).flinfo).fn_oid),
            )
        };
        if unmatched != "error" && unmatched != "skip" {
            let message = format!("unmatched must be 'error' or 'skip', but is '{unmatched}'");
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
        }
        let key_b = key_b.as_ref().unwrap_or(&key);
        let embedding_b = embedding_b.as_ref().unwrap_or(&embedding);
        let tables =
            [Table::open(a, &key, &embedding, home), Table::open(b, key_b, embedding_b, home)];
        let [a, b] = tables.each_ref().map(|table| table.key_names().len());
        if a != b {
            let message = format!("key and key_b must have as many columns, but have {a} and {b}");
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
        }
        Self { tables, skip_unmatched: unmatched == "skip", options }
    }
}

impl Join {
    /// Raises an error if either table has a key twice.
    pub fn check_unique(&self) {
        let keys = self.aliases().join(", ");
        for (side, table) in self.tables.iter().enumerate() {
            if table.has_unique_keys(&self.tables[1 - side]) {
                continue;
            }
            // The empty half of the union gives the keys the types in which the join compares them.
            let [a, b] = [0, 1].map(|half| {
                let (columns, name) = (self.aliased_keys(half), &self.tables[half].name);
                format!("SELECT {columns} FROM {name} WHERE {}", half == side)
            });
            let query = format!(
                "SELECT ROW({keys})::pg_catalog.text FROM ({a} UNION ALL {b}) t \
                 WHERE pg_catalog.num_nulls({keys}) OPERATOR(pg_catalog.=) 0 \
                 GROUP BY {keys} HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 LIMIT 1"
            );
            for_each_row(&query, [pg_sys::TEXTOID], |[key]| {
                // SAFETY: the column is `text`.
                let key = unsafe { describe(table, key.expect("a row is never NULL")) };
                let message = format!("key {key} is repeated in {}", table.name);
                Error::new(ERRCODE_CARDINALITY_VIOLATION, message)
                    .hint("Name more columns in key, or compare a view that has one row for each.")
                    .raise()
            });
        }
    }

    /// Calls `visit` on each match, in no particular order, once its shapes have been checked.
    pub fn scan(&self, with_json: bool, widths: &mut Widths, mut visit: impl FnMut(Match)) {
        let [a, b] = self.tables.each_ref().map(|table| table.embedding_type);
        for_each_row(
            &self.query(with_json),
            [a, b, pg_sys::TEXTOID, pg_sys::JSONBOID],
            |[x, y, key, json]| {
                let key = key.expect("a row is never NULL");
                // SAFETY: the column is `text`.
                let name = |side: usize| unsafe { describe(&self.tables[side], key) };
                let datums = match (x, y) {
                    (Some(x), Some(y)) => [x, y],
                    (None, None) => return,
                    _ if self.skip_unmatched => return,
                    (Some(_), None) => self.refuse_unmatched(&name(0), 0),
                    (None, Some(_)) => self.refuse_unmatched(&name(1), 1),
                };
                let pair = [0, 1].map(|side| {
                    let table = &self.tables[side];
                    // SAFETY: the column's type has been checked, and the embedding is
                    // dropped before the row is.
                    let embedding = unsafe { Embedding::from_datum(datums[side], table.kind) };
                    let detail =
                        || format!("The value is in {}, at key {}.", table.name, name(side));
                    embedding.map_err(|e| e.detail(detail())).or_raise()
                });
                let detail = || format!("The key is {}.", name(0));
                widths.check(&pair).map_err(|e| e.detail(detail())).or_raise();
                visit(Match { pair, key, json });
            },
        );
    }

    fn query(&self, with_json: bool) -> String {
        let keys = self.aliases().join(", ");
        let [a, b] = [0, 1].map(|side| {
            let Table { name, embedding, .. } = &self.tables[side];
            format!("SELECT {}, {embedding} AS e FROM {name}", self.aliased_keys(side))
        });
        let json = if with_json {
            let names = renamed(&self.aliases(), &self.tables[0].key_names());
            format!("(SELECT pg_catalog.to_jsonb(k.*) FROM (SELECT {names}) k)")
        } else {
            "NULL::pg_catalog.jsonb".to_owned()
        };
        let kind = if self.skip_unmatched { "INNER" } else { "FULL" };
        format!(
            "SELECT a.e, b.e, ROW({keys})::pg_catalog.text, {json} \
             FROM ({a}) a {kind} JOIN ({b}) b USING ({keys})"
        )
    }

    /// Names for the key columns that both sides can share.
    fn aliases(&self) -> Vec<String> {
        (1..=self.tables[0].key_names().len()).map(|n| format!("k{n}")).collect()
    }

    fn aliased_keys(&self, side: usize) -> String {
        renamed(&self.tables[side].key_names(), &self.aliases())
    }

    fn refuse_unmatched(&self, key: &str, side: usize) -> ! {
        let (has, lacks) = (&self.tables[side].name, &self.tables[1 - side].name);
        let message = format!("key {key} has an embedding in {has}, but none in {lacks}");
        Error::new(ERRCODE_DATA_EXCEPTION, message)
            .hint("To compare only the keys that both have, pass unmatched => 'skip'.")
            .raise()
    }
}

/// A select list that gives `columns` new `names`.
fn renamed(columns: &[String], names: &[String]) -> String {
    let items = columns.iter().zip(names);
    let items: Vec<_> = items.map(|(old, new)| format!("{old} AS {new}")).collect();
    items.join(", ")
}

/// A key as the server's own messages show one: `(graph, node)=(7,2)`.
///
/// # Safety
///
/// `key` must be `text`.
unsafe fn describe(table: &Table, key: Datum) -> String {
    // SAFETY: the caller makes the same promise.
    format!("({})={}", table.key_names().join(", "), unsafe { text(key) })
}

/// As much of a text as a message should quote.
///
/// # Safety
///
/// `datum` must be `text`.
unsafe fn text(datum: Datum) -> String {
    // SAFETY: the caller passes `text`, of which the server makes a terminated copy.
    quote_from_server(unsafe { CStr::from_ptr(pg_sys::text_to_cstring(datum.cast_mut_ptr())) })
}
