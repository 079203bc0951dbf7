//! An index's pages in shared buffers, with generic WAL and the free-space map.

use std::cell::{Cell, RefCell};
use std::ops::{Deref, Range};
use std::{array, ptr, thread};

use buckets::{Block, Error, Page, Pages, Result};
use pgrx::pg_sys::{
    self, Buffer, BufferAccessStrategy, ForkNumber, PageHeaderData, Relation, Snapshot,
};

use super::guard::check_for_interrupts;
use super::old_snapshot;
use super::read_ahead::ReadAhead;
use super::recent::Recent;
use super::relation::Open;

const BLOCK_BYTES: usize = pg_sys::BLCKSZ as usize;
const HEADER_BYTES: usize = size_of::<PageHeaderData>();
const _: () = assert!(HEADER_BYTES + size_of::<Page>() == BLOCK_BYTES, "blocks must be of 8 kB");

/// What the pages are opened for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Query,
    /// Nobody else can see the pages yet, so they are logged at the end, by [`Buffers::log_all`].
    Build,
    /// The same, for the empty index to which a crash resets an unlogged one.
    InitFork,
    Vacuum(BufferAccessStrategy),
}

pub struct Buffers {
    relation: Relation,
    purpose: Purpose,
    recent: Option<Recent>,
    ahead: ReadAhead,
    /// That of the scan which reads the pages, or null.
    snapshot: Snapshot,
    /// The index had at least this many blocks.
    known_count: Cell<Block>,
    /// Locking one of these again would hang beyond the reach of a cancel.
    locked: RefCell<Vec<Block>>,
}

impl Buffers {
    /// # Safety
    ///
    /// `relation` must be an index that stays open and locked for as long as the result is used.
    pub unsafe fn new(relation: Relation, purpose: Purpose) -> Self {
        Self {
            relation,
            purpose,
            // SAFETY: the caller makes the same promise.
            recent: unsafe { Recent::of(relation) }.filter(|_| purpose == Purpose::Query),
            ahead: ReadAhead::default(),
            snapshot: ptr::null_mut(),
            known_count: Cell::new(0),
            locked: RefCell::default(),
        }
    }

    /// The pages as a search reads them.
    ///
    /// # Safety
    ///
    /// As for [`Self::new`], and `snapshot` must be an MVCC snapshot that lasts as long.
    pub unsafe fn for_search(relation: Relation, snapshot: Snapshot) -> Self {
        // SAFETY: the caller makes the same promise.
        Self { snapshot, ..unsafe { Self::new(relation, Purpose::Query) } }
    }

    pub fn index(&self) -> Open {
        // SAFETY: the constructor requires it.
        unsafe { Open::new(self.relation) }
    }

    fn fork(&self) -> ForkNumber::Type {
        match self.purpose {
            Purpose::InitFork => ForkNumber::INIT_FORKNUM,
            _ => ForkNumber::MAIN_FORKNUM,
        }
    }

    /// Writes every page to the WAL.
    pub fn log_all(&self) {
        // SAFETY: the relation is open, and its pages have the standard header.
        unsafe { pg_sys::log_newpage_range(self.relation, self.fork(), 0, self.count(), true) };
    }

    fn exists(&self, block: Block) -> bool {
        block < self.known_count.get() || block < self.count()
    }

    fn read_buffer(&self, block: Block) -> Pin {
        let strategy = match self.purpose {
            Purpose::Vacuum(strategy) => strategy,
            _ => ptr::null_mut(),
        };
        let mode = pg_sys::ReadBufferMode::RBM_NORMAL;
        // SAFETY: the relation is open.
        Pin(unsafe {
            pg_sys::ReadBufferExtended(self.relation, self.fork(), block, mode, strategy)
        })
    }

    fn pin(&self, block: Block) -> Result<Pin> {
        if !self.exists(block) {
            return Err(Error::Damaged { block, fault: "the index ends before it" });
        }
        if self.locked.borrow().contains(&block) {
            return Err(Error::Damaged { block, fault: "a chain of pages leads back to it" });
        }
        let Some(recent) = self.recent else {
            return Ok(self.read_buffer(block));
        };
        Ok(recent.pin(block).map(Pin).unwrap_or_else(|| {
            let pin = self.ahead.watch(|| self.read_buffer(block));
            recent.note(block, pin.0);
            pin
        }))
    }

    fn exclusive(&self, block: Block, locked: Locked) -> Exclusive<'_> {
        self.locked.borrow_mut().push(block);
        Exclusive { locked, block, buffers: self }
    }
}

impl Pages for Buffers {
    type Shared<'a> = Locked;
    type Exclusive<'a> = Exclusive<'a>;

    fn count(&self) -> Block {
        // SAFETY: the relation is open.
        let count = unsafe { pg_sys::RelationGetNumberOfBlocksInFork(self.relation, self.fork()) };
        self.known_count.set(count);
        count
    }

    fn read(&self, block: Block) -> Result<Locked> {
        let locked = self.pin(block)?.lock(pg_sys::BUFFER_LOCK_SHARE);
        // SAFETY: the buffer is pinned, and the constructor requires the rest.
        unsafe { old_snapshot::check(self.snapshot, self.relation, locked.0.0) };
        Ok(locked)
    }

    #[inline]
    fn prefetch(&self, block: Block, bytes: Range<usize>) {
        if let Some(recent) = self.recent {
            recent.prefetch(block, HEADER_BYTES + bytes.start..HEADER_BYTES + bytes.end);
        }
    }

    #[inline]
    fn read_ahead(&self, blocks: impl IntoIterator<Item = Block>) {
        let blocks = blocks.into_iter().filter(|&block| block < self.known_count.get());
        // SAFETY: the relation is open, and never shrinks while it is.
        unsafe { self.ahead.ask(self.relation, blocks) };
    }

    fn lock(&self, block: Block) -> Result<Exclusive<'_>> {
        Ok(self.exclusive(block, self.pin(block)?.lock(pg_sys::BUFFER_LOCK_EXCLUSIVE)))
    }

    fn try_lock(&self, block: Block) -> Option<Exclusive<'_>> {
        let pin = self.pin(block).ok()?;
        // SAFETY: the buffer is pinned.
        unsafe { pg_sys::ConditionalLockBuffer(pin.0) }.then(|| self.exclusive(block, Locked(pin)))
    }

    fn extend(&self) -> Block {
        let mode = pg_sys::ExclusiveLock as pg_sys::LOCKMODE;
        // SAFETY: the relation is open, and an error releases the lock. The invalid number asks
        // for a new block.
        let block = unsafe {
            pg_sys::LockRelationForExtension(self.relation, mode);
            let pin = self.read_buffer(pg_sys::InvalidBlockNumber);
            pg_sys::UnlockRelationForExtension(self.relation, mode);
            pg_sys::BufferGetBlockNumber(pin.0)
        };
        self.known_count.set(block + 1);
        block
    }

    fn change<const N: usize>(
        &self,
        pages: [&mut Exclusive<'_>; N],
        edit: impl FnOnce([&mut Page; N]),
    ) {
        let buffers = pages.map(|page| page.locked.0.0);
        // SAFETY: the buffers are distinct and locked exclusively, and nothing borrows their pages.
        // A generic record edits copies of them, so it changes nothing unless it is finished.
        unsafe {
            if matches!(self.purpose, Purpose::Build | Purpose::InitFork) {
                edit(buffers.map(|buffer| &mut *prepare(pg_sys::BufferGetPage(buffer))));
                buffers.into_iter().for_each(|buffer| pg_sys::MarkBufferDirty(buffer));
                return;
            }
            let record = pg_sys::GenericXLogStart(self.relation);
            edit(array::from_fn(|number| {
                let flags = if is_new(pg_sys::BufferGetPage(buffers[number])) {
                    pg_sys::GENERIC_XLOG_FULL_IMAGE as i32
                } else {
                    0
                };
                &mut *prepare(pg_sys::GenericXLogRegisterBuffer(record, buffers[number], flags))
            }));
            pg_sys::GenericXLogFinish(record);
        }
    }

    fn note_room(&self, block: Block, bytes: usize) {
        // SAFETY: the relation is open.
        unsafe {
            if self.purpose != Purpose::InitFork {
                pg_sys::RecordPageWithFreeSpace(self.relation, block, bytes);
                // Searches correct the map's upper levels downward, but never upward.
                if bytes > 0 {
                    pg_sys::FreeSpaceMapVacuumRange(self.relation, block, block + 1);
                }
            }
        }
    }

    fn find_room(&self, bytes: usize) -> Option<Block> {
        if self.purpose == Purpose::InitFork {
            return None;
        }
        loop {
            // SAFETY: the relation is open.
            match unsafe { pg_sys::GetPageWithFreeSpace(self.relation, bytes) } {
                pg_sys::InvalidBlockNumber => return None,
                block if self.exists(block) => return Some(block),
                // The map is not logged, so after a crash it can be ahead of the file.
                block => self.note_room(block, 0),
            }
        }
    }

    #[inline]
    fn pause(&self) {
        check_for_interrupts();
        if let Purpose::Vacuum(_) = self.purpose {
            // SAFETY: this only sleeps.
            unsafe {
                pg_sys::vacuum_delay_point(
                    #[cfg(feature = "pg18")]
                    false,
                );
            }
        }
    }
}

/// `PageIsNew`, which the bindings for some versions lack.
///
/// # Safety
///
/// `block` must be a whole block that the caller may read.
unsafe fn is_new(block: pg_sys::Page) -> bool {
    // SAFETY: the caller vouches for the block.
    unsafe { (*block.cast::<PageHeaderData>()).pd_upper == 0 }
}

/// Gives a block the standard header, with no hole for the WAL to skip, and returns what follows.
///
/// # Safety
///
/// `block` must be a whole block that the caller may write.
unsafe fn prepare(block: pg_sys::Page) -> *mut Page {
    // SAFETY: the caller vouches for the block.
    unsafe {
        if is_new(block) {
            pg_sys::PageInit(block, BLOCK_BYTES, 0);
        }
        let header = &mut *block.cast::<PageHeaderData>();
        [header.pd_lower, header.pd_upper, header.pd_special] = [BLOCK_BYTES as u16; 3];
        block.add(HEADER_BYTES).cast()
    }
}

/// A pinned buffer.
///
/// While an error unwinds, pins and locks are left to the transaction's abort: the server has by
/// then reset state that releasing them expects.
struct Pin(Buffer);

impl Pin {
    fn lock(self, mode: u32) -> Locked {
        // SAFETY: the buffer is pinned.
        unsafe { pg_sys::LockBuffer(self.0, mode as i32) };
        Locked(self)
    }

    #[inline]
    fn page(&self) -> *const Page {
        // SAFETY: the buffer is pinned, and longer than its header.
        unsafe { pg_sys::BufferGetPage(self.0).add(HEADER_BYTES).cast() }
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if !thread::panicking() {
            // SAFETY: the pin is ours.
            unsafe { pg_sys::ReleaseBuffer(self.0) };
        }
    }
}

/// A pinned and locked buffer.
pub struct Locked(Pin);

impl Deref for Locked {
    type Target = Page;

    #[inline]
    fn deref(&self) -> &Page {
        // SAFETY: the lock keeps writers out, blocks are aligned, and any bytes are a `Page`.
        unsafe { &*self.0.page() }
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        if !thread::panicking() {
            // SAFETY: the lock is ours.
            unsafe { pg_sys::LockBuffer(self.0.0, pg_sys::BUFFER_LOCK_UNLOCK as i32) };
        }
    }
}

/// A buffer locked for writing.
pub struct Exclusive<'a> {
    locked: Locked,
    block: Block,
    buffers: &'a Buffers,
}

impl Deref for Exclusive<'_> {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.locked
    }
}

impl Drop for Exclusive<'_> {
    fn drop(&mut self) {
        self.buffers.locked.borrow_mut().retain(|&block| block != self.block);
    }
}
