//! The spaces that a function compares, whether they come as matrices or as tables.

use std::{array, ptr};

use alignment::{Cloud, Error as Fault, Measure, Pair};
use pgrx::pg_sys::{self, Oid};

use super::budget::Needs;
use super::compute::{self, or_null};
use super::join::{Join, Order};
use super::stacks::{Stacks, Widths, check_nodes};
use crate::matrix::{Matrix, Unread};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};

export!(compare_spaces);

pub fn compare_spaces(spaces: Spaces<2>, measure: Measure) -> Option<f64> {
    let working = |size| measure.bytes(size).or_raise();
    spaces.read(Needs::of(measure, &working), |clouds| value(measure, clouds))?
}

pub fn value(measure: Measure, clouds: [Cloud; 2]) -> Option<f64> {
    or_null(measure.name(), compute::value(measure, pair(clouds)))
}

pub fn pair([x, y]: [Cloud; 2]) -> Pair {
    Pair::new(x, y).or_raise()
}

/// The first N arguments. Tables also take the last ones, which are those of [`Join::open`].
pub enum Spaces<const N: usize> {
    /// They are not read until they are known to fit.
    Matrices([Unread; N]),
    Tables(Join<N>),
}

impl<const N: usize> Argument for Spaces<N> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the function is declared on N `regclass` and the columns, or on N `nodematrix`.
        unsafe {
            let (mut types, mut count) = (ptr::null_mut(), 0);
            pg_sys::get_func_signature(
                (*(*arguments.fcinfo()).flinfo).fn_oid,
                &mut types,
                &mut count,
            );
            if *types != pg_sys::REGCLASSOID {
                return Self::Matrices(array::from_fn(|_| Unread::take(arguments)));
            }
            let relations = array::from_fn(|_| Oid::take(arguments));
            let columns = &mut arguments.last(2 * N + 1);
            let first = [Argument::take(columns), Argument::take(columns)];
            Self::Tables(Join::open(relations, first, Order::ByKey, columns))
        }
    }
}

impl<const N: usize> Spaces<N> {
    /// Calls `work` on the rows, unless there are none.
    pub fn read<T>(&self, needs: Needs, work: impl FnOnce([Cloud; N]) -> T) -> Option<T> {
        match self {
            Self::Matrices(unread) => {
                let rows = unread.each_ref().map(|m| m.shape.nodes());
                if rows[0] != rows[1] {
                    Error::from(Fault::RowMismatch { x: rows[0], y: rows[1] }).raise();
                }
                check_nodes(rows).or_raise();
                needs.check(rows[0], unread.each_ref().map(|m| m.shape.dims()));
                // SAFETY: the datums are arguments of the call in progress.
                let matrices = unread.each_ref().map(|m| unsafe { Matrix::from_datum(m.datum) });
                Some(work(matrices.each_ref().map(cloud)))
            }
            Self::Tables(join) => {
                join.check_unique();
                let mut stacks = Stacks::new();
                join.scan(false, &mut Widths::default(), |found| {
                    stacks.push(&found.embeddings, needs)
                });
                stacks.get().map(work)
            }
        }
    }
}

pub fn cloud<'a>(matrix: &'a Matrix) -> Cloud<'a> {
    Cloud::new(matrix.values(), matrix.shape().dims())
}
