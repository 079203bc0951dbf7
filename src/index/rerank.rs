//! The last stage of a scan: fetching candidates from the table and solving them exactly.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;

use buckets::{Index, Pages, Ranked, Rerank, RowId, Search};
use ndarray::ArrayView2;
use offload::Assignments;
use pgrx::pg_sys::{self, Snapshot};
use rayon::prelude::*;
use transport::Poll;

use super::counters::Reranked;
use super::keys::Keys;
use super::screen::Screen;
use crate::distance::{poll, with_workspace};
use crate::matrix::Matrix;
use crate::pg::error::OrRaise;
use crate::pg::heap::Fetcher;
use crate::pg::threads;

/// About 200 µs of [`work`]. Less is done sooner than threads can be woken for it.
const WORTH_THREADS: usize = 2_000_000;
/// The most screened rows that are solved at once.
const MOST_TIES: usize = 512;

/// Roughly the operations that a pair takes: its cost matrix, then its assignment.
fn work(nodes: usize, query_nodes: usize, width: usize) -> usize {
    nodes * query_nodes * (width + 48)
}

pub struct Reranker<'a> {
    keys: &'a Keys,
    fetcher: &'a mut Fetcher,
    screen: &'a mut Screen,
    /// How many rows the GPU wants next, if any.
    gpu_batch: Option<usize>,
    snapshot: Snapshot,
    width: usize,
    pub work: Reranked,
}

/// Graphs copied out of the server's memory.
#[derive(Default)]
struct Batch {
    values: Vec<f32>,
    rows: Vec<(RowId, Range<usize>)>,
    work: usize,
    most_nodes: usize,
}

impl Rerank for Reranker<'_> {
    fn least_batch(&self) -> usize {
        let nodes = self.keys.most_nodes();
        let is_slow = work(nodes, nodes, self.width) >= WORTH_THREADS / 2;
        self.gpu_batch.unwrap_or_else(|| if is_slow { threads::count() } else { 1 })
    }

    fn rerank(&mut self, rows: &[RowId]) -> Vec<Ranked> {
        let ranked = self.rank(rows, self.gpu_batch.is_some());
        self.gpu_batch = self.screen.batch((self.keys.most_nodes(), self.width));
        ranked
    }
}

impl<'a> Reranker<'a> {
    /// # Safety
    ///
    /// `snapshot` must be an MVCC snapshot that stays registered or active.
    pub unsafe fn new(
        keys: &'a Keys,
        fetcher: &'a mut Fetcher,
        screen: &'a mut Screen,
        snapshot: Snapshot,
        width: usize,
    ) -> Self {
        let gpu_batch = screen.batch((keys.most_nodes(), width));
        Self { keys, fetcher, screen, gpu_batch, snapshot, width, work: Reranked::default() }
    }

    /// The next row of `search`, with its exact distances.
    pub fn next(
        &mut self,
        search: &mut Search,
        index: &Index<impl Pages>,
    ) -> buckets::Result<Option<Ranked>> {
        let next = loop {
            if let Some(row) = self.screen.release(false) {
                break Some(row);
            }
            let Some(found) = search.next(index, self)? else { break self.screen.release(true) };
            if self.screen.is_idle() {
                break Some(found);
            }
            // Ties must all be solved before any is returned, so they are solved together.
            let mut bounds = BTreeMap::from_iter(self.screen.reach(found));
            while bounds.len() < MOST_TIES
                && self.screen.is_among_ties()
                && let Some(found) = search.next(index, self)?
            {
                bounds.extend(self.screen.reach(found));
            }
            for row in self.rank(&Vec::from_iter(bounds.keys().copied()), false) {
                let bound = bounds[&row.row];
                self.screen.confirm(row, bound);
            }
        };
        self.screen.returned += 1;
        Ok(next)
    }

    fn rank(&mut self, rows: &[RowId], may_screen: bool) -> Vec<Ranked> {
        let (mut for_cpu, mut for_gpu) = (Batch::default(), Batch::default());
        let mut ranked = Vec::with_capacity(rows.len());
        let query_nodes = self.keys.most_nodes();
        for &row in rows {
            pgrx::check_for_interrupts!();
            self.work.rows_fetched += 1;
            let read = |value: Option<pg_sys::Datum>| match value.filter(|_| query_nodes > 0) {
                None => ranked.push(Ranked { row, distances: Vec::new() }),
                Some(value) => {
                    // SAFETY: the indexed value is a `nodematrix`, and is copied at once.
                    let graph = unsafe { Matrix::from_datum(value) };
                    let shape = graph.view().dim();
                    transport::check_pair(shape, (1, self.width)).or_raise();
                    let work = work(shape.0, query_nodes, self.width);
                    let fits = Assignments::fits((shape.0.max(query_nodes), self.width));
                    self.screen.count(fits.then_some(work));

                    let batch = if may_screen && fits { &mut for_gpu } else { &mut for_cpu };
                    let start = batch.values.len();
                    batch.values.extend_from_slice(graph.values());
                    batch.rows.push((row, start..batch.values.len()));
                    batch.work += work;
                    batch.most_nodes = batch.most_nodes.max(shape.0);
                }
            };
            // SAFETY: `new` requires this of the snapshot.
            unsafe { self.fetcher.fetch(row, self.snapshot, read) };
            if (for_cpu.values.len() + for_gpu.values.len()) * size_of::<f32>() >= work_mem() {
                self.screen_or_solve(mem::take(&mut for_gpu), &mut ranked);
                self.solve(mem::take(&mut for_cpu), &mut ranked);
            }
        }
        self.screen_or_solve(for_gpu, &mut ranked);
        self.solve(for_cpu, &mut ranked);
        ranked
    }

    /// Drops the rows that the GPU puts beyond a radius, and ranks the others by its bounds. With no
    /// order or no GPU, they are solved here.
    fn screen_or_solve(&mut self, mut batch: Batch, ranked: &mut Vec<Ranked>) {
        if batch.rows.is_empty() {
            return;
        }
        if self.screen.takes(batch.rows.len(), batch.work) {
            let request = self.keys.request(None);
            let counts = Vec::from_iter(batch.rows.iter().map(|row| row.1.len() / self.width));
            let mut bounds =
                |goal| self.screen.bounds(goal, &batch.values, &counts, &mut self.work);
            let mut within = vec![true; counts.len()];
            for (goal, radius) in request.within {
                let rows = within.iter_mut().zip(bounds(goal).unwrap_or_default());
                rows.for_each(|(within, bound)| *within &= bound <= radius);
            }
            if let Some(bounds) = request.order.and_then(bounds) {
                let rows = batch.rows.iter().zip(bounds).zip(within).filter(|row| row.1);
                return ranked
                    .extend(rows.map(|((row, bound), _)| self.screen.defer(row.0, bound)));
            }
            let mut within = within.into_iter();
            batch.rows.retain(|_| within.next() == Some(true));
        }
        self.solve(batch, ranked);
    }

    fn solve(&mut self, batch: Batch, ranked: &mut Vec<Ranked>) {
        let (keys, width) = (self.keys, self.width);
        let solve_row = |(row, range): &(RowId, Range<usize>), poll: Poll| {
            if poll() {
                return Err(transport::Error::Cancelled);
            }
            let graph =
                ArrayView2::from_shape((range.len() / width, width), &batch.values[range.clone()]);
            let graph = graph.expect("the width was checked");
            let (distances, solved) =
                with_workspace(|workspace| keys.evaluate(graph, workspace, poll))?;
            Ok((distances.map(|distances| Ranked { row: *row, distances }), solved))
        };

        // Each thread would hold a cost matrix, so very large pairs are solved one at a time.
        let too_large = batch.most_nodes * keys.most_nodes() * size_of::<f64>() > work_mem();
        let alone = too_large
            || batch.work < WORTH_THREADS
            || batch.rows.len() == 1
            || threads::count() == 1;
        let results: Result<Vec<_>, transport::Error> = if alone {
            batch.rows.iter().map(|row| solve_row(row, &poll)).collect()
        } else {
            threads::run(|stop| {
                let rows = batch.rows.par_iter();
                rows.map(|row| solve_row(row, stop)).collect()
            })
        };
        for (row, solved) in results.or_raise() {
            self.work.assignments += solved;
            ranked.extend(row);
        }
    }
}

fn work_mem() -> usize {
    // SAFETY: only the main thread touches the setting.
    unsafe { pg_sys::work_mem as usize * 1024 }
}
