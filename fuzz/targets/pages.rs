//! Work on a damaged index may fail or miss rows, but it never panics and it always ends.
//!
//! The input's first byte chooses a small valid index, and each six after that overwrite two of
//! its bytes.

#![no_main]

#[path = "../../crates/buckets/tests/model/memory.rs"]
mod memory;

use std::cell::Cell;
use std::io::Cursor;
use std::num::NonZeroU32;
use std::sync::{Arc, LazyLock};

use buckets::scheme::matrix::{Goal, Query};
use buckets::scheme::{
    Answer, Candidate, Demand, Form, FourierOptions, NodeMatrix, Progress, Stage,
};
use buckets::store::{Filter, Rank, Ranks, Store};
use buckets::{Builder, Checker, Means, Result, RowId, Search, Shape, TableStages, Writer};
use ndarray::Array2;
use transport::Costs;

use memory::{Memory, State, Storage, alone};

type Index<'a> = buckets::Index<NodeMatrix, Memory<'a>>;

/// Far more page accesses than any of the work needs.
const MAX_STEPS: u32 = 100_000;

/// One has buckets of a single page. One has long chains, and two directory pages. The last two
/// have the `fourier` hash, in each form.
static SAMPLES: LazyLock<[State; 4]> = LazyLock::new(|| {
    let fourier = |form| sample(4, Some(FourierOptions { form, ..FourierOptions::default() }), 200);
    [sample(4, None, 200), sample(1024, None, 50), fourier(Form::Plain), fourier(Form::Learned)]
});

fn row(number: u16) -> RowId {
    RowId([0, 0, number])
}

fn ranks(number: u16) -> [Rank; 1] {
    [Rank::new(u64::from(number % 4))]
}

fn graph(number: u16, width: usize) -> Array2<f32> {
    let number = usize::from(number);
    let value = |(node, column)| ((number * 7 + node * 3 + column % 5) % 23) as f32 - 9.0;
    Array2::from_shape_fn((1 + number % 2, width), value)
}

/// An index with NULLs, holes and free pages, in which one more copy of graph 0 causes a split.
fn sample(width: usize, fourier: Option<FourierOptions>, rows: u16) -> State {
    let storage = Storage::default();
    let (pages, temporary) = (Memory::new(&storage, &alone), || Cursor::new(Vec::new()));
    let mut builder = Builder::new(
        pages,
        NodeMatrix::recipe(width, fourier),
        1,
        1,
        Means { memory: usize::MAX, temporary, threads: None },
    )
    .unwrap();
    for number in 0..rows {
        let graph = graph(number, width);
        let value = (number % 20 != 19).then_some(&*graph);
        builder.add(row(number), value, &ranks(number)).unwrap();
    }
    let index: Index = builder.finish(&|_| ()).unwrap();

    let (buckets, repeated) = (Shape::of(&index).unwrap().buckets, graph(0, width));
    buckets::vacuum(&index, &mut |row| row.0[2] % 5 == 1).unwrap();
    for number in rows.. {
        storage.state().log.clear();
        let before = storage.state().clone();
        let inserted =
            Writer::default().insert(&index, row(number), Some(&repeated), &ranks(number));
        if inserted.and(Shape::of(&index)).unwrap().buckets > buckets {
            return before;
        }
    }
    unreachable!("a bucket splits once it is full")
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

fn search(index: &Index) -> Result<()> {
    let goal = |costs| Goal { query: graph(3, index.store.width()), costs };
    let orders = vec![goal(Costs::new(0.5, 2.0).unwrap())];
    for query in [Query { orders, balls: vec![(goal(Costs::SUBGRAPH), 1e4)] }, Query::default()] {
        let filter = Filter { conditions: vec![(0, Ranks::Between(1..=3))], ..Filter::default() };
        let stages = TableStages { first: Vec::new(), last: vec![Box::new(AllVisible)] };
        let mut search = Search::new(index, &query, filter, NonZeroU32::new(5), stages)?;
        while search.next(&index.store)?.is_some() {}
    }
    Ok(())
}

fn insert(index: &Index) -> Result<()> {
    let mut writer = Writer::default();
    for number in 0..3 {
        let graph = graph(number, index.store.width());
        writer.insert(index, row(1000 + number), Some(&graph), &ranks(number))?;
    }
    Ok(())
}

/// Leaves some buckets nearly as they were, or sparse, or empty.
fn vacuum(index: &Index, sixteenths_dead: u16) -> Result<()> {
    let mut is_dead = |row: RowId| row.0[2] % 16 < sixteenths_dead;
    buckets::vacuum(index, &mut is_dead).map(drop)
}

fn check(index: &Index) -> Result<()> {
    let graph = graph(0, index.store.width());
    Checker::new(index)?.check(index, row(0), Some(&graph), &ranks(0))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, edits)) = input.split_first() else {
        return;
    };
    let mut state = SAMPLES[usize::from(choice % 4)].clone();
    for edit in edits.as_chunks().0 {
        damage(&mut state, edit);
    }

    let (storage, steps) = (Storage::new(state), Cell::new(0));
    let count_step = |moment| {
        alone(moment);
        assert!(steps.replace(steps.get() + 1) < MAX_STEPS, "an endless loop");
    };
    let mut pages = Memory::new(&storage, &count_step);
    pages.checks_lock_order = false;
    if let Ok(index) = Index::open(pages, 1) {
        // A server goes on after an error, so each runs whatever became of the last.
        let _ = check(&index);
        let _ = search(&index);
        let _ = insert(&index);
        let _ = vacuum(&index, u16::from(choice / 4 % 17));
        let _ = check(&index);
    }
});
