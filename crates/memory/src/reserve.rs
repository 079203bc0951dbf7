//! Memory that is set aside for when the system refuses more.
//!
//! It is lent, and never handed back to the system, where another process could take it first.
//! Until it is lent nothing touches it, so it takes address space but no RAM.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use linked_list_allocator::Heap;

/// The reserve that each thread can count on.
pub const SMALL: usize = 3 << 20;

/// More than a thread needs, so that a few lasting loans do not call for another.
const REGION: Layout = Layout::new::<[u64; (4 << 20) / 8]>();
const MOST_REGIONS: usize = 300;

/// The first region, which is enough to report that there is no memory for a second.
static mut FIRST: [u64; 8 << 10] = [0; 8 << 10];

static REGIONS: Mutex<[Heap; MOST_REGIONS]> = Mutex::new([const { Heap::empty() }; MOST_REGIONS]);
/// The blocks on loan, and the threads that the reserve is known to serve. Both change only under
/// the lock, and are read without it.
static LOANS: AtomicUsize = AtomicUsize::new(0);
static SERVED: AtomicUsize = AtomicUsize::new(0);

fn regions() -> MutexGuard<'static, [Heap; MOST_REGIONS]> {
    let mut regions = REGIONS.lock().unwrap_or_else(PoisonError::into_inner);
    if regions[0].size() == 0 {
        let first = &raw mut FIRST;
        // SAFETY: this happens once, and nothing else names the static.
        unsafe { regions[0].init(first.cast(), size_of_val(&*first)) };
    }
    regions
}

/// Whether there is a reserve for so many threads, once it has been topped up if need be.
#[inline]
pub fn has_reserve(threads: usize) -> bool {
    SERVED.load(Relaxed) >= threads || top_up(threads)
}

#[cold]
fn top_up(threads: usize) -> bool {
    let mut regions = regions();
    while regions.iter().filter(|region| region.free() >= SMALL).count() < threads {
        let Some(vacant) = regions.iter_mut().find(|region| region.size() == 0) else {
            return false;
        };
        // SAFETY: the layout has a size, and the region has the new memory to itself for good.
        unsafe {
            let Some(start) = NonNull::new(System.alloc(REGION)) else { return false };
            vacant.init(start.as_ptr(), REGION.size());
        }
    }
    SERVED.store(threads, Relaxed);
    true
}

/// Null if even the reserve has no room.
#[cold]
pub(crate) fn lend(layout: Layout) -> *mut u8 {
    let mut regions = regions();
    SERVED.store(0, Relaxed);
    let block = regions.iter_mut().find_map(|region| region.allocate_first_fit(layout).ok());
    LOANS.fetch_add(block.is_some().into(), Relaxed);
    block.map_or(ptr::null_mut(), NonNull::as_ptr)
}

/// Whether a block that is in use came from [`lend`].
#[inline]
pub(crate) fn has_lent(block: *mut u8) -> bool {
    LOANS.load(Relaxed) > 0 && regions().iter().any(|region| holds(region, block))
}

/// # Safety
///
/// `block` must be from [`lend`], with this layout, and must not be used again.
#[cold]
pub(crate) unsafe fn take_back(block: *mut u8, layout: Layout) {
    if let Some(region) = regions().iter_mut().find(|region| holds(region, block)) {
        // SAFETY: the caller vouches for the block, and it lies in this region.
        unsafe { region.deallocate(NonNull::new_unchecked(block), layout) };
        LOANS.fetch_sub(1, Relaxed);
    }
}

fn holds(region: &Heap, block: *mut u8) -> bool {
    region.size() > 0 && (region.bottom()..region.top()).contains(&block)
}
