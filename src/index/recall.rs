//! `graphhash.candidates`, and `graphhash_recall` to measure what it costs in accuracy.

use std::num::NonZeroU32;

use buckets::Search;
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::{self, Oid};
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};
use transport::Costs;

use super::error::InIndex;
use super::keys::Keys;
use super::ownership::{as_owner_of, with_own_index};
use super::rerank::Reranker;
use super::screen::Screen;
use crate::matrix::Matrix;
use crate::pg::buffer::Purpose;
use crate::pg::error::Error;
use crate::pg::fmgr::export;
use crate::pg::heap::Fetcher;

export!(graphhash_recall);

static CANDIDATES: GucSetting<i32> = GucSetting::<i32>::new(0);

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.candidates",
        c"Makes index scans approximate, reranking about this many rows ahead of each one returned.",
        c"0 is exact. Otherwise rows may come out of order, so use it only for ORDER BY with LIMIT.",
        &CANDIDATES,
        0,
        i32::MAX,
        GucContext::Userset,
        GucFlags::empty(),
    );
}

/// `None` is exact.
pub fn candidates() -> Option<NonZeroU32> {
    NonZeroU32::new(CANDIDATES.get() as u32)
}

/// The share of the first `k` rows, at the current settings, that are no farther than the true
/// `k`th. NULL if the index has no graph.
fn graphhash_recall(index: Oid, query: Matrix, k: i32, costs: Costs) -> Option<f64> {
    if k < 1 {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, format!("k must be at least 1, not {k}"))
            .raise();
    }
    let keys = Keys::nearest_to(&query, costs);
    // SAFETY: both relations are open, and a statement that calls a function has a snapshot.
    let [exact, found] = with_own_index(index, |table, relation| unsafe {
        as_owner_of(table, || {
            let index = super::open(relation, Purpose::Query);
            let (mut fetcher, snapshot) =
                (Fetcher::new(table, relation), pg_sys::GetActiveSnapshot());
            let distances = [None, candidates()].map(|candidates| {
                let screen = &mut Screen::default();
                let mut reranker =
                    Reranker::new(&keys, &mut fetcher, screen, snapshot, index.width());
                let mut search = Search::new(&index, &keys.request(candidates)).in_index(relation);
                let rows =
                    std::iter::from_fn(|| reranker.next(&mut search, &index).in_index(relation));
                rows.take(k as usize)
                    .map_while(|row| row.distances.first().copied())
                    .collect::<Vec<_>>()
            });
            fetcher.end();
            distances
        })
    });
    let farthest = exact.last()?;
    Some(found.iter().filter(|&distance| distance <= farthest).count() as f64 / exact.len() as f64)
}
