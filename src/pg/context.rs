//! Making memory contexts.

use std::ffi::CStr;

use pgrx::pg_sys::{self, MemoryContext};

/// A context within the current one, with which it goes after an error.
pub fn child(name: &'static CStr) -> MemoryContext {
    // SAFETY: only the main thread touches the variable.
    create(unsafe { pg_sys::CurrentMemoryContext }, name, 0)
}

/// A context for the life of the process, which keeps `bytes` even when it is reset.
pub fn lasting(name: &'static CStr, bytes: usize) -> MemoryContext {
    // SAFETY: as above.
    create(unsafe { pg_sys::TopMemoryContext }, name, bytes)
}

fn create(parent: MemoryContext, name: &'static CStr, kept: usize) -> MemoryContext {
    let [first, most] = [pg_sys::ALLOCSET_DEFAULT_INITSIZE, pg_sys::ALLOCSET_DEFAULT_MAXSIZE];
    // SAFETY: the parent is a context, and the name is static.
    unsafe {
        pg_sys::AllocSetContextCreateInternal(parent, name.as_ptr(), kept, first as _, most as _)
    }
}
