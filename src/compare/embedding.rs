//! One value of an embedding column: a matrix, or an array that stands for one.

use std::slice::ChunksExact;

use nodematrix::{Error as Fault, MAX_VALUES};
use pgrx::PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED;
use pgrx::pg_sys::{self, ArrayType, Datum};

use crate::matrix::{Matrix, Numbers};
use crate::pg::error::Error;
use crate::pg::guard::check_for_interrupts;
use crate::pg::huge_vec::HugeVec;
use crate::pg::toast::Detoasted;

/// An array may be far wider than a `nodematrix`, as a convolutional layer is.
const MAX_WIDTH: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Kind {
    Matrix,
    Array,
}

/// Rows of finite floats.
pub struct Embedding<'a> {
    pub nodes: usize,
    pub width: usize,
    storage: Storage<'a>,
}

enum Storage<'a> {
    Matrix(Matrix<'a>),
    /// A `real[]` that needs no conversion, as most do not.
    Reals(Detoasted<'a>),
    Converted(HugeVec<f32>),
}

impl Embedding<'_> {
    /// # Safety
    ///
    /// `datum` must be of that kind. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum, kind: Kind) -> Result<Self, Error> {
        // SAFETY: the caller makes the same promise.
        unsafe {
            match kind {
                Kind::Matrix => {
                    let matrix = Matrix::from_datum(datum);
                    let (shape, storage) = (matrix.shape(), Storage::Matrix(matrix));
                    Ok(Self { nodes: shape.nodes(), width: shape.dims(), storage })
                }
                Kind::Array => Self::from_array(Detoasted::new(datum)),
            }
        }
    }

    pub fn values(&self) -> &[f32] {
        match &self.storage {
            Storage::Matrix(matrix) => matrix.values(),
            Storage::Reals(array) => reals(array),
            Storage::Converted(values) => values,
        }
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values().chunks_exact(self.width)
    }
}

impl<'a> Embedding<'a> {
    /// # Safety
    ///
    /// `array` must be an array.
    unsafe fn from_array(array: Detoasted<'a>) -> Result<Self, Error> {
        // SAFETY: an array begins with this header.
        let header = unsafe { &*array.datum().cast_mut_ptr::<ArrayType>() };
        let has_no_nulls = header.dataoffset == 0;
        if header.elemtype == pg_sys::FLOAT4OID && header.ndim == 1 && has_no_nulls {
            let values = reals(&array);
            let width = values.len();
            check_size(1, width)?;
            // With no early exit, the test is vectorised.
            if values.iter().fold(true, |all, v| all & v.is_finite()) {
                return Ok(Self { nodes: 1, width, storage: Storage::Reals(array) });
            }
        }
        let mut values = HugeVec::new();
        // SAFETY: the value is an array, and outlives the reading of it.
        let ((), numbers) = unsafe { Numbers::from_datum(array.datum(), check_size) }?;
        numbers.read(|row| {
            check_for_interrupts();
            values.extend_from_slice(row);
        })?;
        Ok(Self { nodes: numbers.nodes, width: numbers.dims, storage: Storage::Converted(values) })
    }
}

fn check_size(nodes: usize, width: usize) -> Result<(), Error> {
    let message = match nodes * width {
        0 => return Err(Fault::Empty.into()),
        _ if width > MAX_WIDTH => {
            format!("an embedding cannot have more than {MAX_WIDTH} columns, but has {width}")
        }
        1..=MAX_VALUES => return Ok(()),
        values => {
            format!("an embedding cannot have more than {MAX_VALUES} values, but has {values}")
        }
    };
    Err(Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message))
}

/// The elements of a `real[]` of one dimension with no NULLs: what follows its length and bound.
fn reals<'a>(array: &'a Detoasted) -> &'a [f32] {
    let header = size_of::<ArrayType>() - pg_sys::VARHDRSZ + 2 * size_of::<i32>();
    bytemuck::cast_slice(&array.data()[header..])
}
