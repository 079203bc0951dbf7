//! RDKit's default model of aromaticity.
//!
//! A ring is a *candidate* if each of its atoms can be aromatic. It is aromatic if they give it
//! 4n + 2 electrons, which is Hückel's rule. So is the perimeter of a few fused candidates that
//! have 4n + 2 between them. Azulene is aromatic only in that way, so the bond across it is not.

mod electrons;
mod fused;

use crate::Error;
use crate::rings::{RingFinder, ShortestPaths};
use crate::structure::{Link, Order, Structure};
use crate::work::{OverLimit, Work};
use fused::Candidates;

/// An ether's lone pair counts only if its smallest ring has at most so many atoms.
const MAX_ETHER_RING: u32 = 8;

/// The electrons that each atom gives, and the bonds that have been found aromatic.
struct PiSystem<'a> {
    electrons: &'a [Option<u8>],
    aromatic: Vec<bool>,
}

impl PiSystem<'_> {
    fn electrons(&self, link: &Link) -> usize {
        self.electrons[link.atom()].unwrap_or(0).into()
    }

    fn is_aromatic(&self, ring: &[Link]) -> bool {
        ring.iter().all(|link| self.aromatic[link.bond()])
    }
}

fn obeys_huckel(electrons: usize) -> bool {
    electrons % 4 == 2
}

/// Makes the bonds of a Kekulé structure aromatic where they should be.
pub fn perceive(structure: &mut Structure, work: &Work) -> Result<(), Error> {
    let electrons = memory::collect((0..structure.atoms.len()).map(|atom| {
        work.tick(1 + structure.degree(atom) as usize);
        electrons::donated(structure, atom)
    }));
    let aromatic = aromatic_bonds(structure, &electrons, work)?;
    for (bond, aromatic) in structure.bonds.iter_mut().zip(aromatic) {
        work.tick(1);
        // The triple bond of benzyne stays triple.
        if aromatic && matches!(bond.order, Order::Single | Order::Double) {
            bond.order = Order::Aromatic;
        }
    }
    Ok(())
}

fn aromatic_bonds(
    structure: &Structure,
    electrons: &[Option<u8>],
    work: &Work,
) -> Result<Vec<bool>, Error> {
    let mut pi = PiSystem { electrons, aromatic: memory::filled(false, structure.bonds.len()) };
    let mut finder = RingFinder::new(structure, |atom| electrons[atom].is_some(), work);
    let mut candidates = Candidates::default();
    let mut paths = None;
    for atom in (0..electrons.len()).filter(|&atom| electrons[atom].is_some()) {
        let too_complex =
            |OverLimit| Error::TooComplex { position: structure.atoms[atom].position };
        let try_ring = |ring: &[Link]| {
            if ring.len() > MAX_ETHER_RING as usize {
                for link in ring.iter().filter(|link| electrons::is_ether(structure, link.atom())) {
                    let paths = paths.get_or_insert_with(|| ShortestPaths::new(structure, work));
                    if !paths.is_in_ring_of_at_most(link.atom(), MAX_ETHER_RING)? {
                        return Ok(());
                    }
                }
            }
            if obeys_huckel(ring.iter().map(|link| pi.electrons(link)).sum()) {
                ring.iter().for_each(|link| pi.aromatic[link.bond()] = true);
            }
            candidates.add(ring, work)
        };
        finder.rings(atom, try_ring).map_err(too_complex)?;
        candidates.try_fused(structure, &mut pi, work).map_err(too_complex)?;
    }
    Ok(pi.aromatic)
}
