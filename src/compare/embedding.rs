//! One value of an embedding column: a matrix, or an array that stands for one.

use std::slice::ChunksExact;

use nodematrix::Shape;
use pgrx::pg_sys::{self, ArrayType, Datum};

use crate::matrix::{Matrix, NumberArray};
use crate::pg::error::Error;
use crate::pg::guard::check_for_interrupts;
use crate::pg::huge_vec::HugeVec;
use crate::pg::toast::Detoasted;

#[derive(Clone, Copy)]
pub enum Kind {
    Matrix,
    Array,
}

/// Rows of finite floats.
pub struct Embedding<'a> {
    pub shape: Shape,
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
                    Ok(Self { shape, storage })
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
        self.values().chunks_exact(self.shape.dims())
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
            // With no early exit, the test is vectorised.
            if values.iter().fold(true, |all, v| all & v.is_finite()) {
                let (shape, storage) = (Shape::new(1, values.len())?, Storage::Reals(array));
                return Ok(Self { shape, storage });
            }
        }
        let mut values = HugeVec::new();
        // SAFETY: the value is an array, and outlives the reading of it.
        let shape = unsafe { NumberArray::from_datum(array.datum()) }?.read(|row| {
            check_for_interrupts();
            values.extend_from_slice(row);
        })?;
        let storage = Storage::Converted(values);
        Ok(Self { shape, storage })
    }
}

/// The elements of a `real[]` of one dimension with no NULLs: what follows its length and bound.
fn reals<'a>(array: &'a Detoasted) -> &'a [f32] {
    let header = size_of::<ArrayType>() - pg_sys::VARHDRSZ + 2 * size_of::<i32>();
    bytemuck::cast_slice(&array.data()[header..])
}
