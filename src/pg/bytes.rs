//! A growing buffer in the server's memory.

use std::{ptr, slice};

use pgrx::pg_sys::{self, Datum, StringInfoData};

use super::guard::check_for_interrupts;

/// A `StringInfo`. It stays in the memory context where it began, and must not outlive it.
///
/// Running out of memory here is an SQL error, whereas in a `Vec` it would abort the backend.
pub struct Bytes(StringInfoData);

impl Bytes {
    /// An empty buffer in the current memory context.
    pub fn new() -> Self {
        let mut info = StringInfoData::default();
        // SAFETY: `info` is valid for writing.
        unsafe { pg_sys::initStringInfo(&mut info) };
        Self(info)
    }

    /// A buffer that begins with room for a varlena's length word.
    pub fn varlena() -> Self {
        let mut bytes = Self::new();
        bytes.append(&[0; pg_sys::VARHDRSZ]);
        bytes
    }

    /// A varlena with a copy of `data`.
    pub fn varlena_of(data: &[u8]) -> Datum {
        // SAFETY: the server refuses a length from 1 GB up, and has made room for any other.
        unsafe {
            let length = pg_sys::VARHDRSZ + data.len();
            let value = pg_sys::palloc(length).cast::<u8>();
            ptr::copy_nonoverlapping(data.as_ptr(), value.add(pg_sys::VARHDRSZ), data.len());
            pgrx::set_varsize_4b(value.cast(), length as i32);
            value.into()
        }
    }

    /// Appends `bytes`. Any loop that calls this can be cancelled.
    pub fn append(&mut self, bytes: &[u8]) {
        check_for_interrupts();
        // The server refuses anything from 1 GB up.
        let len = i32::try_from(bytes.len()).unwrap_or(i32::MAX);
        // SAFETY: once enlarged, the buffer has room for `len` more bytes and a terminator.
        unsafe {
            if len >= self.0.maxlen - self.0.len {
                pg_sys::enlargeStringInfo(&mut self.0, len);
            }
            let end = self.0.data.add(self.0.len as usize).cast::<u8>();
            ptr::copy_nonoverlapping(bytes.as_ptr(), end, bytes.len());
            end.add(bytes.len()).write(0);
        }
        self.0.len += len;
    }

    /// The contents, at maximal alignment.
    pub fn as_mut_slice(&mut self) -> &mut [u8] {
        // SAFETY: the first `len` bytes are initialised, and only `self` points to them.
        unsafe { slice::from_raw_parts_mut(self.0.data.cast(), self.0.len as usize) }
    }

    /// The contents as a `cstring`.
    pub fn into_cstring(self) -> Datum {
        self.0.data.into()
    }

    /// The contents of a buffer begun by [`Bytes::varlena`], with the length word filled in.
    pub fn into_varlena(self) -> Datum {
        // SAFETY: even an empty `StringInfo` is an aligned allocation of more than four bytes.
        unsafe { pgrx::set_varsize_4b(self.0.data.cast(), self.0.len) };
        self.0.data.into()
    }
}
