//! Casts from arrays of numbers, and to `real[]`.

use std::ffi::CStr;
use std::{ptr, slice};

use nodematrix::{Error as Fault, Rows, Shape};
use pgrx::PgSqlErrorCode::{ERRCODE_ARRAY_ELEMENT_ERROR, ERRCODE_DATATYPE_MISMATCH};
use pgrx::pg_sys::{self, ArrayType, Datum, Oid};

use super::{Builder, Matrix};
use crate::pg::array::number_array;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::toast::Detoasted;

export!(nodematrix_from_array, nodematrix_to_array);

fn nodematrix_from_array(array: NumberArray) -> Datum {
    Builder::collect(|emit| array.read(emit)).or_raise().datum
}

fn nodematrix_to_array(matrix: Matrix) -> Datum {
    let shape = matrix.shape();
    number_array(&[shape.nodes(), shape.dims()], matrix.values())
}

/// An array of any of the six number types. One with a single dimension is a single row.
pub struct NumberArray<'a> {
    shape: Shape,
    element_type: Oid,
    elements: &'a [Datum],
    nulls: &'a [bool],
    /// What `numeric` elements point into.
    _array: Detoasted<'a>,
}

impl Argument for NumberArray<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is an array, and outlives the call.
        unsafe { Self::from_datum(arguments.datum()) }.or_raise()
    }
}

impl NumberArray<'_> {
    /// Detoasts an array and checks its shape.
    ///
    /// # Safety
    ///
    /// `datum` must be an array. It and the current memory context must outlive the result.
    pub unsafe fn from_datum(datum: Datum) -> Result<Self, Error> {
        // SAFETY: the header of an array is followed by its `ndim` lengths. The elements and their
        // flags are allocated in the current memory context.
        unsafe {
            let array = Detoasted::new(datum);
            let header = array.datum().cast_mut_ptr::<ArrayType>();
            let lengths = slice::from_raw_parts(header.add(1).cast(), (*header).ndim as usize);
            let shape = shape_of(lengths)?;

            let element_type = (*header).elemtype;
            let (mut len, mut by_value, mut align) = (0, false, 0);
            pg_sys::get_typlenbyvalalign(element_type, &mut len, &mut by_value, &mut align);
            let (mut elements, mut nulls, mut count) = (ptr::null_mut(), ptr::null_mut(), 0);
            pg_sys::deconstruct_array(
                header,
                element_type,
                len.into(),
                by_value,
                align,
                &mut elements,
                &mut nulls,
                &mut count,
            );
            Ok(Self {
                shape,
                element_type,
                elements: slice::from_raw_parts(elements, count as usize),
                nulls: slice::from_raw_parts(nulls, count as usize),
                _array: array,
            })
        }
    }

    /// The shape that the array has as a matrix.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Rounds the elements to `f32`, passing each row to `emit`.
    pub fn read(&self, emit: impl FnMut(&[f32])) -> Result<Shape, Fault> {
        let dims = self.shape.dims();
        let mut rows = Rows::new(emit);
        for (elements, nulls) in self.elements.chunks(dims).zip(self.nulls.chunks(dims)) {
            for (&element, &is_null) in elements.iter().zip(nulls) {
                if is_null {
                    return Err(Fault::Null(rows.place()));
                }
                let bits = element.value();
                match self.element_type {
                    pg_sys::INT2OID => rows.push(f32::from(bits as i16)),
                    pg_sys::INT4OID => rows.push(bits as i32 as f32),
                    pg_sys::INT8OID => rows.push(bits as i64 as f32),
                    pg_sys::FLOAT4OID => rows.push(f32::from_bits(bits as u32)),
                    pg_sys::FLOAT8OID => rows.push_f64(f64::from_bits(bits as u64)),
                    // SAFETY: the element is a `numeric` within the array.
                    pg_sys::NUMERICOID => unsafe { push_numeric(&mut rows, element) },
                    _ => Error::new(ERRCODE_DATATYPE_MISMATCH, "array must hold numbers").raise(),
                }?;
            }
            rows.end_row()?;
        }
        rows.finish()
    }
}

fn shape_of(lengths: &[i32]) -> Result<Shape, Error> {
    match *lengths {
        [] => Ok(Shape::new(0, 0)?),
        [dims] => Ok(Shape::new(1, dims as usize)?),
        [nodes, dims] => Ok(Shape::new(nodes as usize, dims as usize)?),
        _ => {
            let found = lengths.len();
            let message = format!("array has {found} dimensions, but a nodematrix has at most 2");
            Err(Error::new(ERRCODE_ARRAY_ELEMENT_ERROR, message)
                .hint("Store each graph of a batch as a value of its own."))
        }
    }
}

/// Adds a `numeric` by way of its digits. The server's own cast could not say where it failed.
///
/// # Safety
///
/// `number` must be a `numeric`.
pub unsafe fn push_numeric(
    rows: &mut Rows<impl FnMut(&[f32])>,
    number: Datum,
) -> Result<(), Fault> {
    // SAFETY: the output function takes a `numeric`, and returns a string that is ours to free.
    unsafe {
        let digits = pg_sys::OidOutputFunctionCall(pg_sys::F_NUMERIC_OUT.into(), number);
        let pushed = rows.push_decimal(CStr::from_ptr(digits).to_bytes());
        pg_sys::pfree(digits.cast());
        pushed
    }
}
