//! The stored form: a length word, a [`Header`], then the values row by row, in native byte order.
//!
//! The type has `int4` alignment, so the values of a plain datum are read where they lie.

use std::ops::Deref;

use bytemuck::{Pod, Zeroable};
use ndarray::ArrayView2;
use nodematrix::Shape;
use pgrx::PgSqlErrorCode::{ERRCODE_DATA_CORRUPTED, ERRCODE_FEATURE_NOT_SUPPORTED};
use pgrx::pg_sys::{Datum, VARHDRSZ};

use crate::pg::bytes::Bytes;
use crate::pg::error::Error;
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::toast::Detoasted;
use crate::pg::toast_cache;

const FORMAT: u8 = 1;
const HEADER_SIZE: usize = size_of::<Header>();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    format: u8,
    /// Zero.
    reserved: u8,
    dims: u16,
    nodes: u32,
}

impl Header {
    fn new(shape: Shape) -> Self {
        Self { format: FORMAT, reserved: 0, dims: shape.dims() as u16, nodes: shape.nodes() as u32 }
    }

    /// The shape that the header at the start of `data` declares.
    #[inline]
    fn shape(data: &[u8]) -> Shape {
        let header = data.get(..HEADER_SIZE).unwrap_or_else(|| corrupt());
        let header: Self = bytemuck::pod_read_unaligned(header);
        if header.format != FORMAT {
            let message = format!("nodematrix has unknown storage format {}", header.format);
            Error::new(ERRCODE_FEATURE_NOT_SUPPORTED, message)
                .hint("The value is damaged, or was written by a newer version of graphhash.")
                .raise();
        }
        Shape::new(header.nodes as usize, header.dims.into()).unwrap_or_else(|_| corrupt())
    }
}

fn corrupt() -> ! {
    let message = "nodematrix header does not match the size of the value";
    Error::new(ERRCODE_DATA_CORRUPTED, message).raise()
}

/// A `nodematrix` in memory. If it had to be detoasted, dropping it frees the copy.
pub struct Matrix<'a> {
    value: Detoasted<'a>,
    shape: Shape,
}

impl Matrix<'_> {
    /// Detoasts a matrix and checks its header.
    ///
    /// # Safety
    ///
    /// `datum` must be a varlena. It and the current memory context must outlive the result.
    #[inline]
    pub unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the caller makes the same promise.
        let value = unsafe { Detoasted::new(datum) };
        let shape = Header::shape(value.data());
        if value.data().len() != HEADER_SIZE + shape.values() * size_of::<f32>() {
            corrupt();
        }
        Self { value, shape }
    }

    /// The node count and width.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The values, row by row.
    #[inline]
    pub fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.value.data()[HEADER_SIZE..])
    }

    /// The values, with one row for each node. Unlike `self`, other threads may read this.
    #[inline]
    pub fn view(&self) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((self.shape.nodes(), self.shape.dims()), self.values())
            .expect("the size was checked against the header")
    }

    /// The detoasted value, valid for as long as `self` is.
    pub fn datum(&self) -> Datum {
        self.value.datum()
    }
}

impl Argument for Matrix<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `nodematrix`, and outlives the call.
        unsafe { Self::from_datum(arguments.datum()) }
    }
}

/// A first or second argument that is detoasted once for all the calls in a row that pass it.
pub struct Cached<'a>(Matrix<'a>);

impl Argument for Cached<'_> {
    #[inline]
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `nodematrix`; it and any cached copy outlive the call.
        Self(unsafe { Matrix::from_datum(toast_cache::take(arguments)) })
    }
}

impl<'a> Deref for Cached<'a> {
    type Target = Matrix<'a>;

    fn deref(&self) -> &Matrix<'a> {
        &self.0
    }
}

/// A `nodematrix` of which only the header has been read.
pub struct Unread {
    /// The value as it came, perhaps TOASTed.
    pub datum: Datum,
    /// The node count and width.
    pub shape: Shape,
}

impl Unread {
    /// Reads the header, which for a value out of line costs one TOAST chunk.
    ///
    /// # Safety
    ///
    /// `datum` must be a varlena.
    pub unsafe fn from_datum(datum: Datum) -> Self {
        // SAFETY: the caller passes a varlena, and the prefix is dropped here.
        let prefix = unsafe { Detoasted::prefix(datum, HEADER_SIZE) };
        let shape = Header::shape(prefix.data());
        Self { datum, shape }
    }
}

impl Argument for Unread {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `nodematrix`.
        unsafe { Self::from_datum(arguments.datum()) }
    }
}

/// A `nodematrix` being written, in the memory context where it began.
pub struct Builder(Bytes);

impl Builder {
    /// A matrix with no values yet.
    pub fn new() -> Self {
        let mut bytes = Bytes::varlena();
        bytes.append(&[0; HEADER_SIZE]);
        Self(bytes)
    }

    /// Builds a matrix from the rows that `read` emits, and the shape that it returns.
    pub fn collect(
        read: impl FnOnce(&mut dyn FnMut(&[f32])) -> Result<Shape, nodematrix::Error>,
    ) -> Result<Unread, Error> {
        let mut builder = Self::new();
        let shape = read(&mut |row| builder.append(row))?;
        Ok(builder.finish(shape))
    }

    /// Appends values, which must be finite. Any loop that calls this can be cancelled.
    pub fn append(&mut self, values: &[f32]) {
        self.0.append(bytemuck::cast_slice(values));
    }

    /// A copy in the current memory context.
    pub fn copy(&mut self) -> Self {
        let mut bytes = Bytes::new();
        bytes.append(self.0.as_mut_slice());
        Self(bytes)
    }

    /// Completes the matrix, whose values must fill `shape`.
    pub fn finish(mut self, shape: Shape) -> Unread {
        let (header, values) = self.0.as_mut_slice()[VARHDRSZ..].split_at_mut(HEADER_SIZE);
        assert_eq!(values.len(), shape.values() * size_of::<f32>());
        header.copy_from_slice(bytemuck::bytes_of(&Header::new(shape)));
        let datum = self.0.into_varlena();
        Unread { datum, shape }
    }
}
