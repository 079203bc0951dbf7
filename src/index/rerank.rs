//! The last stage of a scan: fetching candidates from the table and solving them exactly.

use std::ops::Range;

use buckets::{Ranked, Rerank, RowId};
use ndarray::ArrayView2;
use pgrx::pg_sys::{self, Snapshot};
use rayon::prelude::*;
use transport::Poll;

use super::keys::Keys;
use crate::distance::{poll, with_workspace};
use crate::matrix::Matrix;
use crate::pg::error::OrRaise;
use crate::pg::heap::Fetcher;
use crate::pg::threads;

/// About 200 µs of [`work`]. Less is done sooner than threads can be woken for it.
const WORTH_THREADS: usize = 2_000_000;

/// Roughly the operations that a pair takes: its cost matrix, then its assignment.
fn work(nodes: usize, query_nodes: usize, width: usize) -> usize {
    nodes * query_nodes * (width + 48)
}

pub struct Reranker<'a> {
    keys: &'a Keys,
    fetcher: &'a mut Fetcher,
    snapshot: Snapshot,
    width: usize,
    pub rows_fetched: u64,
    pub assignments: u64,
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
        if work(nodes, nodes, self.width) >= WORTH_THREADS / 2 { threads::count() } else { 1 }
    }

    fn rerank(&mut self, rows: &[RowId]) -> Vec<Ranked> {
        let (mut batch, mut ranked) = (Batch::default(), Vec::with_capacity(rows.len()));
        let query_nodes = self.keys.most_nodes();
        for &row in rows {
            pgrx::check_for_interrupts!();
            self.rows_fetched += 1;
            let read = |value: Option<pg_sys::Datum>| match value.filter(|_| query_nodes > 0) {
                None => ranked.push(Ranked { row, distances: Vec::new() }),
                Some(value) => {
                    // SAFETY: the indexed value is a `nodematrix`, and is copied at once.
                    let graph = unsafe { Matrix::from_datum(value) };
                    let (shape, start) = (graph.view().dim(), batch.values.len());
                    transport::check_pair(shape, (1, self.width)).or_raise();
                    batch.values.extend_from_slice(graph.values());
                    batch.rows.push((row, start..batch.values.len()));
                    batch.work += work(shape.0, query_nodes, self.width);
                    batch.most_nodes = batch.most_nodes.max(shape.0);
                }
            };
            // SAFETY: `new` requires this of the snapshot.
            unsafe { self.fetcher.fetch(row, self.snapshot, read) };
            if size_of_val(&batch.values[..]) >= work_mem() {
                self.solve(std::mem::take(&mut batch), &mut ranked);
            }
        }
        self.solve(batch, &mut ranked);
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
        snapshot: Snapshot,
        width: usize,
    ) -> Self {
        Self { keys, fetcher, snapshot, width, rows_fetched: 0, assignments: 0 }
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
            self.assignments += solved;
            ranked.extend(row);
        }
    }
}

fn work_mem() -> usize {
    // SAFETY: only the main thread touches the setting.
    unsafe { pg_sys::work_mem as usize * 1024 }
}
