//! Refinement, until the partition is *equitable*: the nodes of a cell all have the same number of
//! neighbours in each relation and cell.
//!
//! As in Hopcroft's algorithm, the largest part of a cell stays out of the queue, since its counts
//! follow from the others'. So each node is taken about log n times at most.

use std::mem::take;

use labelgraph::{Node, Pace};
use memory::MakeRoom;

use super::links::{Link, Links, by_relation};
use super::partition::Partition;
use super::trace::{Beaten, Trace};

/// A node with a count above zero, packed to sort by its cell and then by that count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Counted(u64);

impl Counted {
    fn new(cell: usize, count: Node, node: usize) -> Self {
        Self((cell as u64) << 32 | u64::from(count) << 16 | node as u64)
    }

    fn cell(self) -> usize {
        (self.0 >> 32) as usize
    }

    fn count(self) -> usize {
        usize::from((self.0 >> 16) as Node)
    }

    fn node(self) -> usize {
        usize::from(self.0 as Node)
    }
}

/// The cells that wait to be taken, and those that have been.
struct Queue {
    cells: Vec<usize>,
    taken: usize,
    is_waiting: Vec<bool>,
}

impl Queue {
    fn push(&mut self, cell: usize) {
        self.is_waiting[cell] = true;
        self.cells.make_room(1).push(cell);
    }

    fn pop(&mut self) -> Option<usize> {
        let cell = *self.cells.get(self.taken)?;
        self.taken += 1;
        self.is_waiting[cell] = false;
        Some(cell)
    }

    fn clear(&mut self) {
        while self.pop().is_some() {}
        self.cells.clear();
        self.taken = 0;
    }
}

/// The memory that refinement works in.
pub struct Refiner {
    queue: Queue,
    /// The links from the cell that was taken to unsettled nodes.
    reached: Vec<Link>,
    /// For each node. All are zero between uses.
    counts: Vec<Node>,
    counted: Vec<Counted>,
}

impl Refiner {
    pub fn new(nodes: usize) -> Self {
        let (cells, is_waiting) = (memory::with_capacity(nodes), memory::filled(false, nodes));
        Self {
            queue: Queue { cells, taken: 0, is_waiting },
            reached: memory::with_capacity(2 * nodes),
            counts: memory::filled(0, nodes),
            counted: memory::with_capacity(nodes),
        }
    }

    /// Refines with the cells from `start` and before `end` in the queue.
    pub fn refine(
        &mut self,
        (start, end): (usize, usize),
        links: &Links,
        partition: &mut Partition,
        trace: &mut Trace,
        pace: &mut Pace,
    ) -> Result<(), Beaten> {
        let Self { queue, reached, counts, counted } = self;
        queue.clear();
        partition
            .cells_from(start)
            .take_while(|&cell| cell < end)
            .for_each(|cell| queue.push(cell));
        while let Some(cell) = queue.pop().filter(|_| !partition.is_discrete()) {
            reached.clear();
            for &node in partition.members(cell) {
                let own = links.of(node);
                pace.advance(1 + own.len());
                let unsettled = own.iter().filter(|link| !partition.is_settled(link.node()));
                reached.make_room(own.len()).extend(unsettled);
            }
            if !reached.is_sorted_by_key(|link| link.relation()) {
                reached.sort_unstable_by(|a, b| {
                    pace.advance(1);
                    a.relation().cmp(&b.relation())
                });
            }
            for run in by_relation(reached) {
                pace.advance(run.len());
                run.iter().for_each(|link| counts[link.node()] += 1);
                counted.clear();
                for node in run.iter().map(|link| link.node()) {
                    let count = take(&mut counts[node]);
                    if count > 0 {
                        counted.push(Counted::new(partition.cell_of(node), count, node));
                    }
                }
                counted.sort_unstable();
                for nodes in counted.chunk_by(|a, b| a.cell() == b.cell()) {
                    split(nodes, partition, queue, trace)?;
                }
            }
        }
        trace.write(0, 0)
    }
}

/// Replaces a cell by its parts, given those of its nodes that have a count, in order.
fn split(
    nodes: &[Counted],
    partition: &mut Partition,
    queue: &mut Queue,
    trace: &mut Trace,
) -> Result<(), Beaten> {
    let cell = nodes[0].cell();
    let end = cell + partition.size(cell);
    let mut start = end;
    for part in nodes.chunk_by(|a, b| a.count() == b.count()).rev() {
        start -= part.len();
        if start > cell {
            trace.write(start, part[0].count())?;
            (start..).zip(part).for_each(|(position, n)| partition.place(n.node(), position));
            partition.cut(cell, start);
        }
    }
    let left_out = if queue.is_waiting[cell] { cell } else { partition.largest(cell, end) };
    let parts = partition.cells_from(cell).take_while(|&part| part < end);
    parts.filter(|&part| part != left_out).for_each(|part| queue.push(part));
    Ok(())
}
