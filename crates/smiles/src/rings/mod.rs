//! Ring perception.
//!
//! A molecule's *rings* are its relevant cycles: those that are not a sum of shorter cycles, where
//! a sum keeps the bonds that occur an odd number of times. Unlike a smallest set of smallest
//! rings, they do not depend on the order of the atoms. Naphthalene has two, and cubane six.
//!
//! A *ring system* is a set of atoms that ring bonds connect.

mod paths;
mod quotient;
mod relevant;

pub use paths::ShortestPaths;
pub use relevant::RingFinder;

use crate::structure::{NONE, Order, Structure};
use crate::work::Work;

/// Marks the bonds that are on a cycle, and their atoms, by Tarjan's search for bridges.
pub fn mark_ring_bonds(structure: &mut Structure, work: &Work) {
    struct Visit {
        atom: usize,
        /// The bond by which the search came here.
        entry: usize,
        scanned: usize,
        /// The least depth that a bond from this atom's subtree reaches.
        low: u32,
    }

    let Structure { atoms, bonds, neighbours } = structure;
    let mut depths = memory::filled(NONE, atoms.len());
    let mut path = memory::with_capacity(atoms.len());
    for root in 0..atoms.len() {
        if depths[root] != NONE {
            continue;
        }
        depths[root] = 0;
        path.push(Visit { atom: root, entry: usize::MAX, scanned: 0, low: 0 });
        while let Some(visit) = path.last_mut() {
            work.tick(1);
            let depth = depths[visit.atom];
            let (bond, low) = if let Some(link) = neighbours.of(visit.atom).get(visit.scanned) {
                visit.scanned += 1;
                if link.bond() == visit.entry || bonds[link.bond()].order == Order::Dative {
                    continue;
                }
                if depths[link.atom()] == NONE {
                    let (atom, low) = (link.atom(), depth + 1);
                    depths[atom] = low;
                    path.push(Visit { atom, entry: link.bond(), scanned: 0, low });
                    continue;
                }
                (link.bond(), depths[link.atom()])
            } else {
                let (entry, low) = (visit.entry, visit.low);
                path.pop();
                if low == depth {
                    continue;
                }
                (entry, low)
            };
            bonds[bond].in_ring = true;
            if let Some(visit) = path.last_mut() {
                visit.low = visit.low.min(low);
            }
            bonds[bond].ends.iter().for_each(|&end| atoms[end as usize].in_ring = true);
        }
    }
}
