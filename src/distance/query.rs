//! The composite types `graph_query` and `graph_ball`.
//!
//! A literal or `ROW(...)` does not pass through the constructor, so decoding checks every field.
//! A value with a NULL field counts as NULL, just as the strict constructor would have returned.

use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::Datum;
use transport::Costs;

use crate::matrix::{Cached, Matrix};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::export;
use crate::pg::record::Field::{self, Float8, Varlena};
use crate::pg::record::{self, ResultRow, float8, float8_datum};
use crate::pg::toast::Detoasted;

export!(graph_query, graph_ball);

/// Query, insert cost, delete cost.
const QUERY_LAYOUT: [Field; 3] = [Varlena, Float8, Float8];
/// Query, radius, insert cost, delete cost.
const BALL_LAYOUT: [Field; 4] = [Varlena, Float8, Float8, Float8];

/// A checked `graph_query`.
pub struct Query<'a> {
    matrix: Matrix<'a>,
    pub costs: Costs,
    /// What `matrix` may point into.
    _record: Detoasted<'a>,
}

impl<'a> Query<'a> {
    /// Decodes a value, or raises an error. `None` stands for a NULL distance to every graph.
    ///
    /// # Safety
    ///
    /// `datum` must be a `graph_query`. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum) -> Option<Self> {
        // SAFETY: the value is composite, and its first field is a `nodematrix`.
        unsafe {
            let record = Detoasted::new(datum);
            let [matrix, insert, delete] = record::fields(&record, QUERY_LAYOUT);
            Some(Self::new(record, matrix?, insert?, delete?))
        }
    }

    /// # Safety
    ///
    /// `matrix` must be a varlena within `record`.
    unsafe fn new(record: Detoasted<'a>, matrix: Datum, insert: Datum, delete: Datum) -> Self {
        Self {
            costs: Costs::new(float8(insert), float8(delete)).or_raise(),
            // SAFETY: the record is kept for as long as the matrix.
            matrix: unsafe { Matrix::from_datum(matrix) },
            _record: record,
        }
    }

    /// The query graph.
    pub fn matrix(&self) -> &Matrix<'_> {
        &self.matrix
    }
}

/// A checked `graph_ball`.
pub struct Ball<'a> {
    pub query: Query<'a>,
    /// Not NaN. A negative radius holds no graph, and an infinite one all.
    pub radius: f64,
}

impl Ball<'_> {
    /// Decodes a value, or raises an error. `None` stands for a test that is NULL for every graph.
    ///
    /// # Safety
    ///
    /// `datum` must be a `graph_ball`. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum) -> Option<Self> {
        // SAFETY: the value is composite, and its first field is a `nodematrix`.
        unsafe {
            let record = Detoasted::new(datum);
            let [matrix, radius, insert, delete] = record::fields(&record, BALL_LAYOUT);
            let radius = float8(radius?);
            let query = Query::new(record, matrix?, insert?, delete?);
            check_radius(radius);
            Some(Self { query, radius })
        }
    }
}

pub fn check_radius(radius: f64) {
    if radius.is_nan() {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, "radius must not be NaN").raise();
    }
}

fn graph_query(result: ResultRow, query: Cached, insert: f64, delete: f64) -> Datum {
    Costs::new(insert, delete).or_raise();
    let [insert, delete] = [insert, delete].map(float8_datum);
    // SAFETY: the fields are as the layout says.
    unsafe { result.form(QUERY_LAYOUT, [query.datum(), insert, delete]) }
}

fn graph_ball(result: ResultRow, query: Cached, radius: f64, insert: f64, delete: f64) -> Datum {
    Costs::new(insert, delete).or_raise();
    check_radius(radius);
    let [radius, insert, delete] = [radius, insert, delete].map(float8_datum);
    // SAFETY: the fields are as the layout says.
    unsafe { result.form(BALL_LAYOUT, [query.datum(), radius, insert, delete]) }
}
