//! Edit distance, without an index.

use std::rc::Rc;

use buckets::scheme::structure::Query;
use labelgraph::{Graph, Node, stored};
use matching::edit::{Costs, Goal, Solver, edits};
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::Datum;
use pgrx::{IntoDatum, PgMemoryContexts};

use super::goal::{EditBall, EditQuery};
use super::parts::number;
use super::storage::read;
use crate::index::Known;
use crate::pg::bytes::Bytes;
use crate::pg::context;
use crate::pg::encoding::from_utf8;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::guard::check_for_interrupts;
use crate::pg::record::Field::Float8;
use crate::pg::record::{ResultRow, ResultSet, float8_datum};
use crate::pg::toast::Detoasted;
use crate::pg::toast_cache::identity;

export!(ged, ged_unit_distance, ged_query_distance, ged_in_ball, ged_bounds, ged_path);

/// The solver's steps in each unit of `effort`.
const STEPS_PER_EFFORT: u64 = 1_000_000;

/// What one call leaves for the next, which most often has the same query.
#[derive(Default)]
struct Kept {
    goal: Option<(Vec<u8>, Goal)>,
    graph: Graph,
    solver: Solver,
}

/// The first argument, which is the stored graph.
struct Stored<'a>(Datum, &'a mut Kept);

impl Argument for Stored<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: a function that takes this keeps nothing else.
        Self(arguments.datum(), unsafe { arguments.state() })
    }
}

impl<'a> Stored<'a> {
    fn pair(self, query: &EditQuery) -> (&'a Graph, &'a Goal, &'a mut Solver) {
        let Self(datum, Kept { goal, graph, solver }) = self;
        // SAFETY: both are `labelgraph`s, and outlive the call.
        let (identity, value) = unsafe { (identity(query.graph), Detoasted::new(datum)) };
        goal.take_if(|(last, goal)| identity != Some(last) || goal.costs() != query.costs);
        let new = || (memory::copied(identity.unwrap_or_default()), query.goal());
        stored::read_into(graph, value.data()).or_raise();
        (graph, &goal.get_or_insert_with(new).1, solver)
    }

    fn distance(self, query: &EditQuery) -> f64 {
        // SAFETY: both are `labelgraph`s.
        unsafe { known(self.0, query) }.unwrap_or_else(|| {
            let (graph, goal, solver) = self.pair(query);
            solver.distance(graph, goal, &check_for_interrupts).or_raise()
        })
    }
}

/// The distance, if an index scan has just returned this graph for this query.
///
/// # Safety
///
/// `graph` must be a `labelgraph`.
unsafe fn known(graph: Datum, query: &EditQuery) -> Option<f64> {
    // SAFETY: the caller vouches for one graph, and `query` for the other.
    let (known, wanted) = unsafe { (Known::of(graph)?, read(query.graph)) };
    let is_wanted = |goal: &Goal| goal.costs() == query.costs && *goal.query() == wanted;
    known.distance(|scan: &Rc<Query>| scan.orders.iter().position(is_wanted))
}

fn ged(graph: Stored, query: Datum, costs: Costs) -> f64 {
    // SAFETY: the argument is a `labelgraph`.
    graph.distance(&unsafe { EditQuery::new(query, costs) })
}

/// `graph <-> query`, or the other way round.
fn ged_unit_distance(graph: Stored, query: Datum) -> f64 {
    // SAFETY: both are `labelgraph`s.
    unsafe { known(query, &EditQuery::new(graph.0, Costs::UNIT)) }
        .unwrap_or_else(|| ged(graph, query, Costs::UNIT))
}

/// `graph <-> ged_query(...)`
fn ged_query_distance(graph: Stored, query: Datum) -> Option<f64> {
    // SAFETY: the argument is a `ged_query`.
    unsafe { EditQuery::from_datum(query) }.map(|query| graph.distance(&query))
}

/// `graph <@ ged_ball(...)`
fn ged_in_ball(graph: Stored, ball: Datum) -> Option<bool> {
    // SAFETY: the argument is a `ged_ball`.
    let EditBall { query, radius } = unsafe { EditBall::from_datum(ball) }?;
    let (graph, goal, solver) = graph.pair(&query);
    Some(solver.is_within(graph, goal, radius, &check_for_interrupts).or_raise())
}

fn ged_bounds(result: ResultRow, graph: Stored, query: Datum, costs: Costs, effort: i32) -> Datum {
    let Ok(effort) = u64::try_from(effort) else {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, "effort must not be negative").raise()
    };
    // SAFETY: the argument is a `labelgraph`.
    let (graph, goal, solver) = graph.pair(&unsafe { EditQuery::new(query, costs) });
    let bounds = solver.bounds(graph, goal, effort * STEPS_PER_EFFORT, &check_for_interrupts);
    // SAFETY: the fields are as the layout says.
    unsafe { result.form([Float8; 2], [bounds.lower, bounds.upper].map(float8_datum)) }
}

fn ged_path(mut rows: ResultSet, graph: Graph, query: Graph, costs: Costs) {
    if graph.is_directed() != query.is_directed() {
        let message = "no edits lead between a directed graph and an undirected one";
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
    }
    let (goal, mut solver) = (Goal::new(query, costs), Solver::default());
    solver.distance(&graph, &goal, &check_for_interrupts).or_raise();
    let text = |label: Option<&str>| label.map(|label| Bytes::varlena_of(from_utf8(label)));
    let numbers = |nodes: &[Option<Node>]| {
        nodes.iter().map(|node| node.map(number)).collect::<Vec<_>>().into_datum()
    };
    let mut scratch = PgMemoryContexts::For(context::child(c"ged_path"));
    edits(&graph, &goal, solver.map(), |edit| {
        check_for_interrupts();
        // SAFETY: the columns are as the install script has them, and the set takes copies.
        unsafe {
            rows.push(scratch.switch_to(|_| {
                [
                    text(Some(edit.operation())),
                    numbers(edit.graph_nodes()),
                    numbers(edit.query_nodes()),
                    text(edit.old_label),
                    text(edit.new_label),
                    edit.cost.into_datum(),
                ]
            }));
            scratch.reset();
        }
    });
}
