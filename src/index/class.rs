//! What an operator class gives the access method.
//!
//! Its support function returns a [`Support`], through which builds, inserts, scans and vacuums
//! reach an index without knowing its type.

use std::any::Any;
use std::num::NonZeroU32;
use std::rc::Rc;

use buckets::scheme::{Class, Recipe, Stage};
use buckets::store::{Filter, Rank, Store};
use buckets::{
    Builder, Checker, Index, Means, Result, RowId, Search, Shape, TableStages, Vacuumed, Writer,
};
use pgrx::PgMemoryContexts;
use pgrx::pg_sys::{self, Datum, ScanKeyData};

use super::columns;
use super::cost::Work;
use super::error::InIndex;
use super::prefilter::Prefilter;
use super::table::Table;
use crate::pg::buffer::Buffers;
use crate::pg::pool;
use crate::pg::relation::Open;
use crate::pg::temporary::TemporaryFile;

pub type Stages = Vec<Box<dyn Stage<Buffers>>>;

/// The half of a class that knows PostgreSQL. Its functions raise their own errors.
pub trait OperatorClass: Class + Sized {
    /// The SQL type.
    const TYPE: &str;
    /// Each operator's strategy number, purpose, name and right type, as the catalog has them.
    const OPERATORS: &str;
    /// How the work of a search grows, for the planner.
    const WORK: Work;

    /// How to build `index`, by its column and its options.
    fn recipe(index: Open) -> Box<dyn Recipe<Self::Value>>;

    /// Passes a value to `read`, if it suits an index of this `width`.
    ///
    /// # Safety
    ///
    /// `datum` must be of the class's type.
    unsafe fn with_value<T>(
        index: Open,
        width: usize,
        datum: Datum,
        read: impl FnOnce(&Self::Value) -> T,
    ) -> T;

    /// What a scan's conditions and ORDER BY keys ask for, or `None` if no row can satisfy them.
    ///
    /// # Safety
    ///
    /// The keys must be the executor's, for the class's operators.
    unsafe fn query(index: Open, width: usize, keys: [&[ScanKeyData]; 2]) -> Option<Self::Query>;

    /// Whether [`Self::query`] can search for a key, which it would otherwise refuse.
    ///
    /// # Safety
    ///
    /// The key must be the executor's, for one of the class's operators.
    unsafe fn can_search(_width: usize, _key: &ScanKeyData) -> bool {
        true
    }

    /// The stages that fetch rows from the table. The last computes what the operators would.
    fn verification(query: Rc<Self::Query>, table: Rc<Table>, width: usize) -> Stages;
}

/// Is given each row of a table, with the values of the index's columns.
pub type Visit<'a> = &'a mut dyn FnMut(RowId, Values);
pub type Values<'a> = &'a [Option<Datum>];
pub type TableScan<'a> = &'a mut dyn FnMut(Visit);

/// An operator class, with its type forgotten.
pub struct Support {
    pub class: u32,
    pub operators: &'static str,
    pub work: Work,
    pub open: fn(Buffers) -> Result<Box<dyn AnyIndex>>,
    /// Builds an index of the rows that `scan` visits, and reports those that are in buckets.
    pub build: unsafe fn(Buffers, TableScan, progress: &dyn Fn(u64)) -> Buffers,
}

impl Support {
    pub const fn of<C: OperatorClass>() -> Self {
        let open = |pages| Ok(Box::new(open::<C>(pages)?) as _);
        Self { class: C::ID, operators: C::OPERATORS, work: C::WORK, open, build: build::<C> }
    }
}

pub fn open<C: OperatorClass>(pages: Buffers) -> Result<Index<C, Buffers>> {
    let columns = columns::count(pages.index());
    Index::open(pages, columns)
}

/// Starts a search, with the stages that read the `table`.
pub fn search<C: OperatorClass>(
    index: &Index<C, Buffers>,
    (query, filter): (&Rc<C::Query>, Filter),
    candidates: Option<NonZeroU32>,
    table: Rc<Table>,
) -> Search<'static, Buffers> {
    // A screened search fetches its rows before it does much else.
    let first = (C::WORK == Work::Bounded).then(|| Box::new(Prefilter(table.clone())) as _);
    let last = C::verification(query.clone(), table, index.store.width());
    let stages = TableStages { first: first.into_iter().collect(), last };
    Search::new(index, query, filter, candidates, stages).in_index(index.store.pages.index())
}

pub struct Searching {
    pub search: Search<'static, Buffers>,
    /// Of the class's own type.
    pub query: Rc<dyn Any>,
}

/// An open index of any class. Every datum given to it must be of its column's type.
pub trait AnyIndex {
    fn store(&self) -> &Store<Buffers>;

    fn describe(&self) -> (&'static str, Shape);

    fn vacuum(&self, is_dead: &mut dyn FnMut(RowId) -> bool) -> Vacuumed;

    /// `writer` is whatever the last insert left there. Returns the bytes that it then holds.
    unsafe fn insert(&self, writer: &mut Box<dyn Any>, row: RowId, values: Values) -> usize;

    /// Checks the index's structure, and returns what checks a row of a snapshot already taken.
    unsafe fn checker(&self) -> Box<dyn Fn(RowId, Values) + '_>;

    /// As for [`OperatorClass::can_search`].
    unsafe fn can_search(&self, key: &ScanKeyData) -> bool;

    /// As for [`OperatorClass::query`].
    unsafe fn search(
        &self,
        keys: [&[ScanKeyData]; 2],
        filter: Filter,
        candidates: Option<NonZeroU32>,
        table: Rc<Table>,
    ) -> Option<Searching>;
}

impl<C: OperatorClass> AnyIndex for Index<C, Buffers> {
    fn store(&self) -> &Store<Buffers> {
        &self.store
    }

    fn describe(&self) -> (&'static str, Shape) {
        (self.scheme.name(), Shape::of(self).in_index(self.store.pages.index()))
    }

    fn vacuum(&self, is_dead: &mut dyn FnMut(RowId) -> bool) -> Vacuumed {
        buckets::vacuum(self, is_dead).in_index(self.store.pages.index())
    }

    unsafe fn insert(&self, writer: &mut Box<dyn Any>, row: RowId, values: Values) -> usize {
        if !writer.is::<Writer<C>>() {
            *writer = Box::new(Writer::<C>::default());
        }
        let writer: &mut Writer<C> = writer.downcast_mut().expect("it was just checked");
        let (index, width) = (self.store.pages.index(), self.store.width());
        // SAFETY: the caller vouches for the value.
        unsafe {
            with_row::<C>(index, width, values, |v, ranks| writer.insert(self, row, v, ranks))
        }
        .in_index(index);
        writer.bytes()
    }

    unsafe fn checker(&self) -> Box<dyn Fn(RowId, Values) + '_> {
        let (index, width) = (self.store.pages.index(), self.store.width());
        let checker = Checker::new(self).in_index(index);
        Box::new(move |row, values| {
            // SAFETY: the caller vouches for the values.
            unsafe {
                with_row::<C>(index, width, values, |v, ranks| checker.check(self, row, v, ranks))
            }
            .in_index(index);
        })
    }

    unsafe fn can_search(&self, key: &ScanKeyData) -> bool {
        // SAFETY: the caller vouches for the key.
        unsafe { C::can_search(self.store.width(), key) }
    }

    unsafe fn search(
        &self,
        keys: [&[ScanKeyData]; 2],
        filter: Filter,
        candidates: Option<NonZeroU32>,
        table: Rc<Table>,
    ) -> Option<Searching> {
        // SAFETY: the caller vouches for the keys.
        let query =
            Rc::new(unsafe { C::query(self.store.pages.index(), self.store.width(), keys) }?);
        Some(Searching { search: search(self, (&query, filter), candidates, table), query })
    }
}

/// # Safety
///
/// `values` must be those of the columns of `index`.
unsafe fn with_row<C: OperatorClass>(
    index: Open,
    width: usize,
    values: Values,
    read: impl FnOnce(Option<&C::Value>, &[Rank]) -> Result<()>,
) -> Result<()> {
    // SAFETY: the caller makes the same promise.
    unsafe {
        let ranks = columns::ranks(index, values);
        match values[0] {
            Some(datum) => C::with_value(index, width, datum, |value| read(Some(value), &ranks)),
            None => read(None, &ranks),
        }
    }
}

/// # Safety
///
/// The pages must be empty, and `scan` must pass values of the class's type.
unsafe fn build<C: OperatorClass>(
    pages: Buffers,
    scan: TableScan,
    progress: &dyn Fn(u64),
) -> Buffers {
    let (index, columns) = (pages.index(), columns::count(pages.index()));
    let (recipe, mut nonce) = (C::recipe(index), 0_u64);
    let width = recipe.settings().width as usize;
    // SAFETY: the index, the present memory context and the resource owner outlast the build.
    unsafe {
        // From the system, since a generator seeded in the postmaster would repeat in every backend.
        let is_drawn = pg_sys::pg_strong_random((&raw mut nonce).cast(), size_of::<u64>());
        assert!(is_drawn, "could not generate a random number");
        let (memory, context) =
            (pg_sys::maintenance_work_mem as usize * 1024, pg_sys::CurrentMemoryContext);
        let temporary = || PgMemoryContexts::For(context).switch_to(|_| TemporaryFile::new());
        let means = Means { memory, temporary, threads: (pool::count() > 1).then_some(pool::pool) };
        let mut builder =
            Builder::<C, _, _, _>::new(pages, recipe, columns, nonce, means).in_index(index);
        scan(&mut |row, values| {
            with_row::<C>(index, width, values, |value, ranks| builder.add(row, value, ranks))
                .in_index(index);
        });
        builder.finish(progress).in_index(index).store.pages
    }
}
