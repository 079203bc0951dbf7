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

use buckets::{
    Builder, Checker, FourierOptions, Goal, Index, Method, Ranked, Request, Rerank, Result, RowId,
    Search, Writer,
};
use ndarray::Array2;
use transport::Costs;

use memory::{Memory, State, Storage, alone};

/// Far more page accesses than any of the work needs.
const MAX_STEPS: u32 = 100_000;

/// One has buckets of a single page. One has long chains, and two directory pages. The last has
/// the `fourier` hash.
static SAMPLES: LazyLock<[State; 3]> = LazyLock::new(|| {
    let fourier = Method::Fourier(FourierOptions::default());
    [sample(4, Method::Sorted, 200), sample(1024, Method::Sorted, 50), sample(4, fourier, 200)]
});

fn row(number: u16) -> RowId {
    RowId([0, 0, number])
}

fn graph(number: u16, width: usize) -> Array2<f32> {
    let number = usize::from(number);
    let value = |(node, column)| ((number * 7 + node * 3 + column % 5) % 23) as f32 - 9.0;
    Array2::from_shape_fn((1 + number % 2, width), value)
}

/// An index with NULLs, holes and free pages, in which one more copy of graph 0 causes a split.
fn sample(width: usize, method: Method, rows: u16) -> State {
    let storage = Storage::default();
    let (pages, temporary) = (Memory::new(&storage, &alone), || Cursor::new(Vec::new()));
    let mut builder = Builder::new(pages, width, method, 1, usize::MAX, temporary).unwrap();
    for number in 0..rows {
        let graph = graph(number, width);
        let value = (number % 20 != 19).then(|| graph.view());
        builder.add(row(number), value).unwrap();
    }
    let index = builder.finish(&|_| ()).unwrap();

    let (buckets, repeated) = (index.shape().unwrap().buckets, graph(0, width));
    index.vacuum(&mut |row| row.0[2] % 5 == 1).unwrap();
    for number in rows.. {
        storage.state().log.clear();
        let before = storage.state().clone();
        let inserted = Writer::default().insert(&index, row(number), Some(repeated.view()));
        if inserted.and(index.shape()).unwrap().buckets > buckets {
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

impl Rerank for AllVisible {
    fn least_batch(&self) -> usize {
        1
    }

    fn rerank(&mut self, rows: &[RowId]) -> Vec<Ranked> {
        let ranked = |&row: &RowId| Ranked { row, distances: vec![row.0[2].into()] };
        rows.iter().map(ranked).collect()
    }
}

fn search(index: &Index<Memory>) -> Result<()> {
    let query = graph(3, index.width());
    let goal = |costs| Goal { query: query.view(), costs };
    let request = Request {
        order: Some(goal(Costs::new(0.5, 2.0)?)),
        within: vec![(goal(Costs::SUBGRAPH), 1e4)],
        candidates: NonZeroU32::new(5),
    };
    for request in [request, Request::default()] {
        let mut search = Search::new(index, &request)?;
        while search.next(index, &mut AllVisible)?.is_some() {}
    }
    Ok(())
}

fn insert(index: &Index<Memory>) -> Result<()> {
    let mut writer = Writer::default();
    for number in 0..3 {
        let graph = graph(number, index.width());
        writer.insert(index, row(1000 + number), Some(graph.view()))?;
    }
    Ok(())
}

/// Leaves some buckets nearly as they were, or sparse, or empty.
fn vacuum(index: &Index<Memory>, sixteenths_dead: u16) -> Result<()> {
    let mut is_dead = |row: RowId| row.0[2] % 16 < sixteenths_dead;
    index.vacuum(&mut is_dead).map(drop)
}

fn check(index: &Index<Memory>) -> Result<()> {
    let graph = graph(0, index.width());
    Checker::new(index)?.check(index, row(0), Some(graph.view()))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, edits)) = input.split_first() else {
        return;
    };
    let mut state = SAMPLES[usize::from(choice % 3)].clone();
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
    if let Ok(index) = Index::open(pages) {
        // A server goes on after an error, so each runs whatever became of the last.
        let _ = check(&index);
        let _ = search(&index);
        let _ = insert(&index);
        let _ = vacuum(&index, u16::from(choice / 3 % 17));
        let _ = check(&index);
    }
});
