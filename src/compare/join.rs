//! Pairing the rows of two or three tables by key.
//!
//! The work is done by ordinary queries, so that views, partitions, foreign tables, privileges and
//! row security behave as they always do, and a large join spills to disk.

use std::array;

use alignment::Options;
use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::{self, Datum, Oid};

use super::arguments::text;
use super::embedding::Embedding;
use super::stacks::Widths;
use super::table::{Columns, Table};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::select::{for_each_row, for_each_row_of};

/// What the arguments call each table.
const LETTERS: [&str; 3] = ["a", "b", "c"];

pub struct Join<const N: usize> {
    tables: [Table; N],
    skip_unmatched: bool,
    order: Order,
}

#[derive(PartialEq)]
pub enum Order {
    Any,
    /// Ties among neighbours and seeded draws go by the rows' order, which no plan may change.
    ByKey,
}

/// A key that has an embedding in every table. The datums last as long as the embeddings.
pub struct Match<'a, const N: usize> {
    pub embeddings: [Embedding<'a>; N],
    /// The key as `text`, as a row is printed: `(7,a)`.
    pub key: Datum,
    /// The key as `jsonb`, if that was asked for.
    pub json: Option<Datum>,
}

/// The arguments that all `nsa_tables` functions begin with.
pub struct NsaTables {
    pub join: Join<2>,
    pub options: Options,
}

impl Argument for NsaTables {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the arguments have these types, in this order, and the call is in progress.
        unsafe {
            let relations = [Oid::take(arguments), Oid::take(arguments)];
            let first = [Columns::take(arguments), Columns::take(arguments)];
            let options = Options::take(arguments);
            Self { join: Join::open(relations, first, Order::Any, arguments), options }
        }
    }
}

impl<const N: usize> Join<N> {
    /// `first` is the key and the embedding of the first table.
    ///
    /// # Safety
    ///
    /// The next arguments must be `text`: the same two for each other table, and then `unmatched`.
    pub unsafe fn open(
        relations: [Oid; N],
        first: [Columns; 2],
        order: Order,
        arguments: &mut Arguments,
    ) -> Self {
        // SAFETY: the caller vouches for the arguments, and the call is in progress.
        let (own, unmatched, home) = unsafe {
            let own: [[Option<Columns>; 2]; N] = array::from_fn(|side| match side {
                0 => [None, None],
                _ => [Argument::take(arguments), Argument::take(arguments)],
            });
            let home = pg_sys::get_func_namespace((*(*arguments.fcinfo()).flinfo).fn_oid);
            (own, text(arguments.datum()), home)
        };
        if unmatched != "error" && unmatched != "skip" {
            let message = format!("unmatched must be 'error' or 'skip', but is '{unmatched}'");
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
        }
        let tables: [Table; N] = array::from_fn(|side| {
            let [key, embedding] = [0, 1].map(|at| own[side][at].as_ref().unwrap_or(&first[at]));
            Table::open(relations[side], key, embedding, home)
        });
        for (table, letter) in tables.iter().zip(LETTERS) {
            let [a, b] = [&tables[0], table].map(|table| table.key_names().len());
            if a != b {
                let message =
                    format!("key and key_{letter} must have as many columns, but have {a} and {b}");
                Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
            }
        }
        Self { tables, skip_unmatched: unmatched == "skip", order }
    }

    /// Raises an error if any table has a key twice.
    pub fn check_unique(&self) {
        let keys = self.aliases().join(", ");
        for (side, table) in self.tables.iter().enumerate() {
            if table.has_unique_keys(&self.tables) {
                continue;
            }
            // The empty parts of the union give the keys the types in which the join compares them.
            let parts: [String; N] = array::from_fn(|part| {
                let (columns, name) = (self.aliased_keys(part), &self.tables[part].name);
                format!("SELECT {columns} FROM {name} WHERE {}", part == side)
            });
            let query = format!(
                "SELECT ROW({keys})::pg_catalog.text FROM ({}) t \
                 WHERE pg_catalog.num_nulls({keys}) OPERATOR(pg_catalog.=) 0 \
                 GROUP BY {keys} HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 1 LIMIT 1",
                parts.join(" UNION ALL ")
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

    /// Calls `visit` on each match, once its shapes have been checked.
    pub fn scan(&self, with_json: bool, widths: &mut Widths<N>, mut visit: impl FnMut(Match<N>)) {
        let embeddings = self.tables.iter().map(|table| table.embedding_type);
        let types = Vec::from_iter(embeddings.chain([pg_sys::TEXTOID, pg_sys::JSONBOID]));
        for_each_row_of(&self.query(with_json), &types, |column| {
            let (key, json) = (column(N).expect("a row is never NULL"), column(N + 1));
            // SAFETY: the column is `text`.
            let name = |side: usize| unsafe { describe(&self.tables[side], key) };
            if let Some(lacks) = (0..N).find(|&side| column(side).is_none()) {
                match (0..N).find(|&side| column(side).is_some()) {
                    Some(has) if !self.skip_unmatched => {
                        self.refuse_unmatched(&name(has), has, lacks)
                    }
                    _ => return,
                }
            }
            let embeddings = array::from_fn(|side| {
                let (table, datum) = (&self.tables[side], column(side).expect("none is lacking"));
                // SAFETY: the column's type has been checked, and the embedding is dropped before
                // the row is.
                let embedding = unsafe { Embedding::from_datum(datum, table.kind) };
                let detail = || format!("The value is in {}, at key {}.", table.name, name(side));
                embedding.map_err(|e| e.detail(detail())).or_raise()
            });
            let detail = || format!("The key is {}.", name(0));
            widths.check(&embeddings).map_err(|e| e.detail(detail())).or_raise();
            visit(Match { embeddings, key, json });
        });
    }

    fn query(&self, with_json: bool) -> String {
        let keys = self.aliases().join(", ");
        let kind = if self.skip_unmatched { "INNER" } else { "FULL" };
        let (mut embeddings, mut from) = (String::new(), String::new());
        for (side, (Table { name, embedding, .. }, letter)) in
            self.tables.iter().zip(LETTERS).enumerate()
        {
            let rows = format!(
                "(SELECT {}, {embedding} AS e FROM {name}) {letter}",
                self.aliased_keys(side)
            );
            embeddings += &format!("{letter}.e, ");
            from += &if side == 0 { rows } else { format!(" {kind} JOIN {rows} USING ({keys})") };
        }
        let json = if with_json {
            let names = renamed(&self.aliases(), &self.tables[0].key_names());
            format!("(SELECT pg_catalog.to_jsonb(k.*) FROM (SELECT {names}) k)")
        } else {
            "NULL::pg_catalog.jsonb".to_owned()
        };
        let order =
            if self.order == Order::ByKey { format!(" ORDER BY {keys}") } else { String::new() };
        format!("SELECT {embeddings}ROW({keys})::pg_catalog.text, {json} FROM {from}{order}")
    }

    /// Names for the key columns that all sides can share.
    fn aliases(&self) -> Vec<String> {
        (1..=self.tables[0].key_names().len()).map(|n| format!("k{n}")).collect()
    }

    fn aliased_keys(&self, side: usize) -> String {
        renamed(&self.tables[side].key_names(), &self.aliases())
    }

    fn refuse_unmatched(&self, key: &str, has: usize, lacks: usize) -> ! {
        let (has, lacks) = (&self.tables[has].name, &self.tables[lacks].name);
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
