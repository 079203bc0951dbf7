//! A lower bound on the cheapest assignment that is nearly as high, from a short auction (Bertsekas).
//!
//! Any prices on the columns give a bound: each row pays at least its least cost with the price
//! added, and every price is taken off again once. Rows find good prices by outbidding each other.
//! The auction may be coarse and may be cut short, since only the bound is wanted.

use bytemuck::cast_slice;
use memory::{MakeRoom, refill};

use crate::MAX_NODES;
use crate::bytes::Bytes;

const LANES: usize = 8;
type Lanes = [u32; LANES];

/// A key is a cost with a price, and then the column's number, so that one minimum finds both.
const TAG_BITS: u32 = MAX_NODES.ilog2();
const TAG: u32 = MAX_NODES as u32 - 1;
/// Of a cost, and of a price. Greater ones are lowered to this.
pub(crate) const MOST: u32 = (1 << (30 - TAG_BITS)) - 1;
/// Added to a key, this puts it above all that lack it.
const LAST: u32 = 1 << 31;

/// A bid raises a price by at least this share of the mean cost. The bound then falls short by about
/// a tenth of that share, and each row bids about four times.
const RAISE: u64 = 6;
const MOST_BIDS_PER_ROW: usize = 12;
const NOBODY: u32 = u32::MAX;

/// A row for each node of the smaller graph, and one more for all its padding if it has any. A
/// column for each node of the larger.
#[derive(Default)]
pub(crate) struct Auction {
    nodes: usize,
    columns: usize,
    /// The costs, shifted to their place in a key.
    cells: Vec<Lanes>,
    /// For each column, what makes a cell into a key: the price and the tag, less the least cell.
    terms: Vec<Lanes>,
    least: Vec<Lanes>,
    /// Scratch, of the same length.
    spare: Vec<Lanes>,
    owners: Vec<u32>,
    bidders: Vec<u32>,
    /// The columns of the padding.
    padded: Vec<u32>,
}

impl Auction {
    /// Starts a problem, whose costs are then [set](Self::set).
    pub fn reshape(&mut self, nodes: usize, columns: usize) {
        assert!(nodes <= columns && columns <= MAX_NODES);
        (self.nodes, self.columns) = (nodes, columns);
        let length = self.rows() * self.vectors();
        refill(&mut self.cells, length, [0; LANES]);
    }

    #[inline(always)]
    fn rows(&self) -> usize {
        self.nodes + usize::from(self.nodes < self.columns)
    }

    #[inline(always)]
    fn vectors(&self) -> usize {
        self.columns.div_ceil(LANES)
    }

    /// Sets the costs of a row against the `number`th eight columns, or else of the `number`th eight
    /// rows against a column. Those past the end are ignored.
    #[inline(always)]
    pub fn set(&mut self, is_row: bool, at: usize, number: usize, costs: Lanes) {
        let (costs, vectors) = (costs.map(|cost| cost.min(MOST) << TAG_BITS), self.vectors());
        if is_row {
            self.cells[at * vectors + number] = costs;
        } else {
            let rows = self.cells[number * LANES * vectors..].chunks_exact_mut(vectors);
            rows.zip(costs).for_each(|(row, cost)| row[at / LANES][at % LANES] = cost);
        }
    }

    #[inline(always)]
    pub fn bound(&mut self, bytes: impl Bytes) -> u64 {
        let vectors = self.vectors();
        refill(&mut self.least, vectors, [u32::MAX; LANES]);
        for row in self.cells.chunks_exact(vectors) {
            self.least
                .iter_mut()
                .zip(row)
                .for_each(|(least, &cells)| *least = bytes.min(*least, cells));
        }
        refill(&mut self.terms, vectors, [0; LANES]);
        (0..vectors * LANES).for_each(|column| self.set_price(column, 0));
        self.terms.as_flattened_mut()[self.columns..].iter_mut().for_each(|term| *term ^= LAST);

        let unpriced = self.value(bytes);
        if self.columns > 1 {
            self.bid(bytes, (unpriced / self.columns as u64 / RAISE).clamp(1, MOST.into()) as u32);
        }
        self.value(bytes).max(unpriced)
    }

    #[inline(always)]
    fn set_price(&mut self, column: usize, price: u32) {
        let term = price.min(MOST) << TAG_BITS | column as u32;
        let term = term.wrapping_sub(self.least.as_flattened()[column]);
        // The next bid loads all eight, and would stall on a store of only one.
        let (terms, lane) = (&mut self.terms[column / LANES], (column % LANES) as u32);
        *terms = std::array::from_fn(|at| if at as u32 == lane { term } else { terms[at] });
    }

    /// A cost, less the least in its column.
    #[inline(always)]
    fn reduced(&self, row: usize, column: usize) -> u32 {
        let cell = self.cells.as_flattened()[row * self.vectors() * LANES + column];
        (cell - self.least.as_flattened()[column]) >> TAG_BITS
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[Lanes] {
        &self.cells[row * self.vectors()..][..self.vectors()]
    }

    #[inline(always)]
    fn bid(&mut self, bytes: impl Bytes, raise: u32) {
        let padding = self.nodes as u32;
        refill(&mut self.owners, self.columns, NOBODY);
        self.bidders.clear();
        self.bidders.make_room(self.nodes).extend(0..padding);
        self.start_padding();
        for _ in 0..MOST_BIDS_PER_ROW * self.nodes {
            let Some(row) = self.bidders.pop() else { break };
            let (mut column, second) = best_two(bytes, self.row(row as usize), &self.terms);
            self.set_price(column, second + raise - self.reduced(row as usize, column));
            let mut loser = std::mem::replace(&mut self.owners[column], row);
            if loser == padding {
                column = self.move_padding(bytes, column, raise);
                loser = std::mem::replace(&mut self.owners[column], padding);
            }
            self.bidders.extend(Some(loser).filter(|&loser| loser != NOBODY));
        }
    }

    /// Gives the padding its cheapest columns.
    #[inline(always)]
    fn start_padding(&mut self) {
        let count = self.columns - self.nodes;
        let mut keys = std::mem::take(&mut self.padded);
        keys.clear();
        if count > 0 {
            let key = |column| self.reduced(self.nodes, column) << TAG_BITS | column as u32;
            keys.make_room(self.columns).extend((0..self.columns).map(key));
            let level = *keys.select_nth_unstable(count).1 >> TAG_BITS;
            keys.truncate(count);
            for key in &mut keys {
                let column = (*key & TAG) as usize;
                self.set_price(column, level - (*key >> TAG_BITS));
                (self.owners[column], *key) = (self.nodes as u32, column as u32);
            }
        }
        self.padded = keys;
    }

    /// Finds the padding a column in place of one that it has `lost`. It does not bid against itself,
    /// but raises the prices of all its columns together.
    #[inline(always)]
    fn move_padding(&mut self, bytes: impl Bytes, lost: usize, raise: u32) -> usize {
        self.spare.clone_from(&self.terms);
        let others = self.padded.iter().map(|&column| column as usize).filter(|&c| c != lost);
        others.for_each(|column| self.spare.as_flattened_mut()[column] ^= LAST);
        let (won, second) = best_two(bytes, self.row(self.nodes), &self.spare);
        for at in 0..self.padded.len() {
            let column = Some(self.padded[at] as usize).filter(|&c| c != lost).unwrap_or(won);
            self.set_price(
                column,
                (second + raise).saturating_sub(self.reduced(self.nodes, column)),
            );
            self.padded[at] = column as u32;
        }
        won
    }

    /// The bound that the prices give, with the least that then remains in each column.
    #[inline(always)]
    fn value(&mut self, bytes: impl Bytes) -> u64 {
        let vectors = self.vectors();
        refill(&mut self.spare, vectors, [u32::MAX; LANES]);
        let mut total = 0;
        for (number, row) in self.cells.chunks_exact(vectors).enumerate() {
            let keys = || {
                row.iter().zip(&self.terms).map(|(&cells, &terms)| bytes.wrapping_add(cells, terms))
            };
            let mut least = [u32::MAX; LANES];
            for keys in keys() {
                least = bytes.min(least, keys);
            }
            let paid = bytes.least(least) & !TAG;
            for (remains, keys) in self.spare.iter_mut().zip(keys()) {
                *remains = bytes.min(*remains, bytes.wrapping_sub(keys, [paid; LANES]));
            }
            let copies = if number < self.nodes { 1 } else { self.columns - self.nodes };
            total += i64::from(paid >> TAG_BITS) * copies as i64;
        }
        let terms = &cast_slice::<_, i32>(&self.terms)[..self.columns];
        for (&remains, &term) in self.spare.as_flattened().iter().zip(terms) {
            total += i64::from(remains >> TAG_BITS) - i64::from(term >> TAG_BITS);
        }
        total.max(0) as u64
    }
}

/// The column of the least key, and the cost and price of the next.
#[inline(always)]
fn best_two(bytes: impl Bytes, cells: &[Lanes], terms: &[Lanes]) -> (usize, u32) {
    let (mut first, mut second) = ([u32::MAX; LANES], [u32::MAX; LANES]);
    for (&cells, &terms) in cells.iter().zip(terms) {
        let keys = bytes.wrapping_add(cells, terms);
        (first, second) = (bytes.min(first, keys), bytes.min(second, bytes.max(first, keys)));
    }
    // Keys differ, so counting from just above the best makes it alone wrap around.
    let best = bytes.least(first);
    let above = [best + 1; LANES];
    let gap =
        bytes.least(bytes.min(bytes.wrapping_sub(first, above), bytes.wrapping_sub(second, above)));
    ((best & TAG) as usize, (best + 1 + gap) >> TAG_BITS)
}
