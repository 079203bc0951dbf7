//! How many electrons an atom gives to the pi system of a ring.

use crate::element::Element;
use crate::structure::{Order, Structure};
use crate::valence;

/// 0, 1 or 2 for an atom of a Kekulé structure, or `None` if it cannot be in an aromatic ring.
pub fn donated(structure: &Structure, index: usize) -> Option<u8> {
    let atom = &structure.atoms[index];
    let element = atom.element;
    if !atom.in_ring
        || (element > Element::ARGON && !matches!(element, Element::SELENIUM | Element::TELLURIUM))
    {
        return None;
    }
    let default_valence = element.default_valence().filter(|&valence| valence > 1)?;

    let (mut sigma_bonds, mut explicit) = (atom.hydrogens(), atom.explicit_hydrogens);
    let (mut multiple_bonds, mut exocyclic) = (0, None);
    for link in structure.neighbours.of(index) {
        let bond = &structure.bonds[link.bond()];
        let order = bond.valence_at(index);
        sigma_bonds += i32::from(order > 0);
        explicit += order;
        if order > 1 {
            multiple_bonds += 1;
            if !bond.in_ring {
                exocyclic.get_or_insert(structure.atoms[link.atom()].element);
            }
        }
    }
    let valence = explicit + atom.implicit_hydrogens;
    let unsaturation = explicit - structure.degree(index);
    let radicals = valence::radical_electrons(atom, valence);
    if sigma_bonds > 3
        || valence > element.isoelectronic(atom.charge).default_valence()?
        || (radicals > 0 && !atom.is_neutral(Element::CARBON))
        || (unsaturation > 1 && multiple_bonds > 1)
    {
        return None;
    }

    let unshared = (element.outer_electrons() - default_valence - atom.charge).max(0);
    let mut available = default_valence - sigma_bonds + unshared - radicals;
    if unsaturation > 1 {
        // Only one pi bond of a triple bond is parallel to those of the ring.
        available = available.min(1);
    }
    // The oxygen of a pyridone takes its carbon's electron.
    let withdrawn = exocyclic.is_some_and(|other| other.is_more_electronegative_than(element));
    match available {
        ..0 => None,
        0 if exocyclic.is_some() => Some(0),
        0 => (multiple_bonds > 0).then_some(1),
        1 if multiple_bonds > 0 => Some(u8::from(!withdrawn)),
        // An empty orbital, as in tropylium.
        1 => (atom.charge == 1).then_some(0),
        _ => Some(if (available - i32::from(withdrawn)) % 2 == 1 { 1 } else { 2 }),
    }
}

/// Whether the atom is the oxygen of an ether or the sulfur of a thioether.
pub fn is_ether(structure: &Structure, index: usize) -> bool {
    let atom = &structure.atoms[index];
    (atom.is_neutral(Element::OXYGEN) || atom.is_neutral(Element::SULFUR))
        && structure.degree(index) == 2
        && structure.bonds_of(index).all(|bond| bond.order == Order::Single)
}
