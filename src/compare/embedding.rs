//! One value of an embedding column: a matrix, or an array that stands for one.

use std::slice::ChunksExact;

use nodematrix::{Error as Fault, MAX_VALUES};
use pgrx::PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED;
use pgrx::pg_sys::{self, ArrayType, Datum};

use crate::matrix::{Matrix, Numbers};
use crate::pg::error::Error;
use crate::pg::guard::check_for_interrupts;
use crate::pg::huge_vec::HugeVec;
use crate::pg::toast::{self, Detoasted};

/// An array may be far wider than a `nodematrix`, as a convolutional layer is.
const MAX_WIDTH: usize = 1 << 20;

/// What follows the length word of an array of one dimension, before its elements.
const HEADER: usize = size_of::<ArrayType>() - pg_sys::VARHDRSZ + 2 * size_of::<i32>();
/// The most floats in a packed array.
const MAX_SHORT: usize = (126 - HEADER) / size_of::<f32>();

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
    /// The same if it was packed in its row. Detoasting would take longer than comparing it.
    Short([f32; MAX_SHORT]),
    Converted(HugeVec<f32>),
}

impl Embedding<'_> {
    /// # Safety
    ///
    /// `datum` must be of that kind. It and the current memory context must outlive the result.
    #[inline(always)]
    pub unsafe fn from_datum(datum: Datum, kind: Kind) -> Result<Self, Error> {
        // SAFETY: the caller makes the same promise.
        unsafe {
            match kind {
                Kind::Matrix => {
                    let matrix = Matrix::from_datum(datum);
                    let (shape, storage) = (matrix.shape(), Storage::Matrix(matrix));
                    Ok(Self { nodes: shape.nodes(), width: shape.dims(), storage })
                }
                Kind::Array => match toast::packed(datum).and_then(Self::from_packed) {
                    Some(short) => Ok(short),
                    None => Self::from_array(Detoasted::new(datum)),
                },
            }
        }
    }

    #[inline]
    pub fn values(&self) -> &[f32] {
        match &self.storage {
            Storage::Matrix(matrix) => matrix.values(),
            Storage::Reals(array) => reals(array),
            Storage::Short(values) => &values[..self.width],
            Storage::Converted(values) => values,
        }
    }

    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values().chunks_exact(self.width)
    }
}

impl<'a> Embedding<'a> {
    /// `None` unless the array is one row of finite `real` values.
    #[inline]
    fn from_packed(array: &[u8]) -> Option<Self> {
        let (header, elements) = array.split_at_checked(HEADER)?;
        let [dimensions, null_bitmap, element_type, ..]: [u32; 5] =
            bytemuck::pod_read_unaligned(header);
        if (dimensions, null_bitmap, element_type) != (1, 0, pg_sys::FLOAT4OID.to_u32())
            || elements.is_empty()
        {
            return None;
        }
        let (mut values, width) = ([0.0; MAX_SHORT], elements.len() / size_of::<f32>());
        bytemuck::cast_slice_mut(&mut values[..width]).copy_from_slice(elements);
        are_finite(&values).then_some(Self { nodes: 1, width, storage: Storage::Short(values) })
    }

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
            if are_finite(values) {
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

/// With no early exit, the test is vectorised.
#[inline]
fn are_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |all, v| all & v.is_finite())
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
    bytemuck::cast_slice(&array.data()[HEADER..])
}
