//! Keeping a server error whole while it unwinds through Rust.
//!
//! When a server function fails, pgrx 0.18 copies the error with `CopyErrorData`, keeps a few of
//! its fields and panics. That loses the context, the constraint, a custom SQLSTATE and any text
//! that is not UTF-8. It also copies into the caller's memory, so an out-of-memory error can fail
//! again and again, until the server panics. So `build.rs` has the linker send this library's
//! calls of `CopyErrorData` here, where the whole error is kept in memory set aside for it.

use std::ffi::c_void;
use std::ptr;

use pgrx::pg_sys::{self, ErrorData, MemoryContext};

use super::context;

/// Room for all but the longest errors.
const SET_ASIDE: usize = 16 << 10;

/// Errors take turns between two contexts, since one that is thrown again still points to its
/// file's name in the first while it is copied to the second.
static mut CONTEXTS: [MemoryContext; 2] = [ptr::null_mut(); 2];
static mut LATEST: *mut ErrorData = ptr::null_mut();

// Without pgrx's wrappers, which would catch what these throw.
unsafe extern "C-unwind" {
    fn __real_CopyErrorData() -> *mut ErrorData;
    fn MemoryContextReset(context: MemoryContext);
    fn palloc0(bytes: usize) -> *mut c_void;
    fn ReThrowError(error: *mut ErrorData) -> !;
}

pub fn set_memory_aside() {
    let contexts = [(); 2].map(|()| context::lasting(c"graphhash error", SET_ASIDE));
    // SAFETY: only the main thread touches the variable.
    unsafe { CONTEXTS = contexts };
}

/// Keeps the error in progress, and gives pgrx one without texts, to copy and free.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn __wrap_CopyErrorData() -> *mut ErrorData {
    // SAFETY: pgrx calls this on the main thread with an error in progress, and catches any other
    // that it throws. Nothing here has a destructor for that to skip.
    unsafe {
        // The callbacks there are in frames that are gone. pgrx puts back those that are not.
        pg_sys::error_context_stack = ptr::null_mut();
        let (caller, [older, newer]) = (pg_sys::CurrentMemoryContext, CONTEXTS);
        if !older.is_null() {
            CONTEXTS = [newer, older];
            MemoryContextReset(older);
            pg_sys::CurrentMemoryContext = older;
        }
        let stub = palloc0(size_of::<ErrorData>()).cast::<ErrorData>();
        LATEST = __real_CopyErrorData();
        ((*stub).elevel, (*stub).sqlerrcode) = ((*LATEST).elevel, (*LATEST).sqlerrcode);
        pg_sys::CurrentMemoryContext = caller;
        stub
    }
}

/// The primary message of the latest error, valid until the next.
///
/// # Safety
///
/// An error must have been caught.
#[cfg(feature = "gpu")]
pub unsafe fn message<'a>() -> &'a std::ffi::CStr {
    // SAFETY: the error is kept, and its message is null or a C string.
    unsafe { (*LATEST).message.as_ref().map_or(c"", |text| std::ffi::CStr::from_ptr(text)) }
}

/// Throws the latest error again, as it was raised.
///
/// # Safety
///
/// An error must have been caught, and no Rust frame up to the server's may have a destructor.
pub unsafe fn rethrow() -> ! {
    // SAFETY: the caller makes the same promise.
    unsafe { ReThrowError(LATEST) }
}
