//! Reading variable-length values, however they are stored.

use std::marker::PhantomData;
use std::slice;

use pgrx::pg_sys::{self, Datum, varlena};

use super::fmgr::{Argument, Arguments};

/// A value in memory, uncompressed, with a four-byte length word and its type's alignment.
///
/// If that took a copy, dropping this frees it: index support functions and long scans cannot wait
/// for their memory context to be reset.
pub struct Detoasted<'a> {
    value: *mut varlena,
    copied: bool,
    source: PhantomData<&'a varlena>,
}

impl Detoasted<'_> {
    /// Reads a whole value, in place if it can.
    ///
    /// # Safety
    ///
    /// `datum` must be a varlena. It and the current memory context must outlive the result.
    #[inline]
    pub unsafe fn new(datum: Datum) -> Self {
        let mut value = datum.cast_mut_ptr::<varlena>();
        // SAFETY: the caller passes a varlena.
        let copied = unsafe { !pgrx::varatt_is_4b_u(value) };
        if copied {
            // SAFETY: as above. Every form but the plain one yields a fresh copy.
            value = unsafe { pg_sys::pg_detoast_datum(value) };
        }
        Self { value, copied, source: PhantomData }
    }

    /// Reads no more than the first `len` bytes after the length word.
    ///
    /// # Safety
    ///
    /// As for [`Detoasted::new`].
    pub unsafe fn prefix(datum: Datum, len: usize) -> Self {
        Self {
            // SAFETY: the caller passes a varlena. A slice is always a fresh copy.
            value: unsafe { pg_sys::pg_detoast_datum_slice(datum.cast_mut_ptr(), 0, len as i32) },
            copied: true,
            source: PhantomData,
        }
    }

    /// The value, valid for as long as `self` is.
    pub fn datum(&self) -> Datum {
        self.value.into()
    }

    /// The length word and the bytes after it.
    #[inline]
    pub fn whole(&self) -> &[u8] {
        // SAFETY: the value is plain, and its length counts the length word.
        unsafe { slice::from_raw_parts(self.value.cast(), pgrx::varsize_4b(self.value)) }
    }

    /// The bytes after the length word.
    #[inline]
    pub fn data(&self) -> &[u8] {
        &self.whole()[pg_sys::VARHDRSZ..]
    }
}

/// The bytes of a value that is packed behind a one-byte length, at any alignment, if it is.
///
/// # Safety
///
/// `datum` must be a varlena that outlives the result.
#[inline]
pub unsafe fn packed<'a>(datum: Datum) -> Option<&'a [u8]> {
    let value = datum.cast_mut_ptr::<varlena>();
    // SAFETY: the caller passes a varlena, and a packed one's length counts its first byte.
    unsafe {
        (pgrx::varatt_is_1b(value) && !pgrx::varatt_is_1b_e(value))
            .then(|| &slice::from_raw_parts(value.cast(), pgrx::varsize_1b(value))[1..])
    }
}

impl Drop for Detoasted<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.copied {
            // SAFETY: the copy is ours, and its memory context is still there.
            unsafe { pg_sys::pfree(self.value.cast()) };
        }
    }
}

impl Argument for Detoasted<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a varlena, and outlives the call.
        unsafe { Self::new(arguments.datum()) }
    }
}
