//! Guessing which shared buffer holds a block.
//!
//! A search touches thousands of pages, each briefly, so its time goes in cache misses: in the
//! buffer table, then the buffer's header, then the page, one after another. A backend that
//! remembers where it last found a block skips the first, and can start the others early for many
//! pages at once. The server verifies every guess, so a wrong one costs only time.

use std::ops::Range;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

use pgrx::pg_sys::{self, BlockNumber, Buffer, Relation};

use super::relation::{self, Event};

/// Blocks remembered, for all indexes together: 512 kB, touched only as it is used.
const SLOTS: usize = 1 << 17;

/// One pin in this many goes the ordinary way, as only that tells the server that a page is hot.
const ORDINARY_EVERY: u32 = 32;

// Atomic only to be safely mutable: no other thread comes here.
static BUFFERS: [AtomicI32; SLOTS] = [const { AtomicI32::new(0) }; SLOTS];
static PINS: AtomicU32 = AtomicU32::new(0);

/// The guesses for the main fork of one relation.
#[derive(Clone, Copy)]
pub struct Recent {
    relation: Relation,
    /// Spreads different relations over the slots.
    shift: u32,
}

impl Recent {
    /// Returns `None` for a temporary relation, which is not in shared buffers.
    ///
    /// # Safety
    ///
    /// `relation` must stay open for as long as the result is used.
    pub unsafe fn of(relation: Relation) -> Option<Self> {
        // SAFETY: the caller makes the same promise.
        let (persistence, oid) =
            unsafe { ((*(*relation).rd_rel).relpersistence, (*relation).rd_id) };
        let shift = oid.to_u32().wrapping_mul(0x9E37_79B9) >> 8;
        (persistence as u8 != pg_sys::RELPERSISTENCE_TEMP).then_some(Self { relation, shift })
    }

    #[inline]
    fn slot(self, block: BlockNumber) -> &'static AtomicI32 {
        &BUFFERS[block.wrapping_add(self.shift) as usize % SLOTS]
    }

    #[inline]
    fn guess(self, block: BlockNumber) -> Option<Buffer> {
        Some(self.slot(block).load(Relaxed)).filter(|&buffer| buffer > 0)
    }

    /// Remembers a shared buffer.
    pub fn note(self, block: BlockNumber, buffer: Buffer) {
        self.slot(block).store(buffer, Relaxed);
    }

    /// Pins the buffer where `block` was last seen, if it is still there.
    #[inline]
    pub fn pin(self, block: BlockNumber) -> Option<Buffer> {
        // A congruential sequence, so that no pattern of reads always spares the same pages.
        let draw = PINS.load(Relaxed).wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        PINS.store(draw, Relaxed);
        let buffer = self.guess(block).filter(|_| draw > u32::MAX / ORDINARY_EVERY)?;
        // SAFETY: the relation is open, and the buffer's number came from the server.
        unsafe {
            #[cfg(any(feature = "pg14", feature = "pg15"))]
            let file = (*self.relation).rd_node;
            #[cfg(not(any(feature = "pg14", feature = "pg15")))]
            let file = (*self.relation).rd_locator;
            pg_sys::ReadRecentBuffer(file, pg_sys::ForkNumber::MAIN_FORKNUM, block, buffer).then(
                || {
                    relation::count(self.relation, Event::BufferHit);
                    buffer
                },
            )
        }
    }

    /// Starts loading the guessed buffer's header, its page's first line, and `bytes` of the page.
    #[inline]
    pub fn prefetch(self, block: BlockNumber, bytes: Range<usize>) {
        let Some(buffer) = self.guess(block) else {
            return;
        };
        let number = buffer as usize - 1;
        // SAFETY: these pointers are set when the server starts, and never change.
        let (headers, pages) = unsafe { (pg_sys::BufferDescriptors, pg_sys::BufferBlocks) };
        prefetch_line(headers.wrapping_add(number).cast());
        let page = pages.wrapping_add(number * pg_sys::BLCKSZ as usize);
        prefetch_line(page.cast());
        for offset in bytes.step_by(64) {
            prefetch_line(page.wrapping_add(offset).cast());
        }
    }
}

#[inline(always)]
fn prefetch_line(address: *const i8) {
    // SAFETY: a prefetch reads nothing, and cannot fault.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
