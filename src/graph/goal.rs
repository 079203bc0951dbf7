//! The composite types `ged_query` and `ged_ball`.
//!
//! As for `graph_query`, decoding checks every field, and a value with a NULL field counts as NULL.

use matching::edit::{Costs, Goal};
use pgrx::pg_sys::Datum;

use super::storage::read;
use crate::distance::check_radius;
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::record::Field::{self, Float8, Varlena};
use crate::pg::record::{self, ResultRow, float8, float8_datum};
use crate::pg::toast::Detoasted;

export!(ged_query, ged_ball);

/// The query, and the costs to insert, delete and relabel.
const QUERY_LAYOUT: [Field; 4] = [Varlena, Float8, Float8, Float8];
/// The query, the radius, and the costs.
const BALL_LAYOUT: [Field; 5] = [Varlena, Float8, Float8, Float8, Float8];

/// A query and its costs, of which only the costs have been read.
pub struct EditQuery<'a> {
    pub graph: Datum,
    pub costs: Costs,
    /// What `graph` may point into.
    _record: Option<Detoasted<'a>>,
}

pub struct EditBall<'a> {
    pub query: EditQuery<'a>,
    pub radius: f64,
}

fn costs([insert, delete, relabel]: [f64; 3]) -> Costs {
    Costs::new(insert, delete, relabel).or_raise()
}

impl EditQuery<'_> {
    /// # Safety
    ///
    /// `graph` must be a `labelgraph` that outlives the result.
    pub unsafe fn new(graph: Datum, costs: Costs) -> Self {
        Self { graph, costs, _record: None }
    }

    /// # Safety
    ///
    /// `datum` must be a `ged_query`. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum) -> Option<Self> {
        // SAFETY: the value is composite.
        let record = unsafe { Detoasted::new(datum) };
        // SAFETY: likewise.
        let [graph, insert, delete, relabel] = unsafe { record::fields(&record, QUERY_LAYOUT) };
        let (graph, costs) = (graph?, costs([insert?, delete?, relabel?].map(float8)));
        Some(Self { graph, costs, _record: Some(record) })
    }

    pub fn goal(&self) -> Goal {
        // SAFETY: each constructor vouches for the graph.
        Goal::new(unsafe { read(self.graph) }, self.costs)
    }
}

impl EditBall<'_> {
    /// # Safety
    ///
    /// `datum` must be a `ged_ball`. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum) -> Option<Self> {
        // SAFETY: the value is composite.
        let record = unsafe { Detoasted::new(datum) };
        // SAFETY: likewise.
        let [graph, radius, insert, delete, relabel] =
            unsafe { record::fields(&record, BALL_LAYOUT) };
        let (graph, radius) = (graph?, float8(radius?));
        let costs = costs([insert?, delete?, relabel?].map(float8));
        check_radius(radius);
        Some(Self { query: EditQuery { graph, costs, _record: Some(record) }, radius })
    }
}

/// Three arguments: `insert_cost`, `delete_cost` and `relabel_cost`.
impl Argument for Costs {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: all are `float8`.
        costs([(); 3].map(|()| unsafe { f64::take(arguments) }))
    }
}

fn ged_query(result: ResultRow, query: Datum, insert: f64, delete: f64, relabel: f64) -> Datum {
    costs([insert, delete, relabel]);
    let [insert, delete, relabel] = [insert, delete, relabel].map(float8_datum);
    // SAFETY: the fields are as the layout says.
    unsafe { result.form(QUERY_LAYOUT, [query, insert, delete, relabel]) }
}

fn ged_ball(
    result: ResultRow,
    query: Datum,
    radius: f64,
    insert: f64,
    delete: f64,
    relabel: f64,
) -> Datum {
    costs([insert, delete, relabel]);
    check_radius(radius);
    let [radius, insert, delete, relabel] = [radius, insert, delete, relabel].map(float8_datum);
    // SAFETY: the fields are as the layout says.
    unsafe { result.form(BALL_LAYOUT, [query, radius, insert, delete, relabel]) }
}
