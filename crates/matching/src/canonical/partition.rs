//! An ordered partition of the nodes, whose cuts can be undone.

use std::cmp::Reverse;

/// A cell is named by its start. The order of the nodes within a cell means nothing.
pub struct Partition {
    order: Vec<usize>,
    /// For each node, its index in `order`, and its cell.
    positions: Vec<usize>,
    cells: Vec<usize>,
    /// For each cell, how many nodes it has.
    sizes: Vec<usize>,
    /// Every cell but the first, from the oldest to the newest.
    cuts: Vec<usize>,
}

impl Partition {
    /// Groups the nodes from 0 to `count` by rising `key`.
    pub fn new<K: Ord>(count: usize, key: impl Fn(usize) -> K) -> Self {
        let mut keyed = memory::collect((0..count).map(|node| (key(node), node)));
        keyed.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let mut partition = Self {
            order: memory::collect(keyed.iter().map(|&(_, node)| node)),
            positions: memory::filled(0, count),
            cells: memory::filled(0, count),
            sizes: memory::filled(count, count),
            cuts: memory::with_capacity(count),
        };
        for (position, (key, node)) in keyed.iter().enumerate().rev() {
            partition.positions[*node] = position;
            if position > 0 && keyed[position - 1].0 != *key {
                partition.cut(0, position);
            }
        }
        partition
    }

    pub fn order(&self) -> &[usize] {
        &self.order
    }

    pub fn cell_of(&self, node: usize) -> usize {
        self.cells[node]
    }

    pub fn size(&self, cell: usize) -> usize {
        self.sizes[cell]
    }

    pub fn members(&self, cell: usize) -> &[usize] {
        &self.order[cell..cell + self.sizes[cell]]
    }

    pub fn is_settled(&self, node: usize) -> bool {
        self.sizes[self.cells[node]] == 1
    }

    pub fn cell_count(&self) -> usize {
        self.cuts.len() + 1
    }

    /// Whether every node is settled.
    pub fn is_discrete(&self) -> bool {
        self.cell_count() >= self.order.len()
    }

    /// The cells from the one at `start` to the last.
    pub fn cells_from(&self, mut start: usize) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            let cell = start;
            start += self.sizes.get(cell)?;
            Some(cell)
        })
    }

    /// The first of the largest cells that start from `start` and before `end`.
    pub fn largest(&self, start: usize, end: usize) -> usize {
        let cells = self.cells_from(start).take_while(|&cell| cell < end);
        cells.min_by_key(|&cell| Reverse(self.sizes[cell])).unwrap_or(start)
    }

    /// Swaps `node` with the one at `position`, which must be in its cell.
    pub fn place(&mut self, node: usize, position: usize) {
        let (other, vacated) = (self.order[position], self.positions[node]);
        (self.order[vacated], self.positions[other]) = (other, vacated);
        (self.order[position], self.positions[node]) = (node, position);
    }

    /// Makes a new cell of the nodes of `cell` from `start` on, in time proportional to them.
    pub fn cut(&mut self, cell: usize, start: usize) {
        let end = cell + self.sizes[cell];
        (self.sizes[cell], self.sizes[start]) = (start - cell, end - start);
        self.order[start..end].iter().for_each(|&node| self.cells[node] = start);
        self.cuts.push(start);
    }

    /// Returns the cell in which `node` is now alone.
    pub fn isolate(&mut self, node: usize) -> usize {
        let cell = self.cells[node];
        let last = cell + self.sizes[cell] - 1;
        if last > cell {
            self.place(node, last);
            self.cut(cell, last);
        }
        last
    }

    /// Undoes the newest cuts, until there are `cell_count` cells. Returns how many nodes moved.
    pub fn undo(&mut self, cell_count: usize) -> usize {
        let mut moved = 0;
        for start in self.cuts.drain(cell_count - 1..).rev() {
            let (cell, size) = (self.cells[self.order[start - 1]], self.sizes[start]);
            self.order[start..start + size].iter().for_each(|&node| self.cells[node] = cell);
            self.sizes[cell] += size;
            moved += size;
        }
        moved
    }
}
