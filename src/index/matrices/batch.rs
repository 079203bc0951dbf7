//! Copying a batch of candidates out of the table.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use buckets::scheme::matrix::Query;
use buckets::scheme::{Answer, Candidate};
use memory::MakeRoom;
use pgrx::pg_sys;

use super::width::admit;
use crate::index::table::Table;
use crate::pg::setting::work_mem;

/// What the stages of one search share.
pub struct Graphs {
    pub query: Rc<Query>,
    pub table: Rc<Table>,
    pub width: usize,
    /// Of the largest goal, or 0 if there is none.
    pub query_nodes: usize,
    /// The graphs fetched so far, and their nodes.
    pub fetched: Cell<(usize, usize)>,
    pub has_used_gpu: Cell<bool>,
}

/// Graphs that threads may read.
#[derive(Default)]
pub struct Batch {
    pub values: Vec<f32>,
    /// The position of each among the candidates, and its nodes among the batch's.
    pub graphs: Vec<(usize, Range<usize>)>,
}

impl Graphs {
    pub fn new(query: Rc<Query>, table: Rc<Table>, width: usize) -> Self {
        let goals = query.orders.iter().chain(query.balls.iter().map(|(goal, _)| goal));
        let query_nodes = goals.map(|goal| goal.query.nrows()).max().unwrap_or(0);
        Self {
            query,
            table,
            width,
            query_nodes,
            fetched: Cell::default(),
            has_used_gpu: Cell::default(),
        }
    }

    /// Passes to `work` the graphs of up to `most_nodes`, about `work_mem` of them at a time. Rows
    /// that are not visible are rejected, and NULLs have no distances.
    pub fn fetch(
        &self,
        rows: &mut [(Candidate, Answer)],
        most_nodes: usize,
        mut work: impl FnMut(&Batch, &mut [(Candidate, Answer)]),
    ) {
        let mut batch = Batch::default();
        for at in 0..rows.len() {
            let (Candidate { row, .. }, answer) = &mut rows[at];
            let read = |value: Option<pg_sys::Datum>| {
                // SAFETY: the indexed value is a `nodematrix`, and is copied at once.
                let graph = unsafe { admit(self.table.index, self.width, value?) };
                let (first, nodes) = (batch.values.len() / self.width, graph.shape().nodes());
                self.fetched.update(|(graphs, all)| (graphs + 1, all + nodes));
                if nodes <= most_nodes {
                    batch.values.make_room(graph.values().len()).extend_from_slice(graph.values());
                    batch.graphs.push((at, first..first + nodes));
                }
                Some(())
            };
            let found = match self.query_nodes {
                0 => self.table.sees(*row).then_some(None),
                _ => self.table.fetch(*row, read),
            };
            match found {
                None => *answer = Answer::Rejected,
                Some(None) => *answer = Answer::Exact(Vec::new()),
                Some(Some(())) => {}
            }
            let is_due = at + 1 == rows.len() || size_of_val(&batch.values[..]) >= work_mem();
            if is_due && !batch.graphs.is_empty() {
                work(&std::mem::take(&mut batch), rows);
            }
        }
    }
}
