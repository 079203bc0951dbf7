//! What a scan's keys ask for.

use buckets::scheme::matrix::{Goal, Query};
use ndarray::Array2;
use pgrx::pg_sys::ScanKeyData;
use transport::Costs;

use super::width::check_pair;
use crate::distance::{self, Ball};
use crate::matrix::Matrix;
use crate::pg::relation::Open;
use crate::pg::scan_key::argument;

pub const OPERATORS: &str =
    "1 o <-> nodematrix, 2 o @-> nodematrix, 3 o <-> graph_query, 4 s <@ graph_ball";

/// A query for an index of this `width`, copied out of the server's memory so that threads may
/// read it.
pub fn goal(index: Open, width: usize, query: &Matrix, costs: Costs) -> Goal {
    check_pair(index, (1, width), query.view().dim());
    let copy = Array2::from_shape_vec(query.view().dim(), memory::copied(query.values()));
    Goal { query: copy.expect("a matrix has the values of its shape"), costs }
}

/// The nodes and the width of a key's query, unless it is NULL.
///
/// # Safety
///
/// The key must be the executor's, for one of the [`OPERATORS`].
pub unsafe fn shape(key: &ScanKeyData) -> Option<(usize, usize)> {
    let argument = argument(key)?;
    // SAFETY: the strategy gives the argument's type.
    Some(unsafe {
        match key.sk_strategy {
            3 => distance::Query::from_datum(argument)?.matrix().view().dim(),
            4 => Ball::from_datum(argument)?.query.matrix().view().dim(),
            _ => Matrix::from_datum(argument).view().dim(),
        }
    })
}

/// Returns `None` if a condition is NULL, which no row satisfies. An ORDER BY key that is NULL for
/// every row orders nothing, and is left out.
///
/// # Safety
///
/// The keys must be the executor's, for the [`OPERATORS`].
pub unsafe fn decode(
    index: Open,
    width: usize,
    conditions: &[ScanKeyData],
    orders: &[ScanKeyData],
) -> Option<Query> {
    let goal = |query: &Matrix, costs| goal(index, width, query, costs);
    // SAFETY: the strategy gives the argument's type, and the values are copied at once.
    unsafe {
        let balls = conditions.iter().map(|key| {
            assert_eq!(key.sk_strategy, 4);
            let Ball { query, radius } = Ball::from_datum(argument(key)?)?;
            Some((goal(query.matrix(), query.costs), radius))
        });
        let orders = orders.iter().filter_map(|key| match key.sk_strategy {
            1 => Some(goal(&Matrix::from_datum(argument(key)?), Costs::EDIT)),
            2 => Some(goal(&Matrix::from_datum(argument(key)?), Costs::SUBGRAPH)),
            3 => distance::Query::from_datum(argument(key)?).map(|q| goal(q.matrix(), q.costs)),
            strategy => panic!("unrecognized strategy number: {strategy}"),
        });
        Some(Query { balls: balls.collect::<Option<_>>()?, orders: orders.collect() })
    }
}
