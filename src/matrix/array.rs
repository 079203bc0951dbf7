//! Casts from arrays of numbers, and to `real[]`.

use std::ffi::CStr;
use std::{ptr, slice};

use nodematrix::{Error as Fault, Place, Shape};
use pgrx::PgSqlErrorCode::{ERRCODE_ARRAY_ELEMENT_ERROR, ERRCODE_DATATYPE_MISMATCH};
use pgrx::pg_sys::{self, ArrayType, Datum, Oid};

use super::{Builder, Matrix};
use crate::pg::array::number_array;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::guard::check_for_interrupts;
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
pub struct Numbers<'a> {
    pub nodes: usize,
    pub dims: usize,
    element_type: Oid,
    elements: &'a [Datum],
    nulls: &'a [bool],
    /// What `numeric` elements point into.
    _array: Detoasted<'a>,
}

/// Such an array that is within the limits of a matrix.
pub struct NumberArray<'a> {
    shape: Shape,
    numbers: Numbers<'a>,
}

impl Argument for NumberArray<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        let check = |nodes, dims| Ok(Shape::new(nodes, dims)?);
        // SAFETY: the argument is an array, and outlives the call.
        let (shape, numbers) = unsafe { Numbers::from_datum(arguments.datum(), check) }.or_raise();
        Self { shape, numbers }
    }
}

impl NumberArray<'_> {
    /// The shape that the array has as a matrix.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Rounds the elements to `f32`, passing each row to `emit`.
    pub fn read(&self, emit: impl FnMut(&[f32])) -> Result<Shape, Fault> {
        self.numbers.read(emit).map(|()| self.shape)
    }
}

impl Numbers<'_> {
    /// Detoasts an array, and takes it apart if `check` accepts its rows and columns.
    ///
    /// # Safety
    ///
    /// `datum` must be an array. It and the current memory context must outlive the result.
    pub unsafe fn from_datum<T>(
        datum: Datum,
        check: impl FnOnce(usize, usize) -> Result<T, Error>,
    ) -> Result<(T, Self), Error> {
        // SAFETY: the header of an array is followed by its `ndim` lengths. The elements and their
        // flags are allocated in the current memory context.
        unsafe {
            let array = Detoasted::new(datum);
            let header = array.datum().cast_mut_ptr::<ArrayType>();
            let lengths = slice::from_raw_parts(header.add(1).cast(), (*header).ndim as usize);
            let [nodes, dims] = rows_and_columns(lengths)?;
            let checked = check(nodes, dims)?;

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
            Ok((
                checked,
                Self {
                    nodes,
                    dims,
                    element_type,
                    elements: slice::from_raw_parts(elements, count as usize),
                    nulls: slice::from_raw_parts(nulls, count as usize),
                    _array: array,
                },
            ))
        }
    }

    /// Rounds the elements to `f32`, passing each row to `emit`. There must be some.
    pub fn read(&self, mut emit: impl FnMut(&[f32])) -> Result<(), Fault> {
        let mut values = memory::filled(0.0, self.dims);
        for row in 0..self.nodes {
            for (column, value) in values.iter_mut().enumerate() {
                let (at, place) =
                    (row * self.dims + column, Place { row: row + 1, column: column + 1 });
                if self.nulls[at] {
                    return Err(Fault::Null(place));
                }
                let bits = self.elements[at].value();
                *value = match self.element_type {
                    pg_sys::INT2OID => f32::from(bits as i16),
                    pg_sys::INT4OID => bits as i32 as f32,
                    pg_sys::INT8OID => bits as i64 as f32,
                    pg_sys::FLOAT4OID => place.finite(f32::from_bits(bits as u32))?,
                    pg_sys::FLOAT8OID => place.round(f64::from_bits(bits as u64))?,
                    // SAFETY: the element is a `numeric` within the array.
                    pg_sys::NUMERICOID => unsafe { round_numeric(self.elements[at], place) }?,
                    _ => Error::new(ERRCODE_DATATYPE_MISMATCH, "array must hold numbers").raise(),
                };
            }
            emit(&values);
        }
        Ok(())
    }
}

fn rows_and_columns(lengths: &[i32]) -> Result<[usize; 2], Error> {
    match *lengths {
        [] => Ok([0, 0]),
        [dims] => Ok([1, dims as usize]),
        [nodes, dims] => Ok([nodes as usize, dims as usize]),
        _ => {
            let found = lengths.len();
            let message = format!("array has {found} dimensions, but a nodematrix has at most 2");
            Err(Error::new(ERRCODE_ARRAY_ELEMENT_ERROR, message)
                .hint("Store each graph of a batch as a value of its own."))
        }
    }
}

/// Rounds a `numeric` by way of its digits. The server's own cast could not say where it failed.
///
/// # Safety
///
/// `number` must be a `numeric`.
pub unsafe fn round_numeric(number: Datum, place: Place) -> Result<f32, Fault> {
    check_for_interrupts();
    // SAFETY: the output function takes a `numeric`, and returns a string that is ours to free.
    unsafe {
        let digits = pg_sys::OidOutputFunctionCall(pg_sys::F_NUMERIC_OUT.into(), number);
        let rounded = place.parse(CStr::from_ptr(digits).to_bytes());
        pg_sys::pfree(digits.cast());
        rounded
    }
}
