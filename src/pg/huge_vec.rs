//! A growing array in the server's memory that may pass 1 GB.

use std::ops::{Deref, DerefMut};
use std::slice;

use bytemuck::Pod;
use pgrx::pg_sys;

/// Short arrays then grow once, and not item by item.
const FIRST_BYTES: usize = 256;

/// It stays in the memory context where it began, and must not outlive it.
pub struct HugeVec<T> {
    items: *mut T,
    len: usize,
    capacity: usize,
}

impl<T: Pod> HugeVec<T> {
    /// An empty array in the current memory context.
    pub fn new() -> Self {
        const { assert!(align_of::<T>() <= pg_sys::MAXIMUM_ALIGNOF as usize) };
        Self {
            // SAFETY: any size may be asked for, and failure is an error.
            items: unsafe { pg_sys::palloc(0) }.cast(),
            len: 0,
            capacity: 0,
        }
    }

    /// Appends the items whose bytes these are, at any alignment.
    pub fn extend_from_bytes(&mut self, bytes: &[u8]) {
        assert!(bytes.len().is_multiple_of(size_of::<T>()));
        let len = self.len + bytes.len() / size_of::<T>();
        // SAFETY: once enlarged, the allocation has room for `len` items, and any bytes are a `T`.
        unsafe {
            if len > self.capacity {
                let capacity = len.max(2 * self.capacity).max(FIRST_BYTES / size_of::<T>());
                self.items =
                    pg_sys::repalloc_huge(self.items.cast(), capacity * size_of::<T>()).cast();
                self.capacity = capacity;
            }
            let end = self.items.add(self.len).cast::<u8>();
            end.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        }
        self.len = len;
    }

    pub fn extend_from_slice(&mut self, items: &[T]) {
        self.extend_from_bytes(bytemuck::cast_slice(items));
    }
}

impl<T> Deref for HugeVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised.
        unsafe { slice::from_raw_parts(self.items, self.len) }
    }
}

impl<T> DerefMut for HugeVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` items are initialised, and only `self` points to them.
        unsafe { slice::from_raw_parts_mut(self.items, self.len) }
    }
}

impl<T> Drop for HugeVec<T> {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and its memory context is still there.
        unsafe { pg_sys::pfree(self.items.cast()) };
    }
}
