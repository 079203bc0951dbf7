//! Kekulization: replacing the aromatic bonds of the text with single and double ones.
//!
//! Each aromatic atom needs either one double bond or none, so a Kekulé structure is a perfect
//! matching of those that need one. Which matching is chosen shows in the result only where the
//! text calls a ring aromatic that is not, as in `Cc1ccc1C`. To agree with RDKit there too, we
//! first look for the matching that it would find: the first, in breadth-first order.

mod blossom;
mod matching;

use memory::MakeRoom;

use crate::Error;
use crate::element::Element;
use crate::structure::{Order, Structure};
use crate::work::Work;
use matching::Matching;

pub fn kekulize(structure: &mut Structure, work: &Work) -> Result<(), Error> {
    let count = structure.atoms.len();
    if let Some(atom) = structure.atoms.iter().find(|atom| atom.lower_case && !atom.in_ring) {
        return Err(Error::AromaticOutsideRing { position: atom.position });
    }
    let mut waiting = memory::collect((0..count).map(|atom| {
        work.tick(1 + structure.degree(atom) as usize);
        structure.atoms[atom].in_ring && structure.is_aromatic(atom)
    }));
    if !waiting.contains(&true) {
        return Ok(());
    }

    let needy = memory::collect((0..count).map(|atom| {
        work.tick(1 + structure.degree(atom) as usize);
        waiting[atom] && needs_double_bond(structure, atom)
    }));
    let mut matching = Matching::new(structure, &needy, work);
    let mut visited = memory::with_capacity(count);
    for first in 0..count {
        if waiting[first] {
            let start = visited.len();
            visit_system(structure, first, &mut waiting, &mut visited, work);
            let position = structure.atoms[first].position;
            if !matching.cover(&visited[start..]).map_err(|_| Error::TooComplex { position })? {
                return Err(Error::NoKekuleStructure { position });
            }
        }
    }

    // An aromatic bond with neither end in a ring, as in `C:C`, stays as RDKit leaves it.
    let mates = matching.into_mates();
    for &atom in &visited {
        work.tick(1 + structure.degree(atom) as usize);
        structure.atoms[atom].lower_case = false;
        for link in structure.neighbours.of(atom) {
            let order = &mut structure.bonds[link.bond()].order;
            if *order == Order::Aromatic {
                let is_matched = mates[atom] as usize == link.atom();
                *order = if is_matched { Order::Double } else { Order::Single };
            }
        }
    }
    Ok(())
}

/// Appends the aromatic atoms that ring bonds connect to `first`, breadth first.
fn visit_system(
    structure: &Structure,
    first: usize,
    waiting: &mut [bool],
    visited: &mut Vec<usize>,
    work: &Work,
) {
    let mut next = visited.len();
    waiting[first] = false;
    visited.make_room(1).push(first);
    while let Some(&atom) = visited.get(next) {
        next += 1;
        work.tick(1 + structure.degree(atom) as usize);
        for link in structure.ring_links(atom) {
            if std::mem::take(&mut waiting[link.atom()]) {
                visited.make_room(1).push(link.atom());
            }
        }
    }
}

fn needs_double_bond(structure: &Structure, index: usize) -> bool {
    let atom = &structure.atoms[index];
    // A positive charge frees a lone pair for bonding, in an atom that has one.
    let shift = match atom.element {
        Element::CARBON => -atom.charge.abs(),
        element if element == Element::BORON || element.is_metal() => -atom.charge,
        _ => atom.charge,
    };
    let mut valences = atom.element.valences().iter().map(|valence| valence + shift);
    let Some(wanted) = valences.clone().find(|&v| v >= atom.valence).or(valences.next_back())
    else {
        return false;
    };
    let bonded: i32 = structure.bonds_of(index).map(|bond| bond.valence_at(index)).sum();
    let missing = wanted - bonded - atom.hydrogens();
    // In brackets, an atom that lacks two is a radical, as in `[c]1ccccc1`.
    missing == 1 || (missing == 2 && atom.bracketed)
}
