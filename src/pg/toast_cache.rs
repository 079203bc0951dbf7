//! Detoasting an argument once, however many calls in a row pass it.
//!
//! In `embedding <-> (SELECT embedding FROM ...)` the executor passes the same TOAST pointer for
//! every row. Nothing tells a function when such an argument changes, as it does under `LATERAL`,
//! so the cache compares the stored bytes: a TOAST pointer names a value that is never modified,
//! and compressed bytes are the value.

use std::{ptr, slice};

use pgrx::pg_sys::{self, Datum, MemoryContext, varlena};

use super::fmgr::Arguments;
use super::toast::Detoasted;

/// What a function keeps in `fn_extra`: an entry for each of its first two arguments.
type Cache = [Entry; 2];

/// The last TOASTed value of an argument. Both pointers are null, or neither is.
struct Entry {
    stored: *mut varlena,
    plain: *mut varlena,
}

/// Takes the next argument, which is the first or the second. If it is out of line or compressed,
/// the result is a plain copy that stays valid for the rest of the call.
///
/// # Safety
///
/// The argument must be a varlena, and the function must not otherwise use `fn_extra`.
#[inline]
pub unsafe fn take(arguments: &mut Arguments) -> Datum {
    let position = arguments.position();
    let datum = arguments.datum();
    // SAFETY: the caller passes a varlena and leaves `fn_extra` to us. Zeroes are an empty cache.
    unsafe {
        let flinfo = (*arguments.fcinfo()).flinfo;
        if !is_worth_caching(datum.cast_mut_ptr()) || flinfo.is_null() {
            return datum;
        }
        let memory = (*flinfo).fn_mcxt;
        if (*flinfo).fn_extra.is_null() {
            (*flinfo).fn_extra = pg_sys::MemoryContextAllocZero(memory, size_of::<Cache>());
        }
        let cache = &mut *(*flinfo).fn_extra.cast::<Cache>();
        cache[position].detoast(datum, memory)
    }
}

impl Entry {
    /// # Safety
    ///
    /// `datum` must be a varlena, and `memory` must last as long as the entry.
    unsafe fn detoast(&mut self, datum: Datum, memory: MemoryContext) -> Datum {
        let stored = datum.cast_mut_ptr::<varlena>();
        // SAFETY: the entry owns its two varlenas. It is empty whenever an error can strike.
        unsafe {
            if !self.stored.is_null() {
                if bytes_of(self.stored) == bytes_of(stored) {
                    return self.plain.into();
                }
                pg_sys::pfree(ptr::replace(&mut self.stored, ptr::null_mut()).cast());
                pg_sys::pfree(ptr::replace(&mut self.plain, ptr::null_mut()).cast());
            }
            // Detoasted in the caller's context, so that nothing a fetch leaves behind piles up.
            let plain = Detoasted::new(datum);
            *self = Self {
                plain: copy_to(memory, bytes_of(plain.datum().cast_mut_ptr())),
                stored: copy_to(memory, bytes_of(stored)),
            };
        }
        self.plain.into()
    }
}

/// Bytes that are the same only for the same value, without detoasting it, if there are any.
///
/// # Safety
///
/// `datum` must be a varlena that outlives the result.
#[inline]
pub unsafe fn identity<'a>(datum: Datum) -> Option<&'a [u8]> {
    let value = datum.cast_mut_ptr();
    // SAFETY: the caller makes the same promise.
    unsafe { (!pgrx::varatt_is_1b_e(value) || is_worth_caching(value)).then(|| bytes_of(value)) }
}

/// Whether a value is compressed or on disk. Other external pointers hold addresses in memory,
/// which can be reused for another value.
///
/// # Safety
///
/// `value` must be a varlena.
#[inline]
unsafe fn is_worth_caching(value: *const varlena) -> bool {
    // SAFETY: the tag is read only from an external pointer.
    unsafe {
        if pgrx::varatt_is_1b_e(value) {
            u32::from(pgrx::vartag_external(value)) == pg_sys::vartag_external::VARTAG_ONDISK
        } else {
            pgrx::varatt_is_4b_c(value)
        }
    }
}

/// # Safety
///
/// `value` must be a varlena that outlives the result.
unsafe fn bytes_of<'a>(value: *const varlena) -> &'a [u8] {
    // SAFETY: a varlena of any form knows its own size.
    unsafe { slice::from_raw_parts(value.cast(), pgrx::varsize_any(value)) }
}

/// # Safety
///
/// `memory` must be a memory context.
unsafe fn copy_to(memory: MemoryContext, bytes: &[u8]) -> *mut varlena {
    // SAFETY: the allocation is new and large enough.
    unsafe {
        let copy = pg_sys::MemoryContextAlloc(memory, bytes.len());
        ptr::copy_nonoverlapping(bytes.as_ptr(), copy.cast(), bytes.len());
        copy.cast()
    }
}
