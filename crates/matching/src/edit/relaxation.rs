//! An upper bound on the gain of any map, by coordinate descent on the dual of a linear programme.
//!
//! A *cell* is a row (a node of the graph) with a column (a node of the query). To lay an edge on an
//! edge, a map must choose the cells at both ends. So each cell *covers* a part of that gain, in the
//! form `x(a) + y(b)` for each of its row's arcs `a` and its column's arcs `b`, and the two cells'
//! covers add up to at least the whole. A map uses each arc once, so it gains no more than the sum,
//! over its cells, of the nodes' own gain and all their `x` and `y`: the cells' *worth*. And if each
//! row has a *level* and each column a *price*, none negative, whose sum is at least their cell's
//! worth, then no map gains more than all the levels and prices together. That is the bound.

use memory::{MakeRoom, refill};

use super::costs::Gains;
use super::goal::{ABSENT, Goal};
use super::lanes::{Lanes, WIDTH, flat_mut};
use super::rows::Rows;
use super::sweep::Scratch;

/// The value of a cell that a map may not choose. All sums stay within twice this.
pub const EXCLUDED: i32 = -(1 << 29);
/// The ban of a cell that has none.
pub const OPEN: i32 = i32::MAX;

/// The gains as the relaxation counts them: finer, and rounded up if need be.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    /// For keeping anything with its label.
    pub same: i32,
    /// For keeping a node or an edge with another label.
    pub other_node: i32,
    pub other_edge: i32,
    /// What `same` stands for.
    keep: i64,
}

impl Scale {
    fn new(gains: &Gains, goal: &Goal, rows: &Rows) -> Self {
        // No cell is worth more than its column's node, loop and arcs, nor covers more than its own.
        let parts = (3 * goal.nodes.len() + 2 * (goal.query.edges().len() + rows.most_arcs)) as i64;
        let (Gains { keep, relabel, .. }, most) = (*gains, (1 << 28) / parts.max(1 << 10));
        let same = if keep <= most { most / keep * keep } else { most };
        let other = (same - relabel * same / keep).max(-parts * same) as i32;
        Self { same: same as i32, other_node: other, other_edge: other.max(0), keep }
    }

    pub fn down(self, bound: i64) -> i64 {
        (i128::from(bound) * i128::from(self.keep)).div_euclid(self.same.into()) as i64
    }

    pub fn up(self, gain: i64) -> i64 {
        (gain as u128 * self.same as u128).div_ceil(self.keep as u128) as i64
    }

    #[inline(always)]
    pub fn edge(self, own: Lanes, label: i32) -> Lanes {
        own.is(label).select(Lanes::all(self.same), Lanes::all(self.other_edge))
    }
}

/// What a sweep changes.
#[derive(Default)]
pub struct Duals {
    /// The covers `x` of each arc of the graph, by chunk. Then the covers `y` of each row, by slot,
    /// but each at the place of its arc's reverse. Then, for each row and chunk, the greatest claim
    /// on those columns by any row that the last sweep visited before it.
    pub table: Vec<Lanes>,
    pub levels: Vec<i32>,
    pub is_backward: bool,
    /// Whether a whole sweep has been made, so that the levels and prices give a bound.
    pub is_sound: bool,
}

impl Duals {
    pub fn copy(&self) -> Self {
        Self { table: memory::copied(&self.table), levels: memory::copied(&self.levels), ..*self }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.table[..])
    }
}

/// The relaxation of one pair at a time, in memory that it keeps.
#[derive(Default)]
pub struct Relaxation {
    pub rows: Rows,
    pub scale: Scale,
    pub duals: Duals,
    /// For each row and chunk, how far the cells' worth exceeded their prices at the last visit.
    pub values: Vec<Lanes>,
    /// The depth at which each cell was banned, and the column that each row must take.
    pub bans: Vec<Lanes>,
    pub forced: Vec<Option<usize>>,
    /// The greatest bound on anything that a sweep has banned.
    pub greatest_banned: i64,
    pub scratch: Scratch,
}

impl Relaxation {
    /// The memory that the pair in `rows` would take, and the steps of one sweep.
    pub fn size(&self, goal: &Goal) -> (usize, u64) {
        let (Rows { rows, arcs, .. }, chunks, slots) =
            (&self.rows, goal.chunks.len(), goal.slots.len());
        let widest = goal.chunks.first().map_or(0, |chunk| chunk.slots.len());
        let needs = widest * self.rows.most_arcs;
        let lanes = (arcs.len() + 3 * rows.len()) * chunks + rows.len() * slots + needs;
        (lanes * size_of::<Lanes>(), ((arcs.len() + rows.len()) * (slots + chunks) * WIDTH) as u64)
    }

    /// Takes up the pair in `rows`.
    pub fn start(&mut self, goal: &Goal, gains: &Gains) {
        let (rows, chunks) = (self.rows.rows.len(), goal.chunks.len());
        (self.scale, self.greatest_banned) = (Scale::new(gains, goal, &self.rows), -1);
        refill(&mut self.values, rows * chunks, Lanes::ZERO);
        refill(&mut self.forced, rows, None);
        self.bans.clear();
        self.bans.make_room(rows * chunks);
        for _ in 0..rows {
            let open = goal
                .chunks
                .iter()
                .map(|c| c.labels.is(ABSENT).select(Lanes::ZERO, Lanes::all(OPEN)));
            self.bans.extend(open);
        }
        self.scratch.fit(self.rows.most_arcs, goal);
        self.reset(goal);
    }

    /// Starts again from covers of half of every edge, and a guess at the prices.
    pub fn reset(&mut self, goal: &Goal) {
        let (rows, table, same) = (self.rows.rows.len(), &mut self.duals.table, self.scale.same);
        let (x, y) = (self.rows.arcs.len() * goal.chunks.len(), rows * goal.slots.len());
        table.clear();
        table.make_room(x + y + rows * goal.chunks.len()).resize(x, Lanes::ZERO);
        table.resize(x + y, Lanes::all(same / 2));
        for _ in 0..rows {
            table.extend(goal.chunks.iter().map(|chunk| {
                let guess = chunk.degrees.map(|degree| (2 + 5 * degree) * (same / 16));
                chunk.labels.is(ABSENT).select(Lanes::ZERO, guess)
            }));
        }
        refill(&mut self.duals.levels, rows, 0);
        (self.duals.is_backward, self.duals.is_sound) = (false, false);
    }

    fn bans_of(&mut self, row: usize) -> &mut [i32] {
        let chunks = self.bans.len() / self.forced.len();
        flat_mut(&mut self.bans[row * chunks..][..chunks])
    }

    pub fn is_open(&self, row: usize, column: usize) -> bool {
        let chunks = self.bans.len() / self.forced.len();
        self.bans[row * chunks + column / WIDTH].0[column % WIDTH] == OPEN
    }

    pub fn ban(&mut self, row: usize, column: usize, depth: i32) {
        let ban = &mut self.bans_of(row)[column];
        *ban = depth.min(*ban);
    }

    /// Leaves only the maps that choose this cell.
    pub fn force(&mut self, row: usize, column: usize, depth: i32) {
        (0..self.forced.len()).for_each(|other| self.ban(other, column, depth));
        self.bans_of(row).iter_mut().for_each(|ban| *ban = depth.min(*ban));
        (self.bans_of(row)[column], self.forced[row]) = (OPEN, Some(column));
    }

    /// Lifts the bans of greater depths. The duals must then be reset, or be those of this depth.
    pub fn lift(&mut self, depth: i32) {
        self.bans
            .iter_mut()
            .for_each(|bans| *bans = bans.map(|ban| if ban > depth { OPEN } else { ban }));
    }
}
