//! Filter columns: the scalars that follow the graph in an index's definition.
//!
//! An entry keeps a rank of eight bytes for each. Where values share a rank, a search lets them all
//! through, and the executor tests the rows that it returns.

mod keys;
mod rank;

use buckets::store::Rank;
use pgrx::PgSqlErrorCode::ERRCODE_FEATURE_NOT_SUPPORTED;
use pgrx::pg_sys::Datum;

pub use self::keys::Keys;
pub use self::rank::Scalar;
use crate::pg::error::Error;
use crate::pg::relation::Open;

/// Checks that the graph is first and alone, and returns how many filter columns follow it.
pub fn count(index: Open) -> usize {
    let kinds = index.column_types();
    let is_misplaced = |(at, &kind)| Scalar::of(kind).is_some() == (at == 0);
    if let Some(at) = kinds.iter().enumerate().position(is_misplaced) {
        let (name, is) = (index.name(), if at == 0 { "is not" } else { "is" });
        let message = format!("column {} of index \"{name}\" {is} a graph", at + 1);
        Error::new(ERRCODE_FEATURE_NOT_SUPPORTED, message)
            .hint("List one nodematrix or labelgraph first, and then any columns to filter by.")
            .raise();
    }
    kinds.len() - 1
}

/// The ranks of a row's filter columns.
///
/// # Safety
///
/// `values` must be those of all the columns of `index`.
pub unsafe fn ranks(index: Open, values: &[Option<Datum>]) -> Vec<Rank> {
    let columns = index.column_types().iter().zip(index.collations()).zip(values).skip(1);
    let ranks = columns.map(|((&kind, &collation), value)| {
        let scalar = Scalar::of(kind).expect("the columns have been checked");
        // SAFETY: the caller vouches for the value.
        value.map_or(Rank::NULL, |value| unsafe { scalar.rank(value, collation) }.rank)
    });
    ranks.map(Rank::new).collect()
}
