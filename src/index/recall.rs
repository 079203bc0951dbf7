//! `graphhash_recall` and `ged_recall`, which measure what `graphhash.candidates` costs in accuracy.

use std::rc::Rc;

use buckets::scheme::structure::{self, LabelGraph};
use buckets::scheme::{NodeMatrix, matrix};
use buckets::store::Filter;
use labelgraph::Graph;
use matching::edit::{self, Goal};
use pgrx::PgSqlErrorCode::{ERRCODE_INVALID_PARAMETER_VALUE, ERRCODE_WRONG_OBJECT_TYPE};
use pgrx::pg_sys::{self, Oid};

use super::class::{self, OperatorClass};
use super::error::InIndex;
use super::matrices::goal;
use super::ownership::{as_owner_of, with_own_index};
use super::scan::candidates;
use super::support;
use super::table::Table;
use crate::matrix::Matrix;
use crate::pg::buffer::Buffers;
use crate::pg::error::Error;
use crate::pg::fmgr::export;
use crate::pg::relation::{Open, name_of};

export!(graphhash_recall, ged_recall);

fn graphhash_recall(index: Oid, query: Matrix, k: i32, costs: transport::Costs) -> Option<f64> {
    recall::<NodeMatrix>(index, k, |index, width| matrix::Query {
        orders: vec![goal(index, width, &query, costs)],
        balls: Vec::new(),
    })
}

fn ged_recall(index: Oid, query: Graph, k: i32, costs: edit::Costs) -> Option<f64> {
    recall::<LabelGraph>(index, k, |_, _| {
        Rc::new(structure::Query { orders: vec![Goal::new(query, costs)], ..Default::default() })
    })
}

/// The share of the first `k` rows, at the current settings, that are no farther than the true
/// `k`th. NULL if the index has no graph. `query` is given the index and its width.
fn recall<C: OperatorClass>(
    index: Oid,
    k: i32,
    query: impl FnOnce(Open, usize) -> C::Query,
) -> Option<f64> {
    if k < 1 {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, format!("k must be at least 1, not {k}"))
            .raise();
    }
    // SAFETY: both relations are open, and a statement that calls a function has a snapshot.
    let [exact, found] = with_own_index(index, |table, relation| unsafe {
        if support::of(Open::new(relation)).class != C::ID {
            let message = format!("index \"{}\" is not of {}", name_of(relation), C::TYPE);
            Error::new(ERRCODE_WRONG_OBJECT_TYPE, message).raise();
        }
        as_owner_of(table, || {
            let snapshot = pg_sys::GetActiveSnapshot();
            let table = Rc::new(Table::new(relation, snapshot));
            let index = class::open::<C>(Buffers::for_search(relation, snapshot));
            let (index, name) = (index.in_index(table.index), table.index);
            let width = index.store.width();
            let query = Rc::new(query(name, width));
            let distances = [None, candidates()].map(|candidates| {
                let mut search =
                    class::search(&index, (&query, Filter::default()), candidates, table.clone());
                let rows = std::iter::from_fn(|| search.next(&index.store).in_index(name));
                memory::collect(
                    rows.take(k as usize).map_while(|row| row.distances.first().copied()),
                )
            });
            table.end();
            distances
        })
    });
    let farthest = exact.last()?;
    Some(found.iter().filter(|&distance| distance <= farthest).count() as f64 / exact.len() as f64)
}
