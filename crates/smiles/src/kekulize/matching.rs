//! A perfect matching of the atoms that need a double bond.

use memory::MakeRoom;

use super::blossom::Forest;
use crate::structure::{NONE, Order, Structure};
use crate::work::{OverLimit, Work};

/// How often a choice is taken back before Edmonds's algorithm takes over. RDKit stops here too.
const MAX_BACKTRACKS: usize = 100;

pub struct Matching<'a> {
    structure: &'a Structure,
    needy: &'a [bool],
    work: &'a Work<'a>,
    mates: Vec<u32>,
    /// The choices so far: a place in the system, and which of that atom's partners it took.
    choices: Vec<(usize, usize)>,
    /// Made only when backtracking fails, which is rare.
    forest: Option<Forest>,
}

impl<'a> Matching<'a> {
    pub fn new(structure: &'a Structure, needy: &'a [bool], work: &'a Work) -> Self {
        let mates = memory::filled(NONE, needy.len());
        let choices = memory::with_capacity(needy.len() / 2);
        Self { structure, needy, work, mates, choices, forest: None }
    }

    /// For each atom, the other end of its double bond, or [`NONE`].
    pub fn into_mates(self) -> Vec<u32> {
        self.mates
    }

    /// Matches every needy atom of a connected system, or returns false if that is impossible.
    pub fn cover(&mut self, system: &[usize]) -> Result<bool, OverLimit> {
        if self.backtrack(system)? {
            return Ok(true);
        }
        let (structure, needy) = (self.structure, self.needy);
        let atoms = memory::collect(system.iter().copied().filter(|&atom| needy[atom]));
        let forest = self.forest.get_or_insert_with(|| Forest::new(needy.len()));
        forest.complete(&atoms, |atom| partners(structure, needy, atom), &mut self.mates, self.work)
    }

    /// Gives each atom in turn its first free partner. Returns false if that leaves any without.
    fn backtrack(&mut self, system: &[usize]) -> Result<bool, OverLimit> {
        self.choices.clear();
        let (mut place, mut tried, mut backtracks) = (0, 0, 0);
        let mut covered = true;
        while let Some(&atom) = system.get(place) {
            self.work.spend(1 + self.structure.degree(atom) as usize)?;
            if self.needy[atom] && self.mates[atom] == NONE {
                let mut others = partners(self.structure, self.needy, atom).enumerate().skip(tried);
                if let Some((choice, mate)) = others.find(|&(_, other)| self.mates[other] == NONE) {
                    (self.mates[atom], self.mates[mate]) = (mate as u32, atom as u32);
                    self.choices.make_room(1).push((place, choice));
                    backtracks += usize::from(tried > 0);
                } else if (backtracks < MAX_BACKTRACKS || tried > 0)
                    && let Some((earlier, choice)) = self.choices.pop()
                {
                    let mate = std::mem::replace(&mut self.mates[system[earlier]], NONE);
                    self.mates[mate as usize] = NONE;
                    (place, tried) = (earlier, choice + 1);
                    continue;
                } else {
                    // Go on without it, to leave Edmonds's algorithm less to do.
                    (covered, backtracks) = (false, MAX_BACKTRACKS);
                }
            }
            (place, tried) = (place + 1, 0);
        }
        Ok(covered)
    }
}

/// The atoms with which this one could share a double bond.
fn partners(structure: &Structure, needy: &[bool], atom: usize) -> impl Iterator<Item = usize> {
    structure
        .ring_links(atom)
        .filter(|link| needy[link.atom()] && structure.bonds[link.bond()].order == Order::Aromatic)
        .map(|link| link.atom())
}
