//! The functions that say how to move one space toward another, and return matrices.

use alignment::{Map, Options, Size};
use nodematrix::Shape;
use pgrx::PgSqlErrorCode::{ERRCODE_DATA_EXCEPTION, ERRCODE_INVALID_PARAMETER_VALUE};
use pgrx::pg_sys::Datum;

use super::budget::Needs;
use super::compute::or_null;
use super::spaces::{Spaces, cloud, pair};
use crate::matrix::{Builder, Matrix};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::export;
use crate::pg::record::{Field, ResultRow, float8_datum};
use crate::pg::threads;

export!(nsa_gradient, procrustes_map, procrustes_apply);

fn nsa_gradient(spaces: Spaces<2>, options: Options) -> Option<Datum> {
    let bytes = |size: Size| size.rows * size.widths[0] * (size_of::<f64>() + size_of::<f32>());
    let needs = Needs::new(&bytes);
    let (gradient, size) = spaces.read(needs, |clouds| {
        let pair = pair(clouds);
        (threads::run(|stop| alignment::gradient(pair, options, stop)), pair.size())
    })?;
    Some(matrix(&or_null("nsa_gradient", gradient)?, size.widths[0]))
}

fn procrustes_map(result: ResultRow, spaces: Spaces<2>) -> Option<Datum> {
    let bytes = |size: Size| {
        let detail = || format!("The rotation would be {} x {}.", size.widths[0], size.widths[1]);
        let shape = Shape::new(size.widths[0], size.widths[1]);
        shape.map_err(|fault| Error::from(fault).detail(detail())).or_raise();
        Map::bytes(size)
    };
    let needs = Needs { advice: "compare fewer rows or narrower spaces", ..Needs::new(&bytes) };
    let map = spaces.read(needs, |clouds| {
        let pair = pair(clouds);
        threads::run(|stop| Map::fit(pair, stop))
    })?;
    let Map { rotation, scale, shift } = or_null("procrustes_map", map)?;
    let fields = [matrix(&rotation, shift.len()), float8_datum(scale), matrix(&shift, shift.len())];
    // SAFETY: the values are as the layout says.
    Some(unsafe { result.form([Field::Varlena, Field::Float8, Field::Varlena], fields) })
}

fn procrustes_apply(x: Matrix, rotation: Matrix, scale: f64, shift: Matrix) -> Datum {
    let [from, to] = [rotation.shape().nodes(), rotation.shape().dims()];
    if x.shape().dims() != from {
        let message = format!("x has width {}, but the rotation takes {from}", x.shape().dims());
        Error::new(ERRCODE_DATA_EXCEPTION, message).raise();
    }
    if [shift.shape().nodes(), shift.shape().dims()] != [1, to] {
        let message = format!("shift must be one row of width {to}, as the rotation gives");
        Error::new(ERRCODE_DATA_EXCEPTION, message).raise();
    }
    if !scale.is_finite() {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, "scale must be finite").raise();
    }
    Shape::new(x.shape().nodes(), to).or_raise();
    let (map, x) = (Map { rotation: cloud(&rotation), scale, shift: cloud(&shift) }, cloud(&x));
    matrix(&threads::run(|stop| map.apply(x, stop)).or_raise(), to)
}

fn matrix(values: &[f32], width: usize) -> Datum {
    let mut matrix = Builder::new();
    matrix.append(values);
    matrix.finish(Shape::new(values.len() / width, width).or_raise()).datum
}
