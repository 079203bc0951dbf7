//! A matrix's size, and its rows.

use pgrx::IntoDatum;
use pgrx::pg_sys;

use super::{Matrix, Unread};
use crate::pg::array::number_array;
use crate::pg::fmgr::export;
use crate::pg::record::ResultSet;

export!(node_count, node_dims, node_rows);

fn node_count(matrix: Unread) -> i32 {
    matrix.shape.nodes() as i32
}

fn node_dims(matrix: Unread) -> i32 {
    matrix.shape.dims() as i32
}

fn node_rows(mut rows: ResultSet, matrix: Matrix) {
    let dims = matrix.shape().dims();
    for (node, values) in (1_i32..).zip(matrix.values().chunks_exact(dims)) {
        let embedding = number_array(&[dims], values);
        // SAFETY: the columns are `integer` and `real[]`, and the set keeps its own copy.
        unsafe {
            rows.push([node.into_datum(), Some(embedding)]);
            pg_sys::pfree(embedding.cast_mut_ptr());
        }
    }
}
