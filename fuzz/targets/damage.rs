//! What the targets of index pages share: making a small valid index, damaging it and working on it.
//!
//! The input's first byte chooses an index, and each six after that overwrite two of its bytes.

#[path = "../../crates/buckets/tests/model/memory.rs"]
mod memory;

use std::borrow::Borrow;
use std::cell::Cell;
use std::io::Cursor;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::sync::Arc;

use buckets::scheme::{Answer, Candidate, Class, Demand, Progress, Recipe, Stage};
use buckets::store::{Filter, Rank, Ranks, Store};
use buckets::{Builder, Checker, Means, Result, RowId, Search, Shape, TableStages, Writer};

use memory::{Memory, State, Storage, alone};

type Index<'a, D> = buckets::Index<<D as Data>::Class, Memory<'a>>;
type Value<D> = <<D as Data>::Class as Class>::Value;

/// Far more page accesses than any of the work needs.
const MAX_STEPS: u32 = 100_000;

/// The values of an index, and the searches of it. Their `width` is what its metapage says.
pub trait Data {
    type Class: Class;

    fn value(number: u16, width: usize) -> impl Borrow<Value<Self>>;
    fn queries(width: usize) -> Vec<<Self::Class as Class>::Query>;
}

/// An index with NULLs, holes and free pages, in which one more copy of value 0 causes a split.
pub struct Sample<D> {
    data: PhantomData<D>,
    columns: usize,
    state: State,
}

fn row(number: u16) -> RowId {
    RowId([0, 0, number])
}

impl<D: Data> Sample<D> {
    /// Format 3 has a filter column. Format 2 can only be grown from an empty index.
    pub fn new(recipe: Box<dyn Recipe<Value<D>>>, format: u32, rows: u16) -> Self {
        let (storage, columns) = (Storage::default(), usize::from(format == 3));
        let (pages, temporary) = (|| Memory::new(&storage, &alone), || Cursor::new(Vec::new()));
        let mut sample = Self { data: PhantomData, columns, state: State::default() };
        let means = Means { memory: usize::MAX, temporary, threads: None };
        let width = recipe.settings().width as usize;
        let builder = Builder::new(pages(), recipe, columns, 1, means);
        let mut builder: Builder<D::Class, _, _, _> = builder.unwrap();
        let built = if format == 3 { rows } else { 0 };
        for number in 0..built {
            let value = (number % 20 != 19).then(|| D::value(number, width));
            let value = value.as_ref().map(Borrow::borrow);
            builder.add(row(number), value, &sample.ranks(number)).unwrap();
        }
        builder.finish(&|_| ()).unwrap();
        if format == 2 {
            to_format_2(&mut storage.state());
        }
        let index = Index::<D>::open(pages(), columns).unwrap();
        assert_eq!(index.store.format_version(), format);
        (built..rows).for_each(|number| sample.insert(&index, number, number).unwrap());

        let buckets = Shape::of(&index).unwrap().buckets;
        buckets::vacuum(&index, &mut |row| row.0[2] % 5 == 1).unwrap();
        for number in rows.. {
            storage.state().log.clear();
            sample.state = storage.state().clone();
            if sample.insert(&index, number, 0).and(Shape::of(&index)).unwrap().buckets > buckets {
                break;
            }
        }
        sample
    }

    /// Work on a damaged index may fail or miss rows, but it never panics and it always ends.
    pub fn fuzz(samples: &[Self], input: &[u8]) {
        let Some((&choice, edits)) = input.split_first() else { return };
        let sample = &samples[usize::from(choice) % samples.len()];
        let mut state = sample.state.clone();
        edits.as_chunks().0.iter().for_each(|edit| damage(&mut state, edit));

        let (storage, steps) = (Storage::new(state), Cell::new(0));
        let count_step = |moment| {
            alone(moment);
            assert!(steps.replace(steps.get() + 1) < MAX_STEPS, "an endless loop");
        };
        let mut pages = Memory::new(&storage, &count_step);
        pages.checks_lock_order = false;
        let Ok(index) = Index::<D>::open(pages, sample.columns) else { return };
        // A server goes on after an error, so each runs whatever became of the last.
        let _ = sample.check(&index);
        let _ = sample.search(&index, NonZeroU32::new(u32::from(choice >> 7) * 5));
        let _ = (0..3).try_for_each(|number| sample.insert(&index, 1000 + number, number));
        // This leaves some buckets nearly as they were, or sparse, or empty.
        let sixteenths_dead = (usize::from(choice) / samples.len() % 17) as u16;
        let _ = buckets::vacuum(&index, &mut |row| row.0[2] % 16 < sixteenths_dead);
        let _ = sample.check(&index);
    }

    fn ranks(&self, number: u16) -> Vec<Rank> {
        vec![Rank::new(u64::from(number % 4)); self.columns]
    }

    fn insert(&self, index: &Index<D>, number: u16, value: u16) -> Result<()> {
        let value = D::value(value, index.store.width());
        Writer::default().insert(index, row(number), Some(value.borrow()), &self.ranks(number))
    }

    fn search(&self, index: &Index<D>, candidates: Option<NonZeroU32>) -> Result<()> {
        for query in D::queries(index.store.width()) {
            let conditions = (0..self.columns).map(|column| (column, Ranks::Between(1..=3)));
            let filter = Filter { conditions: conditions.collect(), ..Filter::default() };
            let stages = TableStages { first: Vec::new(), last: vec![Box::new(AllVisible)] };
            let mut search = Search::new(index, &query, filter, candidates, stages)?;
            while search.next(&index.store)?.is_some() {}
        }
        Ok(())
    }

    fn check(&self, index: &Index<D>) -> Result<()> {
        let value = D::value(0, index.store.width());
        Checker::new(index)?.check(index, row(0), Some(value.borrow()), &self.ranks(0))
    }
}

/// Makes an empty index what release 0.1.0 would have built.
fn to_format_2(state: &mut State) {
    let mut meta = *state.pages[0];
    let body = &mut bytemuck::bytes_of_mut(&mut meta)[16..];
    body[4..8].copy_from_slice(&2_u32.to_ne_bytes());
    body[88..].fill(0);
    state.apply(vec![(0, meta.into())]);
}

fn damage(state: &mut State, &[block, place, low, high, first, second]: &[u8; 6]) {
    let block = usize::from(block) % state.pages.len();
    let bytes = bytemuck::bytes_of_mut(Arc::make_mut(&mut state.pages[block]));
    // Most of a page is codes, which any value suits. The structure is near its start.
    let span = [16, 64, 512, bytes.len() - 1][usize::from(place % 4)];
    let offset = usize::from(u16::from_le_bytes([low, high])) % span;
    bytes[offset..][..2].copy_from_slice(&[first, second]);
}

struct AllVisible;

impl<P> Stage<P> for AllVisible {
    fn demand(&self, _: Progress) -> Option<Demand> {
        Some(Demand { share: 1, ..Demand::ONE })
    }

    fn run(&mut self, _: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        for (candidate, answer) in rows {
            *answer = Answer::Exact(vec![candidate.row.0[2].into()]);
        }
        Ok(())
    }
}
