//! Whether a cycle is a sum of the cycles found so far.
//!
//! A *chord* is a bond outside a spanning tree, and a cycle is determined by its chords. So cycles
//! are vectors over GF(2), with a coordinate for each chord. Each new cycle lets one coordinate be
//! written as a sum of the others, as in Gaussian elimination. A cycle's *residue* is its vector in
//! the coordinates that remain, and is empty just when the cycle is a sum of those found.
//!
//! Vectors are lists of coordinates, since a ring has few chords however large its system is.

use memory::MakeRoom;

use crate::work::{OverLimit, Work};

pub struct Quotient {
    /// For each chord, its residue.
    residues: Vec<Vec<u32>>,
    /// For each coordinate, the chords whose residues have it, and some whose residues once did.
    users: Vec<Vec<u32>>,
    dimension: usize,
    /// The coordinates in the sum being made. It is all false between sums.
    odd: Vec<bool>,
}

impl Quotient {
    pub fn new(chords: usize, work: &Work) -> Self {
        let identity = || {
            memory::collect((0..chords as u32).map(|chord| {
                work.tick(8);
                memory::copied(&[chord])
            }))
        };
        let odd = memory::filled(false, chords);
        Self { residues: identity(), users: identity(), dimension: chords, odd }
    }

    /// Whether every cycle is a sum of those found.
    pub fn is_trivial(&self) -> bool {
        self.dimension == 0
    }

    /// Any cycle that has a residue has a chord for which this is true.
    pub fn has_residue(&self, chord: usize) -> bool {
        !self.residues[chord].is_empty()
    }

    /// Sets `sum` to the residue of the cycle with these chords, in no order. The coordinates of an
    /// earlier residue may be given in their place.
    pub fn reduce(
        &mut self,
        chords: impl Iterator<Item = u32>,
        sum: &mut Vec<u32>,
        work: &Work,
    ) -> Result<(), OverLimit> {
        sum.clear();
        for chord in chords {
            let residue = &self.residues[chord as usize];
            work.spend(1 + residue.len())?;
            toggle(&mut self.odd, residue);
            sum.make_room(residue.len()).extend(residue);
        }
        sum.retain(|&coordinate| std::mem::take(&mut self.odd[coordinate as usize]));
        Ok(())
    }

    /// Counts a cycle as found, given its present residue.
    pub fn add(&mut self, cycle: &[u32], work: &Work) -> Result<(), OverLimit> {
        // Eliminating the least used coordinate keeps the residues short.
        let Some(&pivot) = cycle.iter().min_by_key(|&&c| self.users[c as usize].len()) else {
            return Ok(());
        };
        self.dimension -= 1;
        for chord in std::mem::take(&mut self.users[pivot as usize]) {
            let residue = &mut self.residues[chord as usize];
            work.spend(1 + residue.len())?;
            if !residue.contains(&pivot) {
                continue;
            }
            work.keep(cycle.len())?;
            toggle(&mut self.odd, residue);
            for &coordinate in cycle.iter().filter(|&&c| !self.odd[c as usize]) {
                residue.make_room(1).push(coordinate);
                self.users[coordinate as usize].make_room(1).push(chord);
            }
            toggle(&mut self.odd, cycle);
            residue.retain(|&coordinate| std::mem::take(&mut self.odd[coordinate as usize]));
        }
        Ok(())
    }
}

fn toggle(odd: &mut [bool], coordinates: &[u32]) {
    coordinates.iter().for_each(|&coordinate| odd[coordinate as usize] ^= true);
}
