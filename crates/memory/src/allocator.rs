//! The system's allocator, with the reserve behind it and a count of the bytes in use.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::fallible::MAY_REFUSE;
use crate::reserve;

/// For `#[global_allocator]`.
pub struct Allocator;

static IN_USE: AtomicUsize = AtomicUsize::new(0);

/// The bytes that all threads hold from the [`Allocator`].
pub fn in_use() -> usize {
    IN_USE.load(Relaxed)
}

/// What the system gave, or else a loan. Null is a refusal.
#[inline]
fn or_loan(block: *mut u8, layout: Layout) -> *mut u8 {
    let block = if block.is_null() && !MAY_REFUSE.get() { reserve::lend(layout) } else { block };
    if !block.is_null() {
        IN_USE.fetch_add(layout.size(), Relaxed);
    }
    block
}

// SAFETY: each block is the system's or the reserve's, and goes back to the one that it came from.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller makes the same promise.
        or_loan(unsafe { System.alloc(layout) }, layout)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller makes the same promise.
        unsafe {
            if reserve::has_lent(block) {
                reserve::take_back(block, layout);
            } else {
                System.dealloc(block, layout);
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block and the size. A refusal leaves the block as it
        // was, and a new block does not overlap it.
        unsafe {
            if !reserve::has_lent(block) {
                let resized = System.realloc(block, layout, size);
                if !resized.is_null() {
                    IN_USE.fetch_add(size.wrapping_sub(layout.size()), Relaxed);
                    return resized;
                }
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
