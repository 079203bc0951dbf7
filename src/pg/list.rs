//! The server's lists.

use std::{ptr, slice};

use pgrx::pg_sys::{self, List};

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

/// A list in the current memory context.
pub fn of<T>(items: impl IntoIterator<Item = *mut T>) -> *mut List {
    // SAFETY: the list is null or one of pointers, and these are only stored.
    items
        .into_iter()
        .fold(ptr::null_mut(), |list, item| unsafe { pg_sys::lappend(list, item.cast()) })
}

/// A new list with any items that `instead` gives in place of each, unless it gives none at all.
///
/// # Safety
///
/// As for [`pointers`].
pub unsafe fn replace<T>(
    list: *mut List,
    mut instead: impl FnMut(*mut T) -> Option<Vec<*mut T>>,
) -> Option<*mut List> {
    // SAFETY: the caller makes the same promise.
    let mut items = unsafe { pointers::<T>(list) };
    let (first, new) =
        items.by_ref().enumerate().find_map(|(at, item)| Some((at, instead(item)?)))?;
    let rest = items.flat_map(|item| instead(item).unwrap_or_else(|| vec![item]));
    // SAFETY: as above.
    Some(of(unsafe { pointers(list) }.take(first).chain(new).chain(rest)))
}
