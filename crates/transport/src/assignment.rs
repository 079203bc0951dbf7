//! The cheapest assignment of rows to columns, by shortest augmenting paths (Jonker and Volgenant).
//!
//! Each column has a price, and a row is always assigned to a column where its cost less the
//! price is least. The padding row takes all the columns that are left over. It is given them
//! before the search starts and is visited once in a path, so m rows against n columns take
//! O(m²n) time. The usual rectangular method subtracts the padding's cost from each column
//! instead, which cancels badly when huge values stand beside tiny ones; here no price exceeds the
//! optimum, so rounding errors stay small beside the result.
//!
//! A search takes one step for each column that it closes, so it ends whatever the rounding.

use memory::refill;
use pulp::Simd;

use crate::cost_matrix::CostMatrix;
use crate::pace::Pace;
use crate::{Error, MAX_NODES};

const UNASSIGNED: usize = usize::MAX;

// A column's key is its path length with the lowest bits replaced by a tag, so that one minimum
// finds the nearest column and breaks ties the same way at every vector width: free columns
// first, since they end the search, then by number.
const COLUMN_BITS: u64 = MAX_NODES as u64 - 1;
const TAKEN: u64 = MAX_NODES as u64;
const LENGTH_BITS: u64 = !(TAKEN | COLUMN_BITS | 1 << 63);
const _: () = assert!(MAX_NODES.is_power_of_two());

// Costs are below 1e44. A closed column's key is above any real path and below any path to it
// at the closed price, so it is neither chosen nor updated, with no mask to test.
const UNREACHED_KEY: f64 = 1e100;
const CLOSED_KEY: f64 = 1e200;
const CLOSED_PRICE: f64 = -1e300;

/// The solver's memory, kept between problems.
#[derive(Default)]
pub(crate) struct Assignment {
    row_of: Vec<usize>,
    /// The columns of the padding row.
    padded: Vec<usize>,
    /// For the padding row, the column through which the current search reached it.
    column_of: Vec<usize>,
    prices: Vec<f64>,
    tags: Vec<u64>,
    keys: Vec<f64>,
    /// The rows that the current search has visited, in order.
    visited: Vec<usize>,
    /// The position in `visited` of the row before each column on its shortest known path.
    reached_at: Vec<f64>,
    /// The columns closed by the current search, each with its price plus its path length.
    closed: Vec<(usize, f64)>,
}

impl Assignment {
    /// Returns the row assigned to each column.
    #[inline(always)]
    pub fn solve<S: Simd>(
        &mut self,
        simd: S,
        costs: &CostMatrix,
        pace: &mut Pace,
    ) -> Result<&[usize], Error> {
        self.reset(costs);
        self.price_at_cheapest_rows(simd, costs, pace)?;
        self.assign_padding(costs);
        for column in 0..costs.columns {
            let row = self.reached_at[column] as u32 as usize;
            let both_free = self.row_of[column] == UNASSIGNED && self.column_of[row] == UNASSIGNED;
            if both_free && row < costs.nodes {
                self.assign(row, column);
            }
        }
        for row in 0..costs.nodes {
            if self.column_of[row] == UNASSIGNED {
                let column = self.search(simd, costs, row, pace)?;
                self.augment(row, column, costs.nodes);
            }
        }
        Ok(&self.row_of[..costs.columns])
    }

    #[inline(always)]
    fn reset(&mut self, costs: &CostMatrix) {
        refill(&mut self.row_of, costs.stride, UNASSIGNED);
        refill(&mut self.column_of, costs.rows(), UNASSIGNED);
        refill(&mut self.prices, costs.stride, f64::MAX);
        refill(&mut self.reached_at, costs.stride, 0.0);
        self.keys.resize(costs.stride, 0.0);
        self.visited.resize(costs.stride, 0);
        self.closed.resize(costs.stride, (0, 0.0));
        self.padded.clear();
        self.tags.clear();
        self.tags.extend(0..costs.stride as u64);
    }

    #[inline(always)]
    fn assign(&mut self, row: usize, column: usize) {
        self.row_of[column] = row;
        self.column_of[row] = column;
        self.tags[column] |= TAKEN;
    }

    /// Prices each column at its least cost, and notes that row in `reached_at`.
    #[inline(always)]
    fn price_at_cheapest_rows<S: Simd>(
        &mut self,
        simd: S,
        costs: &CostMatrix,
        pace: &mut Pace,
    ) -> Result<(), Error> {
        let prices = S::as_mut_simd_f64s(&mut self.prices).0;
        let cheapest = S::as_mut_simd_f64s(&mut self.reached_at).0;
        for row in 0..costs.rows() {
            pace.advance(costs.stride)?;
            let number = simd.splat_f64s(f64::from(row as u32));
            let cells = S::as_simd_f64s(costs.row(row)).0;
            for ((price, cheapest), &cost) in prices.iter_mut().zip(&mut *cheapest).zip(cells) {
                *cheapest = raise_where(simd, simd.less_than_f64s(cost, *price), *cheapest, number);
                *price = simd.min_f64s(cost, *price);
            }
        }
        self.prices[costs.columns..].fill(CLOSED_PRICE);
        Ok(())
    }

    /// Gives the padding row its cheapest columns, priced so that it is indifferent among them.
    #[inline(always)]
    fn assign_padding(&mut self, costs: &CostMatrix) {
        let Some(last) = (costs.columns - costs.nodes).checked_sub(1) else {
            return;
        };
        let cells = costs.row(costs.nodes);
        // Keys are not negative, so their bits sort as they do.
        let keys: &mut [u64] = bytemuck::cast_slice_mut(&mut self.keys[..costs.columns]);
        for (column, (key, (cost, price))) in
            keys.iter_mut().zip(cells.iter().zip(&self.prices)).enumerate()
        {
            *key = (cost - price).to_bits() & LENGTH_BITS | column as u64;
        }
        let dearest = f64::from_bits(*keys.select_nth_unstable(last).1 & LENGTH_BITS);
        for rank in 0..=last {
            let column = (self.keys[rank].to_bits() & COLUMN_BITS) as usize;
            self.prices[column] = cells[column] - dearest;
            self.assign(costs.nodes, column);
            self.padded.push(column);
        }
    }

    /// Dijkstra's search from `start`. Returns the nearest free column, having lowered the prices
    /// of the nearer columns so that the path to it costs nothing.
    #[inline(always)]
    fn search<S: Simd>(
        &mut self,
        simd: S,
        costs: &CostMatrix,
        start: usize,
        pace: &mut Pace,
    ) -> Result<usize, Error> {
        // Slices of one known length spare the loop most of its bounds checks.
        let stride = costs.stride;
        let (row_of, visited, closed) =
            (&self.row_of[..stride], &mut self.visited[..stride], &mut self.closed[..stride]);
        let mut columns = Columns {
            prices: &mut self.prices[..stride],
            tags: &self.tags[..stride],
            keys: &mut self.keys[..stride],
            reached_at: &mut self.reached_at[..stride],
        };
        columns.keys.fill(UNREACHED_KEY);
        columns.reached_at.fill(0.0);

        let (mut row, mut offset) = (start, 0.0);
        let (mut steps, mut closed_count) = (0, 0);
        loop {
            visited[steps as usize] = row;
            let key = columns.relax(simd, costs.row(row), offset, f64::from(steps)).to_bits();
            steps += 1u32;
            let column = (key & COLUMN_BITS) as usize;
            let length = f64::from_bits(key & LENGTH_BITS);
            if key & TAKEN == 0 {
                for &(column, raised_price) in &closed[..closed_count] {
                    columns.prices[column] = raised_price - length;
                }
                pace.advance(steps as usize * stride)?;
                return Ok(column);
            }

            row = row_of[column];
            offset = length + columns.prices[column] - costs.row(row)[column];
            let mut close = |column: usize| {
                closed[closed_count] = (column, columns.prices[column] + length);
                closed_count += 1;
                columns.prices[column] = CLOSED_PRICE;
                columns.keys[column] = CLOSED_KEY;
            };
            if row < costs.nodes {
                close(column);
            } else {
                self.column_of[row] = column;
                self.padded.iter().copied().for_each(close);
            }
        }
    }

    /// Shifts each row on the path from `start` to `column` one column along it.
    #[inline(always)]
    fn augment(&mut self, start: usize, mut column: usize, padding: usize) {
        loop {
            let row = self.visited[self.reached_at[column] as u32 as usize];
            let vacated = self.column_of[row];
            self.assign(row, column);
            if row == start {
                return;
            }
            if row == padding {
                self.padded
                    .iter_mut()
                    .for_each(|held| *held = if *held == vacated { column } else { *held });
            }
            column = vacated;
        }
    }
}

/// The columns during a search.
struct Columns<'a> {
    prices: &'a mut [f64],
    tags: &'a [u64],
    keys: &'a mut [f64],
    reached_at: &'a mut [f64],
}

impl Columns<'_> {
    /// Shortens the paths that can go through the row of `cells`, and returns the least key.
    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, cells: &[f64], offset: f64, step: f64) -> f64 {
        let (offset, step) = (simd.splat_f64s(offset), simd.splat_f64s(step));
        let length_bits = simd.splat_u64s(LENGTH_BITS);
        let mut least = simd.splat_f64s(f64::MAX);

        let inputs = (S::as_simd_f64s(cells).0.iter())
            .zip(S::as_simd_f64s(self.prices).0)
            .zip(S::as_simd_u64s(self.tags).0);
        let outputs = (S::as_mut_simd_f64s(self.keys).0.iter_mut())
            .zip(S::as_mut_simd_f64s(self.reached_at).0);
        for (((&cost, &price), &tag), (key, at)) in inputs.zip(outputs) {
            let length = simd.add_f64s(simd.sub_f64s(cost, price), offset);
            // The mask also drops the sign of a length that rounding took just below zero.
            let length = simd.and_u64s(simd.transmute_u64s_f64s(length), length_bits);
            let offered = simd.transmute_f64s_u64s(simd.or_u64s(length, tag));
            *at = raise_where(simd, simd.less_than_f64s(offered, *key), *at, step);
            *key = simd.min_f64s(offered, *key);
            least = simd.min_f64s(least, *key);
        }
        simd.reduce_min_f64s(least)
    }
}

/// `higher` where `mask` is set, and `held` elsewhere. A plain select would be compiled to a masked
/// store, which on AMD's processors costs more than the rest of a step.
#[inline(always)]
fn raise_where<S: Simd>(simd: S, mask: S::m64s, held: S::f64s, higher: S::f64s) -> S::f64s {
    simd.max_f64s(held, simd.select_f64s(mask, higher, simd.splat_f64s(0.0)))
}
