//! What a scan's keys ask for.

use buckets::scheme::structure::Query;
use matching::edit::{Costs, Goal};
use matching::{Condition, Relation};
use pgrx::pg_sys::ScanKeyData;

use crate::graph::{EditBall, EditQuery, read};
use crate::pg::guard::check_for_interrupts;
use crate::pg::scan_key;

pub const OPERATORS: &str = "1 s @> labelgraph, 2 s <@ labelgraph, 3 s ~= labelgraph, \
                             4 s <@ ged_ball, 5 o <-> labelgraph, 6 o <-> ged_query";

/// Returns `None` if a condition is NULL, which no row satisfies. An ORDER BY key that is NULL for
/// every row orders nothing, and is left out.
///
/// # Safety
///
/// The keys must be the executor's, for the [`OPERATORS`].
pub unsafe fn decode(conditions: &[ScanKeyData], orders: &[ScanKeyData]) -> Option<Query> {
    let argument = |key: &ScanKeyData| {
        check_for_interrupts();
        scan_key::argument(key)
    };
    let mut query = Query::default();
    // SAFETY: the strategy gives the argument's type, and the values are copied at once.
    unsafe {
        for key in conditions {
            let relation = match key.sk_strategy {
                1 => Relation::Contains,
                2 => Relation::IsContainedIn,
                3 => Relation::IsIsomorphicTo,
                4 => {
                    let ball = EditBall::from_datum(argument(key)?)?;
                    query.balls.push((ball.query.goal(), ball.radius));
                    continue;
                }
                strategy => panic!("unrecognized strategy number: {strategy}"),
            };
            query.conditions.push(Condition::new(
                relation,
                read(argument(key)?),
                &check_for_interrupts,
            ));
        }
        query.orders.extend(orders.iter().filter_map(|key| match key.sk_strategy {
            5 => Some(Goal::new(read(argument(key)?), Costs::UNIT)),
            6 => Some(EditQuery::from_datum(argument(key)?)?.goal()),
            strategy => panic!("unrecognized strategy number: {strategy}"),
        }));
    }
    Some(query)
}
