//! `nodematrix_agg`, which stacks matrices or arrays.

use std::ptr;

use nodematrix::Shape;
use pgrx::PgSqlErrorCode::ERRCODE_NULL_VALUE_NOT_ALLOWED;
use pgrx::pg_sys::Datum;

use super::array::NumberArray;
use super::{Builder, Matrix};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};

export!(nodematrix_agg_matrix, nodematrix_agg_array, nodematrix_agg_final);

fn nodematrix_agg_matrix(stack: &mut Stack, matrix: Option<Matrix>) -> Datum {
    let matrix = matrix.unwrap_or_else(|| stack.refuse_null());
    stack.grow(matrix.shape());
    stack.values.append(matrix.values());
    ptr::from_mut(stack).into()
}

fn nodematrix_agg_array(stack: &mut Stack, array: Option<NumberArray>) -> Datum {
    let array = array.unwrap_or_else(|| stack.refuse_null());
    let above = stack.nodes();
    stack.grow(array.shape());
    let read = array.read(|row| stack.values.append(row));
    read.map_err(|fault| fault.below(above)).or_raise();
    ptr::from_mut(stack).into()
}

/// Works on a copy, because a window goes on adding to the state.
fn nodematrix_agg_final(stack: &mut Stack) -> Option<Datum> {
    Some(stack.values.copy().finish(stack.shape?).datum)
}

/// The transition state. All of it is in the aggregate's memory context, where hash aggregation
/// counts it against `work_mem`.
struct Stack {
    values: Builder,
    shape: Option<Shape>,
}

impl Stack {
    fn nodes(&self) -> usize {
        self.shape.map_or(0, Shape::nodes)
    }

    /// Checks that an input fits below the rows so far, and counts it.
    fn grow(&mut self, input: Shape) {
        let width = self.shape.unwrap_or(input).dims();
        if input.dims() != width {
            Error::from(nodematrix::Error::Ragged {
                row: self.nodes() + 1,
                found: input.dims(),
                expected: width,
            })
            .raise();
        }
        self.shape = Some(Shape::new(self.nodes() + input.nodes(), width).or_raise());
    }

    fn refuse_null(&self) -> ! {
        let message = format!("nodematrix_agg input for row {} is NULL", self.nodes() + 1);
        Error::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, message)
            .detail("Skipping it would renumber the nodes that follow.")
            .hint("Use a FILTER clause to leave such rows out.")
            .raise()
    }
}

/// The state so far, or a new one in place of NULL.
impl Argument for &mut Stack {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is this aggregate's state.
        unsafe {
            arguments
                .aggregate_state("nodematrix_agg", || Stack { values: Builder::new(), shape: None })
        }
    }
}
