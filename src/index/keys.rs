//! What a scan's keys ask for.

use std::num::NonZeroU32;

use buckets::{Goal, Request};
use ndarray::{Array2, ArrayView2};
use pgrx::pg_sys::{self, Oid, ScanKeyData};
use pgrx::{Spi, pg_guard};
use transport::{Costs, Poll, Workspace};

use crate::distance::{Ball, Query};
use crate::matrix::Matrix;

// The operators' numbers in the operator class.
const EDIT: u16 = 1;
const SUBGRAPH: u16 = 2;
const QUERY: u16 = 3;
const BALL: u16 = 4;
pub const STRATEGIES: u16 = 4;

/// Whether an operator class has the operators that [`Keys::decode`] expects, under their numbers.
#[pg_guard]
pub unsafe extern "C-unwind" fn validate_operator_class(class: Oid) -> bool {
    let members = "SELECT pg_catalog.string_agg(pg_catalog.concat_ws(' ', amopstrategy, amoppurpose, oprname, typname),
                                                ', ' ORDER BY amopstrategy)
                   FROM pg_catalog.pg_opclass
                   JOIN pg_catalog.pg_amop ON amopfamily OPERATOR(pg_catalog.=) opcfamily
                   JOIN pg_catalog.pg_operator ON pg_operator.oid OPERATOR(pg_catalog.=) amopopr
                   JOIN pg_catalog.pg_type ON pg_type.oid OPERATOR(pg_catalog.=) oprright
                   WHERE pg_opclass.oid OPERATOR(pg_catalog.=) $1";
    let expected = format!(
        "{EDIT} o <-> nodematrix, {SUBGRAPH} o @-> nodematrix, {QUERY} o <-> graph_query, {BALL} s <@ graph_ball"
    );
    let found = Spi::connect(|spi| spi.select(members, None, &[class.into()])?.first().get_one());
    found == Ok(Some(expected))
}

/// A query, copied out of the server's memory so that threads may read it.
struct OwnedGoal {
    query: Array2<f32>,
    costs: Costs,
}

impl OwnedGoal {
    fn new(query: &Matrix, costs: Costs) -> Self {
        Self { query: query.view().to_owned(), costs }
    }

    fn borrowed(&self) -> Goal<'_> {
        Goal { query: self.query.view(), costs: self.costs }
    }
}

/// The keys of one scan.
pub struct Keys {
    /// The ORDER BY keys, less those that are NULL for every row and so order nothing.
    orders: Vec<OwnedGoal>,
    balls: Vec<(OwnedGoal, f64)>,
}

impl Keys {
    /// Returns `None` if a condition is NULL, which no row satisfies.
    ///
    /// # Safety
    ///
    /// The keys must be the executor's, for our operator class.
    pub unsafe fn decode(conditions: &[ScanKeyData], orders: &[ScanKeyData]) -> Option<Self> {
        let is_set = |key: &&ScanKeyData| key.sk_flags & pg_sys::SK_ISNULL as i32 == 0;
        // SAFETY: the strategy gives the argument's type, and the values are copied at once.
        unsafe {
            let balls = conditions.iter().map(|key| {
                assert_eq!(key.sk_strategy, BALL);
                let Ball { query, radius } =
                    Ball::from_datum(Some(key).filter(is_set)?.sk_argument)?;
                Some((OwnedGoal::new(query.matrix(), query.costs), radius))
            });
            let orders = orders.iter().filter(is_set).filter_map(|key| match key.sk_strategy {
                EDIT => Some(OwnedGoal::new(&Matrix::from_datum(key.sk_argument), Costs::EDIT)),
                SUBGRAPH => {
                    Some(OwnedGoal::new(&Matrix::from_datum(key.sk_argument), Costs::SUBGRAPH))
                }
                QUERY => Query::from_datum(key.sk_argument)
                    .map(|query| OwnedGoal::new(query.matrix(), query.costs)),
                strategy => panic!("unrecognized strategy number: {strategy}"),
            });
            Some(Self { balls: balls.collect::<Option<_>>()?, orders: orders.collect() })
        }
    }

    pub fn nearest_to(query: &Matrix, costs: Costs) -> Self {
        Self { orders: vec![OwnedGoal::new(query, costs)], balls: Vec::new() }
    }

    pub fn request(&self, candidates: Option<NonZeroU32>) -> Request<'_> {
        Request {
            candidates,
            order: self.orders.first().map(OwnedGoal::borrowed),
            within: self.balls.iter().map(|(goal, radius)| (goal.borrowed(), *radius)).collect(),
        }
    }

    /// The node count of the largest query, or 0 if there is none.
    pub fn most_nodes(&self) -> usize {
        let goals = self.orders.iter().chain(self.balls.iter().map(|ball| &ball.0));
        goals.map(|goal| goal.query.nrows()).max().unwrap_or(0)
    }

    /// The distances that order a graph, or `None` if it is outside a ball; and how many
    /// assignments that took. These are the operators' own computations.
    ///
    /// A distance that overflows sorts last. The row may yet fail a filter or a row security
    /// policy; if it passes, the operator raises the error when the executor evaluates the order.
    pub fn evaluate(
        &self,
        graph: ArrayView2<f32>,
        workspace: &mut Workspace,
        poll: Poll,
    ) -> Result<(Option<Vec<f64>>, u64), transport::Error> {
        let mut solved = 0;
        let mut distance = |goal: &OwnedGoal| {
            solved += 1;
            match workspace.distance(graph, goal.query.view(), goal.costs, poll) {
                Err(transport::Error::Overflow) => Ok(f64::MAX),
                result => result,
            }
        };
        for (goal, radius) in &self.balls {
            if distance(goal)? > *radius {
                return Ok((None, solved));
            }
        }
        let distances = self.orders.iter().map(distance).collect::<Result<_, _>>()?;
        Ok((Some(distances), solved))
    }
}
