//! The functions behind the operators, and those that explain a distance.

use std::rc::Rc;

use buckets::scheme::matrix;
use pgrx::IntoDatum;
use pgrx::pg_sys::Datum;
use transport::Costs;

use super::{Ball, Query, solver};
use crate::index::Known;
use crate::matrix::{Cached, Matrix};
use crate::pg::array::number_array;
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::record::ResultSet;
use crate::pg::toast_cache;

export!(
    graph_edit_distance,
    graph_unit_distance,
    graph_query_distance,
    subgraph_distance,
    subgraph_distance_commuted,
    graph_in_ball,
    graph_matching,
    coordinate_distances,
);

fn graph_edit_distance(known: Returned, graph: Cached, query: Cached, costs: Costs) -> f64 {
    known.distance(&graph, &query, costs)
}

/// `graph <-> query`
fn graph_unit_distance(known: Returned, graph: Cached, query: Cached) -> f64 {
    known.distance(&graph, &query, Costs::EDIT)
}

/// `graph <-> graph_query(...)`
fn graph_query_distance(
    known: Returned,
    graph: Cached,
    Decoded(query): Decoded<Query>,
) -> Option<f64> {
    query.map(|query| known.distance(&graph, query.matrix(), query.costs))
}

/// `graph @-> query`
fn subgraph_distance(known: Returned, graph: Cached, query: Cached) -> f64 {
    known.distance(&graph, &query, Costs::SUBGRAPH)
}

/// `query <-@ graph`
fn subgraph_distance_commuted(query: Cached, known: Returned, graph: Cached) -> f64 {
    subgraph_distance(known, graph, query)
}

/// `graph <@ graph_ball(...)`
fn graph_in_ball(graph: Cached, Decoded(ball): Decoded<Ball>) -> Option<bool> {
    let Ball { query, radius } = ball?;
    Some(solver::is_within(&graph, query.matrix(), query.costs, radius))
}

fn graph_matching(mut rows: ResultSet, graph: Cached, query: Cached, costs: Costs) {
    let number = |node: Option<usize>| node.map(|index| index as i32 + 1).into_datum();
    for pair in solver::matching(&graph, &query, costs) {
        let (graph_node, query_node) = (number(pair.graph_node), number(pair.query_node));
        // SAFETY: the columns are `integer`, `integer` and `float8`.
        unsafe { rows.push([graph_node, query_node, pair.cost.into_datum()]) };
    }
}

fn coordinate_distances(graph: Cached, query: Cached, costs: Costs) -> Datum {
    let distances = solver::coordinate_distances(&graph, &query, costs);
    number_array(&[distances.len()], &distances)
}

/// What an index scan knows of the next argument, which this leaves to be taken.
struct Returned(Option<Rc<Known>>);

impl Argument for Returned {
    #[inline]
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `nodematrix`, and the function is strict.
        Self(unsafe { Known::of(arguments.peek().value) })
    }
}

impl Returned {
    fn distance(self, graph: &Matrix, query: &Matrix, costs: Costs) -> f64 {
        let is_wanted = |goal: &matrix::Goal| goal.costs == costs && goal.query == query.view();
        let position = |scan: &matrix::Query| scan.orders.iter().position(is_wanted);
        let known = self.0.and_then(|known| known.distance(position));
        known.unwrap_or_else(|| solver::distance(graph, query, costs))
    }
}

/// Two arguments: `insert_cost` and `delete_cost`.
impl Argument for Costs {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: both are `float8`.
        unsafe { Self::new(f64::take(arguments), f64::take(arguments)) }.or_raise()
    }
}

/// A composite argument, which is `None` if any of its fields is NULL.
struct Decoded<T>(Option<T>);

impl Argument for Decoded<Query<'_>> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `graph_query`; it and any cached copy outlive the call.
        Self(unsafe { Query::from_datum(toast_cache::take(arguments)) })
    }
}

impl Argument for Decoded<Ball<'_>> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `graph_ball`; it and any cached copy outlive the call.
        Self(unsafe { Ball::from_datum(toast_cache::take(arguments)) })
    }
}
