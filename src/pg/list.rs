//! Reading the server's lists.

use std::slice;

use pgrx::pg_sys::List;

/// # Safety
///
/// `list` must be null or a list of pointers to `T`, and must not change while it is read.
pub unsafe fn pointers<T>(list: *mut List) -> impl Iterator<Item = *mut T> {
    // SAFETY: the caller vouches for the list, which has `length` cells.
    unsafe {
        let cells =
            list.as_ref().map(|list| slice::from_raw_parts(list.elements, list.length as _));
        cells.unwrap_or_default().iter().map(|cell| cell.ptr_value.cast())
    }
}
