//! Edmonds's blossom algorithm, which completes a matching in polynomial time.
//!
//! An alternating tree grows from every unmatched atom at once. Where two trees meet, the path
//! between their roots is augmented, and both rest until the next phase. So one phase, in linear
//! time, finds many paths.

use memory::MakeRoom;

use crate::structure::NONE;
use crate::work::{OverLimit, Work};

#[derive(Clone, Copy, Default)]
struct Node {
    /// The root of its tree, or [`NONE`].
    root: u32,
    /// Whether an alternating path of even length leads from here to the root.
    outer: bool,
    /// Where the path to the root goes next, when it has come here over the matched bond.
    previous: u32,
    /// A step towards the base of its blossom, as in a disjoint-set forest.
    base: u32,
    /// The last search for a common ancestor that passed it.
    visit: usize,
}

pub struct Forest {
    nodes: Vec<Node>,
    /// The outer atoms, in the order in which they are to be scanned.
    queue: Vec<usize>,
    /// The bases that the blossom being shrunk has passed.
    members: Vec<usize>,
    visits: usize,
}

impl Forest {
    pub fn new(atoms: usize) -> Self {
        let nodes = memory::filled(Node::default(), atoms);
        Self { nodes, queue: Vec::new(), members: Vec::new(), visits: 0 }
    }

    /// Enlarges the matching `mates` until it covers `atoms`, or returns false if none does.
    pub fn complete<I: Iterator<Item = usize>>(
        &mut self,
        atoms: &[usize],
        partners: impl Fn(usize) -> I,
        mates: &mut [u32],
        work: &Work,
    ) -> Result<bool, OverLimit> {
        loop {
            work.spend(atoms.len())?;
            self.queue.clear();
            for &atom in atoms {
                let outer = mates[atom] == NONE;
                let root = if outer { atom as u32 } else { NONE };
                self.nodes[atom] =
                    Node { root, outer, previous: NONE, base: atom as u32, visit: 0 };
                if outer {
                    self.queue.make_room(1).push(atom);
                }
            }
            if self.queue.is_empty() {
                return Ok(true);
            }
            if self.queue.len() % 2 == 1 || !self.phase(&partners, mates, work)? {
                return Ok(false);
            }
        }
    }

    /// Grows the trees as far as they go, and returns whether any path was augmented.
    fn phase<I: Iterator<Item = usize>>(
        &mut self,
        partners: impl Fn(usize) -> I,
        mates: &mut [u32],
        work: &Work,
    ) -> Result<bool, OverLimit> {
        let mut augmented = false;
        let mut next = 0;
        while let Some(&atom) = self.queue.get(next) {
            next += 1;
            let root = self.nodes[atom].root;
            for other in partners(atom) {
                work.spend(2)?;
                let Node { root: other_root, outer, .. } = self.nodes[other];
                if mates[root as usize] != NONE {
                    break;
                } else if other_root == NONE {
                    let mate = mates[other] as usize;
                    self.nodes[other].previous = atom as u32;
                    self.nodes[other].root = root;
                    self.nodes[mate].root = root;
                    self.make_outer(mate);
                } else if outer && other_root == root {
                    self.shrink(atom, other, mates, work)?;
                } else if outer && mates[other_root as usize] == NONE {
                    self.augment(atom, other, mates);
                    self.augment(other, atom, mates);
                    augmented = true;
                }
            }
        }
        Ok(augmented)
    }

    fn make_outer(&mut self, atom: usize) {
        if !std::mem::replace(&mut self.nodes[atom].outer, true) {
            self.queue.make_room(1).push(atom);
        }
    }

    fn base(&mut self, mut atom: usize) -> usize {
        while self.nodes[atom].base as usize != atom {
            let above = self.nodes[self.nodes[atom].base as usize].base;
            self.nodes[atom].base = above;
            atom = above as usize;
        }
        atom
    }

    /// The base of the lowest blossom above two outer atoms of one tree. The two climb by turns, so
    /// that neither goes much further than it must.
    fn common_base(&mut self, a: usize, b: usize, mates: &[u32]) -> usize {
        self.visits += 1;
        let (mut climber, mut resting) = (a as u32, b as u32);
        loop {
            if climber != NONE {
                let base = self.base(climber as usize);
                if std::mem::replace(&mut self.nodes[base].visit, self.visits) == self.visits {
                    return base;
                }
                climber = match mates[base] {
                    NONE => NONE,
                    mate => self.nodes[mate as usize].previous,
                };
            }
            (climber, resting) = (resting, climber);
        }
    }

    /// Makes one blossom of the odd cycle that the bond between `a` and `b` closes.
    fn shrink(&mut self, a: usize, b: usize, mates: &[u32], work: &Work) -> Result<(), OverLimit> {
        if self.base(a) == self.base(b) {
            return Ok(());
        }
        let base = self.common_base(a, b, mates);
        for (mut atom, mut across) in [(a, b), (b, a)] {
            while self.base(atom) != base {
                work.spend(4)?;
                let mate = mates[atom] as usize;
                self.nodes[atom].previous = across as u32;
                self.make_outer(mate);
                let bases = [self.base(atom), self.base(mate)];
                self.members.make_room(2).extend(bases);
                (atom, across) = (self.nodes[mate].previous as usize, mate);
            }
        }
        // Only now, since a walk must not stop inside a smaller blossom that it has just entered.
        for member in self.members.drain(..) {
            self.nodes[member].base = base as u32;
        }
        Ok(())
    }

    /// Gives an outer atom a new mate, and flips the bonds from there to its root.
    fn augment(&self, atom: usize, mate: usize, mates: &mut [u32]) {
        let mut freed = std::mem::replace(&mut mates[atom], mate as u32);
        while freed != NONE {
            let previous = self.nodes[freed as usize].previous;
            mates[freed as usize] = previous;
            freed = std::mem::replace(&mut mates[previous as usize], freed);
        }
    }
}
