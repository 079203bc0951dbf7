//! Pages in memory, with a log of their changes and checks on how they are locked.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use buckets::{Block, Error, Page, Pages, Result};
use bytemuck::{Zeroable, bytes_of, pod_read_unaligned};

/// The pages that one atomic change wrote.
pub type Change = Vec<(Block, Arc<Page>)>;

/// What the processes of one server share.
#[derive(Clone, Default)]
pub struct State {
    pub pages: Vec<Arc<Page>>,
    /// The free-space map.
    pub room: BTreeMap<Block, usize>,
    pub log: Vec<Change>,
    /// Processes never take turns during a shared lock, so only exclusive ones are listed.
    pub locked: BTreeSet<Block>,
}

impl State {
    pub fn grow(&mut self, count: usize) {
        let count = count.max(self.pages.len());
        self.pages.resize_with(count, || Arc::new(Page::zeroed()));
    }

    pub fn apply(&mut self, change: Change) {
        for (block, page) in &change {
            self.grow(*block as usize + 1);
            self.pages[*block as usize] = page.clone();
        }
        self.log.push(change);
    }
}

#[derive(Default)]
pub struct Storage(Mutex<State>);

impl Storage {
    pub fn new(state: State) -> Self {
        Self(Mutex::new(state))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A moment at which other processes may run.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    BeforeAccess,
    /// The page is locked, so they must.
    Blocked,
}

/// For a process that has the server to itself.
pub fn alone(moment: Moment) {
    assert!(moment != Moment::Blocked, "a lock was never released");
}

/// A lock's place in the order that rules out deadlock.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Rank {
    Bucket(u64),
    Directory(u64),
    Meta,
    /// Nothing may be waited for while this is held, and it may not be waited for with anything.
    Solitary,
}

impl Rank {
    fn of(page: &Page) -> Self {
        let bytes = bytes_of(page);
        let owner = pod_read_unaligned(&bytes[8..16]);
        match pod_read_unaligned::<u16>(&bytes[..2]) {
            1 => Self::Meta,
            2 => Self::Directory(owner),
            3 => Self::Bucket(owner / 64),
            _ => Self::Solitary,
        }
    }

    fn may_wait_for(self, wanted: Self) -> bool {
        match (self, wanted) {
            (Self::Bucket(own), Self::Bucket(other)) => own == other,
            _ => self < wanted && wanted != Self::Solitary,
        }
    }
}

/// One process's view of a [`Storage`].
pub struct Memory<'a> {
    storage: &'a Storage,
    interleave: &'a dyn Fn(Moment),
    held: RefCell<Vec<(Block, Rank)>>,
    /// The pages read since the process last held no lock.
    reads_under_lock: Cell<u32>,
    /// A damaged pointer can lead anywhere.
    pub checks_lock_order: bool,
}

impl<'a> Memory<'a> {
    pub fn new(storage: &'a Storage, interleave: &'a dyn Fn(Moment)) -> Self {
        Self {
            storage,
            interleave,
            held: RefCell::default(),
            reads_under_lock: Cell::new(0),
            checks_lock_order: true,
        }
    }

    /// The state, once others have had their chance to change it.
    fn access(&self) -> MutexGuard<'_, State> {
        (self.interleave)(Moment::BeforeAccess);
        self.storage.state()
    }

    fn wait_for(&self, block: Block) -> Result<Arc<Page>> {
        let damaged = |fault| Error::Damaged { block, fault };
        if self.held.borrow().iter().any(|&(own, _)| own == block) {
            return Err(damaged("it is locked already"));
        }
        let mut state = self.access();
        loop {
            let page = state.pages.get(block as usize);
            let page = page.ok_or(damaged("it does not exist"))?;
            for &(own, rank) in self.held.borrow().iter() {
                assert!(
                    !self.checks_lock_order || rank.may_wait_for(Rank::of(page)),
                    "block {block}, {:?}, is waited for with block {own}, {rank:?}",
                    Rank::of(page)
                );
            }
            if !state.locked.contains(&block) {
                return Ok(page.clone());
            }
            drop(state);
            (self.interleave)(Moment::Blocked);
            state = self.storage.state();
        }
    }

    fn hold(&self, block: Block, page: Arc<Page>, rank: Rank) -> Guard<'_> {
        if self.held.borrow().is_empty() {
            self.reads_under_lock.set(0);
        }
        self.held.borrow_mut().push((block, rank));
        Guard { memory: self, block, page }
    }

    fn hold_exclusively(&self, block: Block, page: Arc<Page>) -> Guard<'_> {
        self.storage.state().locked.insert(block);
        let rank = Rank::of(&page);
        self.hold(block, page, rank)
    }
}

impl Pages for Memory<'_> {
    type Shared<'a>
        = Guard<'a>
    where
        Self: 'a;
    type Exclusive<'a>
        = Guard<'a>
    where
        Self: 'a;

    fn count(&self) -> Block {
        self.storage.state().pages.len() as Block
    }

    fn read(&self, block: Block) -> Result<Guard<'_>> {
        let reads = self.reads_under_lock.get() + u32::from(!self.held.borrow().is_empty());
        assert!(reads <= 1, "a walk under a lock cannot be cancelled");
        self.reads_under_lock.set(reads);
        // A standby's replay locks pages in any order, so a reader must hold only one.
        Ok(self.hold(block, self.wait_for(block)?, Rank::Solitary))
    }

    fn lock(&self, block: Block) -> Result<Guard<'_>> {
        Ok(self.hold_exclusively(block, self.wait_for(block)?))
    }

    fn try_lock(&self, block: Block) -> Option<Guard<'_>> {
        let state = self.access();
        let page = state.pages.get(block as usize)?.clone();
        let is_free = !state.locked.contains(&block);
        drop(state);
        is_free.then(|| self.hold_exclusively(block, page))
    }

    fn extend(&self) -> Block {
        let mut state = self.access();
        let block = state.pages.len();
        state.grow(block + 1);
        block as Block
    }

    fn change<const N: usize>(
        &self,
        guards: [&mut Guard<'_>; N],
        edit: impl FnOnce([&mut Page; N]),
    ) {
        assert!(N <= 4, "a generic WAL record takes four pages");
        let mut guards = guards;
        edit(guards.each_mut().map(|own| Arc::make_mut(&mut own.page)));
        let change = guards.map(|own| (own.block, own.page.clone()));
        self.access().apply(change.into());
    }

    fn note_room(&self, block: Block, bytes: usize) {
        // As coarse as PostgreSQL's map.
        match bytes / 32 * 32 {
            0 => self.access().room.remove(&block),
            bytes => self.access().room.insert(block, bytes),
        };
    }

    fn find_room(&self, bytes: usize) -> Option<Block> {
        let state = self.access();
        let mut existing = state.room.range(..state.pages.len() as Block);
        existing.find_map(|(&block, &room)| (room >= bytes).then_some(block))
    }

    fn pause(&self) {
        let held = self.held.borrow();
        assert!(held.is_empty(), "a pause with these locked: {held:?}");
    }
}

pub struct Guard<'a> {
    memory: &'a Memory<'a>,
    block: Block,
    page: Arc<Page>,
}

impl Deref for Guard<'_> {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.page
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let Memory { held, storage, .. } = self.memory;
        held.borrow_mut().retain(|&(own, _)| own != self.block);
        storage.state().locked.remove(&self.block);
    }
}
