//! Branch and bound over the relaxation.
//!
//! A search looks only for maps within a radius, which lets the relaxation ban most cells. If there
//! is none, it learns the next distance that there could be. An exact distance is found by searching
//! ever greater radii, each of which takes some times as long as the last.

use labelgraph::{Graph, Node, Pace, Pause};
use memory::MakeRoom;

use super::climb::Climb;
use super::costs::{Gains, Score};
use super::counts::{Counts, Spread};
use super::goal::Goal;
use super::relaxation::{Duals, Relaxation};
use super::rounding::{Rounding, undecided_cell};
use super::sweep::{Cutoff, MOST_HEAT, Manner, sweep};
use super::{Map, greedy};
use crate::pattern::are_twins;

/// The most memory for a relaxation, and as much again for the copies that spare a search work.
const MAX_BYTES: usize = 128 << 20;
/// The most steps for improving one map.
const MOST_CLIMB: u64 = 1 << 28;

/// It does not tell the graphs' sizes, since an index scan may meet it in a row that is hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("two graphs are too large for exact edit distance, whose limit is {} MB", MAX_BYTES >> 20)]
pub struct TooLarge;

/// What is known of a distance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub lower: f64,
    pub upper: f64,
}

/// The memory for comparing graphs, which it keeps from one pair to the next.
#[derive(Default)]
pub struct Solver {
    relaxation: Relaxation,
    rounding: Rounding,
    best: Vec<Option<Node>>,
}

impl Solver {
    pub fn distance(&mut self, graph: &Graph, goal: &Goal, pause: Pause) -> Result<f64, TooLarge> {
        let mut pair = Pair::new(self, graph, goal, pause);
        pair.deepen().map(|()| pair.bounds.upper)
    }

    /// The map of the last upper bound.
    pub fn map(&self) -> &Map {
        &self.best
    }

    pub fn is_within(
        &mut self,
        graph: &Graph,
        goal: &Goal,
        radius: f64,
        pause: Pause,
    ) -> Result<bool, TooLarge> {
        let mut pair = Pair::new(self, graph, goal, pause);
        pair.search(radius, radius).map(|()| pair.bounds.upper <= radius)
    }

    /// Given a lower bound, finds the distance if that is about as low, and otherwise a higher bound.
    pub fn advance(
        &mut self,
        graph: &Graph,
        goal: &Goal,
        lower: f64,
        pause: Pause,
    ) -> Result<Bounds, TooLarge> {
        let mut pair = Pair::new(self, graph, goal, pause);
        pair.bounds.lower = pair.bounds.lower.max(lower);
        pair.search(goal.costs.next_radius(lower), lower).map(|()| pair.bounds)
    }

    /// A lower bound from a few sweeps, or fewer if it is soon well above both `radius` and the
    /// bound from counts.
    pub fn screen(&mut self, graph: &Graph, goal: &Goal, radius: f64, pause: Pause) -> f64 {
        let mut pair = Pair::new(self, graph, goal, pause);
        let far = pair.bounds.lower.max(radius) + 0.75 * goal.costs.replace();
        if pair.is_open(f64::INFINITY, 0.0) && pair.start().is_ok() {
            for manner in [Manner::Hot(MOST_HEAT / 2), Manner::Eager, Manner::Eager, Manner::Eager]
            {
                let bound = pair.sweep(manner, None);
                pair.raise(bound);
                if pair.bounds.lower > far {
                    break;
                }
            }
        }
        pair.bounds.lower
    }

    /// The best bounds that about so many steps give, for graphs of any size. A step is one pair of
    /// arcs in one sweep.
    pub fn bounds(&mut self, graph: &Graph, goal: &Goal, steps: u64, pause: Pause) -> Bounds {
        let mut pair = Pair::new(self, graph, goal, pause);
        pair.steps_left = steps;
        if pair.is_open(f64::INFINITY, 0.0) {
            pair.guess();
            // What is too large keeps the bounds that it has.
            _ = pair.deepen();
        }
        pair.bounds
    }
}

/// A cell that the search has forced, and will later ban.
struct Choice {
    row: usize,
    column: usize,
    /// As they were before, if there was room.
    duals: Option<Duals>,
}

struct Pair<'a> {
    solver: &'a mut Solver,
    graph: &'a Graph,
    goal: &'a Goal,
    gains: Gains,
    bounds: Bounds,
    pace: Pace<'a>,
    /// The steps of a sweep, once the relaxation is started.
    steps: Option<u64>,
    steps_left: u64,
}

impl<'a> Pair<'a> {
    fn new(solver: &'a mut Solver, graph: &'a Graph, goal: &'a Goal, pause: Pause<'a>) -> Self {
        let (gains, lower) = (goal.gains(graph), goal.bound(&Spread::of(Counts::of(graph))));
        // This makes up for the margin that such a bound has for rounding.
        let lower = match goal.costs.are_round() {
            true => lower,
            false => gains.least_distance(gains.needed(|distance| distance < lower) - 1),
        };
        let bounds = Bounds { lower, upper: gains.distance(Score::default()).max(lower) };
        solver.best.clear();
        solver.best.make_room(graph.nodes().len()).resize(graph.nodes().len(), None);
        Self {
            solver,
            graph,
            goal,
            gains,
            bounds,
            pace: Pace::new(pause),
            steps: None,
            steps_left: u64::MAX,
        }
    }

    /// Whether there may be a map within `radius` that is better than the best, and need be.
    fn is_open(&self, radius: f64, enough: f64) -> bool {
        let Bounds { lower, upper } = self.bounds;
        lower <= radius && upper > lower.max(enough) && self.steps.unwrap_or(0) <= self.steps_left
    }

    fn start(&mut self) -> Result<(), TooLarge> {
        let relaxation = &mut self.solver.relaxation;
        relaxation.rows.fill(self.graph, self.goal);
        let (bytes, steps) = relaxation.size(self.goal);
        if bytes > MAX_BYTES {
            return Err(TooLarge);
        }
        self.steps = Some(steps.max(1));
        if steps <= self.steps_left {
            relaxation.start(self.goal, &self.gains);
        }
        Ok(())
    }

    fn sweep(&mut self, manner: Manner, cutoff: Option<Cutoff>) -> i64 {
        self.steps_left -= self.steps.unwrap_or(0);
        sweep(&mut self.solver.relaxation, self.goal, manner, cutoff, &mut self.pace)
    }

    /// Takes note that no map better than the best gains more than the relaxation's `bound`.
    fn raise(&mut self, bound: i64) {
        let lower = self.gains.least_distance(self.solver.relaxation.scale.down(bound));
        self.bounds.lower = self.bounds.lower.max(lower).min(self.bounds.upper);
    }

    /// Keeps the map in `rounding` if it is the best so far.
    fn offer(&mut self) {
        let Solver { relaxation, rounding, best, .. } = self.solver;
        let distance = self.gains.distance(self.goal.score(
            self.graph,
            &relaxation.rows.numbers,
            &rounding.map,
        ));
        if distance < self.bounds.upper {
            self.bounds.upper = distance;
            std::mem::swap(best, &mut rounding.map);
        }
    }

    fn guess(&mut self) {
        let Solver { relaxation, rounding, .. } = self.solver;
        relaxation.rows.fill(self.graph, self.goal);
        rounding.map = greedy::map(self.graph, &relaxation.rows, self.goal, &mut self.pace);
        self.climb();
        self.offer();
    }

    /// Improves the map in `rounding`, in at most a quarter of the steps that are left.
    fn climb(&mut self) {
        let (graph, goal, gains, solver) = (self.graph, self.goal, self.gains, &mut *self.solver);
        let (rows, map) = (&solver.relaxation.rows, &mut solver.rounding.map);
        let steps = MOST_CLIMB.min(self.steps_left / 4);
        self.steps_left -= Climb { graph, rows, goal, gains, map }.run(steps, &mut self.pace);
    }

    fn round(&mut self) {
        self.solver.rounding.round(&self.solver.relaxation, self.goal, &mut self.pace);
    }

    /// Closes the bounds, unless the steps run out.
    fn deepen(&mut self) -> Result<(), TooLarge> {
        if !self.prepare(f64::INFINITY, 0.0)? {
            return Ok(());
        }
        // Larger graphs cool more slowly, if there is time.
        let sweeps = self.steps_left / self.steps.unwrap_or(1);
        let hot = (self.graph.nodes().len() as u64 / 2).clamp(10, 64).min(sweeps / 2) as i32;
        let cooling = (1..=hot).rev().map(|step| Manner::Hot(MOST_HEAT * step / hot));
        for manner in cooling.chain([Manner::Steady; 2]) {
            if self.is_open(f64::INFINITY, 0.0) {
                let bound = self.sweep(manner, None);
                self.raise(bound);
                self.round();
                self.climb();
                self.offer();
            }
        }
        let root = self.solver.relaxation.duals.copy();
        while self.is_open(f64::INFINITY, 0.0) {
            self.explore(self.goal.costs.next_radius(self.bounds.lower), 0.0);
            self.solver.relaxation.lift(0);
            self.solver.relaxation.duals = root.copy();
        }
        Ok(())
    }

    /// Finds the best map within `radius`, or any within `enough`, or else raises the lower bound
    /// past the radius.
    fn search(&mut self, radius: f64, enough: f64) -> Result<(), TooLarge> {
        if self.prepare(radius, enough)? {
            self.explore(radius, enough);
        }
        Ok(())
    }

    /// Starts the relaxation, if it is needed. A pair that is too large may be settled by a guess.
    fn prepare(&mut self, radius: f64, enough: f64) -> Result<bool, TooLarge> {
        if self.is_open(radius, enough)
            && let Err(fault) = self.start()
        {
            self.guess();
            return if self.is_open(radius, enough) { Err(fault) } else { Ok(false) };
        }
        Ok(self.is_open(radius, enough))
    }

    /// As [`Self::search`], depth first from a relaxation with no bans.
    fn explore(&mut self, radius: f64, enough: f64) {
        let (mut choices, mut greatest_cut) = (Vec::<Choice>::new(), -1);
        self.solver.relaxation.greatest_banned = -1;
        let mut needed = (f64::NAN, 0);
        while self.is_open(radius, enough) {
            let (upper, depth) = (self.bounds.upper, choices.len() as i32 + 1);
            if needed.0 != upper {
                let gain = self.gains.needed(|distance| distance <= radius && distance < upper);
                needed = (upper, self.solver.relaxation.scale.up(gain));
            }
            let Some(bound) = self.descend(Cutoff { needed: needed.1, depth }) else { return };
            if bound >= needed.1 {
                self.round();
                self.offer();
                if self.bounds.upper < upper {
                    continue;
                }
                let relaxation = &mut self.solver.relaxation;
                // With none, the one map that is left has just been offered.
                if let Some((row, column)) = undecided_cell(relaxation, self.goal) {
                    let has_room = (choices.len() + 2) * relaxation.duals.bytes() <= MAX_BYTES;
                    let duals = has_room.then(|| relaxation.duals.copy());
                    choices.make_room(1).push(Choice { row, column, duals });
                    relaxation.force(row, column, depth + 1);
                    continue;
                }
            } else {
                greatest_cut = greatest_cut.max(bound);
            }
            match choices.pop() {
                Some(choice) => self.reverse(choice, depth - 1),
                None => {
                    return self.raise(greatest_cut.max(self.solver.relaxation.greatest_banned));
                }
            }
        }
    }

    /// Sweeps until the bound is under the cutoff, or falls too slowly to get there. Returns it,
    /// unless the steps run out.
    fn descend(&mut self, cutoff: Cutoff) -> Option<i64> {
        let (mut earlier, margin) = (i64::MAX, i64::from(self.solver.relaxation.scale.same / 2));
        while self.steps <= Some(self.steps_left) {
            let least = earlier.min(self.sweep(Manner::Steady, Some(cutoff)));
            if least < cutoff.needed || earlier - least <= (least - cutoff.needed + margin) * 3 / 4
            {
                return Some(least);
            }
            earlier = least;
        }
        None
    }

    /// Turns from the maps that have a cell to those that lack it. They need not have a cell that a
    /// symmetry of what is left exchanges with it, either.
    fn reverse(&mut self, Choice { row, column, duals }: Choice, depth: i32) {
        let (relaxation, goal) = (&mut self.solver.relaxation, self.goal);
        relaxation.forced[row] = None;
        relaxation.lift(depth);
        match duals {
            Some(duals) => relaxation.duals = duals,
            None => relaxation.reset(goal),
        }
        let (rows, columns, own) =
            (0..relaxation.forced.len(), 0..goal.nodes.len(), &relaxation.rows);
        let is_open = |row, column| relaxation.is_open(row, column);
        let like_rows = memory::collect(rows.clone().filter(|&other| {
            let [a, b] = [row, other].map(|row| own.rows[row].node);
            other == row
                || is_open(other, column)
                    && self.graph.nodes()[usize::from(a)] == self.graph.nodes()[usize::from(b)]
                    && are_twins(&own.adjacency, a, b)
                    && columns.clone().all(|column| is_open(row, column) == is_open(other, column))
        }));
        let like_columns = memory::collect(columns.clone().filter(|&other| {
            let [a, b] = [column, other].map(|column| goal.nodes[column]);
            other == column
                || is_open(row, other)
                    && goal.query.nodes()[usize::from(a)] == goal.query.nodes()[usize::from(b)]
                    && are_twins(&goal.adjacency, a, b)
                    && rows.clone().all(|row| is_open(row, column) == is_open(row, other))
        }));
        for row in like_rows {
            like_columns.iter().for_each(|&column| relaxation.ban(row, column, depth));
        }
    }
}
