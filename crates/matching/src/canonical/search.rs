//! The depth-first search for the greatest leaf.
//!
//! It skips only what cannot change the result: a path whose trace is already beaten, and a child
//! that an automorphism takes to an earlier one.

use std::mem::{replace, take};

use labelgraph::{Graph, Pace};
use memory::MakeRoom;

use super::links::Links;
use super::partition::Partition;
use super::pieces::{Pieces, Solution};
use super::refine::Refiner;
use super::symmetries::{Symmetries, moved};
use super::trace::{Beaten, Trace};

/// The nodes of `graph` in the order of its canonical form.
pub fn canonical_order(graph: &Graph, pace: &mut Pace) -> Vec<usize> {
    let (links, loops) = Links::new(graph, pace);
    let key = |node: usize| (graph.nodes()[node], loops[node], links.of(node).len());
    let partition = Partition::new(loops.len(), key);
    let mut search = Search::new(links, partition);
    // The first path has no other to be beaten by.
    let _ = search.refine((0, loops.len()), pace);
    search.find_pieces(pace);

    // Each of these waits for a piece of at most half its size, so there are fewer than 16.
    let mut waiting = Vec::new();
    loop {
        if let Some(piece) = search.resume(pace) {
            waiting.push(replace(&mut search, piece));
        } else if let Some(outer) = waiting.pop() {
            let solution = replace(&mut search, outer).into_solution(pace);
            search.pieces.solve(solution);
        } else {
            return search.best.order;
        }
    }
}

/// A partition on the current path, which has children.
struct Level {
    /// The cell whose nodes make the children, and the node of the current one. They are tried in
    /// rising order.
    cell: usize,
    child: Option<usize>,
    /// What the partition and the trace go back to for each child.
    cell_count: usize,
    written: usize,
}

#[derive(Default)]
struct Leaf {
    order: Vec<usize>,
    /// The child at each level.
    path: Vec<usize>,
    /// Made only when it is needed, which for most graphs is never.
    certificate: Option<Links>,
}

impl Leaf {
    fn certificate(&mut self, links: &Links, pace: &mut Pace) -> &mut Links {
        self.certificate.get_or_insert_with(|| {
            let mut positions = memory::filled(0, self.order.len());
            self.order.iter().enumerate().for_each(|(position, &node)| positions[node] = position);
            links.among(&self.order, |node| Some(positions[node]), pace)
        })
    }
}

struct Search {
    links: Links,
    partition: Partition,
    refiner: Refiner,
    pieces: Pieces,
    trace: Trace,
    levels: Vec<Level>,
    best: Leaf,
    symmetries: Symmetries,
}

impl Search {
    fn new(links: Links, partition: Partition) -> Self {
        let refiner = Refiner::new(partition.order().len());
        let (pieces, trace, levels, best, symmetries) = Default::default();
        Self { links, partition, refiner, pieces, trace, levels, best, symmetries }
    }

    fn node_count(&self) -> usize {
        self.partition.order().len()
    }

    fn path(&self) -> impl Iterator<Item = usize> {
        self.levels.iter().filter_map(|level| level.child)
    }

    fn refine(&mut self, cells: (usize, usize), pace: &mut Pace) -> Result<(), Beaten> {
        self.refiner.refine(cells, &self.links, &mut self.partition, &mut self.trace, pace)
    }

    fn find_pieces(&mut self, pace: &mut Pace) {
        self.pieces.find(&self.links, &self.partition, pace);
    }

    /// Goes on to the end, or until it needs the solution of the search that it returns.
    fn resume(&mut self, pace: &mut Pace) -> Option<Self> {
        loop {
            if let Some((links, partition)) =
                self.pieces.next_unsolved(&self.links, &self.partition, pace)
            {
                let mut piece = Self::new(links, partition);
                piece.find_pieces(pace);
                return Some(piece);
            }
            self.settle(pace);
            self.enter_next_child(pace)?;
            self.find_pieces(pace);
        }
    }

    /// Settles the pieces, which makes the partition a leaf or a new level, unless it is beaten.
    fn settle(&mut self, pace: &mut Pace) {
        let symmetry = self.pieces.settle(&mut self.partition, pace);
        let cell_count = self.partition.cell_count();
        if self.trace.write(0, cell_count).is_err() {
            return;
        }
        // A path that only draws level mostly repeats the symmetries of the best one.
        if self.trace.is_ahead {
            self.symmetries.add(symmetry, self.node_count());
        }
        if self.partition.is_discrete() {
            self.visit_leaf(pace);
        } else {
            let (cell, written) =
                (self.partition.largest(0, self.node_count()), self.trace.written);
            self.levels.make_room(1).push(Level { cell, child: None, cell_count, written });
        }
    }

    fn visit_leaf(&mut self, pace: &mut Pace) {
        let order = memory::copied(self.partition.order());
        let mut leaf = Leaf { order, path: memory::collect(self.path()), certificate: None };
        if take(&mut self.trace.is_ahead) {
            self.best = leaf;
        } else if self.links.are_alike(&leaf.order, &self.best.order, pace) {
            let pairs = leaf.order.into_iter().zip(self.best.order.iter().copied());
            self.symmetries.add(memory::collect(moved(pairs)), self.node_count());
            // Where the paths part, this takes the current child to one that is finished.
            let shared = leaf.path.iter().zip(&self.best.path).take_while(|(a, b)| a == b);
            self.levels.truncate(shared.count() + 1);
        } else if leaf.certificate(&self.links, pace) > self.best.certificate(&self.links, pace) {
            self.best = leaf;
        }
    }

    /// Moves to the next child that refinement does not beat, at the deepest level that has one.
    fn enter_next_child(&mut self, pace: &mut Pace) -> Option<()> {
        loop {
            let level = self.levels.pop()?;
            pace.advance(self.partition.undo(level.cell_count));
            // Most levels never get past their first child, which needs no orbits.
            let members = self.partition.members(level.cell);
            let first = members.iter().copied().min().filter(|_| level.child.is_none());
            let later = if first.is_none() { self.children_left(&level, pace) } else { Vec::new() };
            pace.advance(members.len());
            for child in first.into_iter().chain(later) {
                self.trace.written = level.written;
                let cell = self.partition.isolate(child);
                if self.trace.write(cell, 0).is_ok() && self.refine((cell, cell + 1), pace).is_ok()
                {
                    self.levels.push(Level { child: Some(child), ..level });
                    return Some(());
                }
                pace.advance(self.partition.undo(level.cell_count));
            }
            if first.is_some() {
                self.levels.push(Level { child: first, ..level });
            }
        }
    }

    /// The later children of a level, less those with an earlier one in their orbit. The path and
    /// the partition must be the ones that lead to it.
    fn children_left(&self, level: &Level, pace: &mut Pace) -> Vec<usize> {
        let mut children = memory::copied(self.partition.members(level.cell));
        let orbits = self.symmetries.orbits(self.node_count(), self.path(), pace);
        children.retain(|&node| Some(node) > level.child && orbits[node] == node);
        children.sort_unstable();
        children
    }

    fn into_solution(mut self, pace: &mut Pace) -> Solution {
        let certificate = take(self.best.certificate(&self.links, pace));
        let orbits = self.symmetries.orbits(self.node_count(), std::iter::empty(), pace);
        Solution { order: self.best.order, certificate, orbits }
    }
}
