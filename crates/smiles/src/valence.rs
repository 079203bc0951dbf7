//! Valences: which are possible, and how many hydrogens they imply.

use crate::Error;
use crate::element::Element;
use crate::structure::{Atom, Order, Structure};
use crate::work::Work;

/// The element whose valences the atom has. A transition metal's do not depend on its charge.
fn effective_element(atom: &Atom) -> Element {
    if atom.charge == 0 || atom.element.valences().is_empty() {
        atom.element
    } else {
        atom.element.isoelectronic(atom.charge)
    }
}

/// The sum of an atom's bond orders and explicit hydrogens, first with each aromatic bond as a
/// single one, and then in halves with each as 1.5.
fn bond_sums(structure: &Structure, index: usize) -> (i32, i32) {
    let (mut least, mut aromatic) = (structure.atoms[index].explicit_hydrogens, 0);
    for bond in structure.bonds_of(index) {
        least += bond.valence_at(index);
        aromatic += i32::from(bond.order == Order::Aromatic);
    }
    (least, 2 * least + aromatic)
}

/// The sum of an atom's bond orders and explicit hydrogens.
///
/// An aromatic bond counts for 1.5, which is too much at an atom that gives its ring a lone pair or
/// is shared by two rings. So the sum is lowered by up to 1.5 to a usual valence, if its aromatic
/// bonds could give that by being single.
pub fn explicit(structure: &Structure, index: usize) -> i32 {
    let (least, halves) = bond_sums(structure, index);
    let valences = effective_element(&structure.atoms[index]).valences();
    match valences.iter().rfind(|&valence| 2 * valence <= halves) {
        Some(&usual) if usual >= least && halves - 2 * usual <= 3 => usual,
        _ => (halves + 1) / 2,
    }
}

/// The hydrogens that an atom with this explicit valence has without their being written.
fn implicit(structure: &Structure, index: usize, explicit: i32) -> Result<i32, Error> {
    let atom = &structure.atoms[index];
    if atom.bracketed {
        return Ok(0);
    }
    let valences = effective_element(atom).valences();
    let Some(place) = valences.iter().position(|&valence| valence >= explicit) else {
        return Ok(0);
    };
    let hydrogens = valences[place] - explicit;
    // An aromatic atom takes no hydrogens to reach a higher valence than its first.
    if place > 0 && hydrogens > 0 && structure.is_aromatic(index) {
        return Err(too_high(atom, explicit));
    }
    Ok(hydrogens)
}

fn max_valence(atom: &Atom) -> Option<i32> {
    let neutral = atom.element.max_valence()?;
    let effective = effective_element(atom);
    match atom.element {
        // Anions such as PF6- stay hypervalent, though the halogen that they resemble is not.
        Element::PHOSPHORUS | Element::SULFUR if effective > Element::SULFUR => {
            Some(neutral + atom.charge)
        }
        Element::ARSENIC | Element::SELENIUM if effective > Element::SELENIUM => {
            Some(neutral + atom.charge)
        }
        // A hydride may bridge two atoms.
        Element::HYDROGEN if atom.charge == -1 => Some(2),
        _ => effective.max_valence(),
    }
}

#[cold]
fn too_high(atom: &Atom, valence: i32) -> Error {
    Error::Valence { position: atom.position, element: atom.element.symbol(), valence }
}

fn check(atom: &Atom, valence: i32) -> Result<(), Error> {
    if max_valence(atom).is_some_and(|max| valence > max) {
        return Err(too_high(atom, valence));
    }
    Ok(())
}

/// Gives each atom its implicit hydrogens and its valence, which must be possible.
pub fn assign(structure: &mut Structure, work: &Work) -> Result<(), Error> {
    for index in 0..structure.atoms.len() {
        work.tick(1 + structure.degree(index) as usize);
        let explicit = explicit(structure, index);
        check(&structure.atoms[index], explicit)?;
        let implicit = implicit(structure, index, explicit)?;
        let atom = &mut structure.atoms[index];
        (atom.implicit_hydrogens, atom.valence) = (implicit, explicit + implicit);
    }
    Ok(())
}

/// Checks the valences of a Kekulé structure, where they may be above their estimates: at an ion,
/// or at an aromatic bond that is left because it is in no ring, and which now counts in full.
pub fn confirm(structure: &Structure, work: &Work) -> Result<(), Error> {
    let has_aromatic_bond = structure.bonds.iter().any(|bond| bond.order == Order::Aromatic);
    for (index, atom) in structure.atoms.iter().enumerate() {
        work.tick(1 + structure.degree(index) as usize);
        if has_aromatic_bond || atom.charge != 0 {
            check(atom, (bond_sums(structure, index).1 + 1) / 2)?;
        }
    }
    Ok(())
}

/// The unpaired electrons of a main-group atom that is not hypervalent.
pub fn radical_electrons(atom: &Atom, valence: i32) -> i32 {
    if !atom.bracketed {
        return 0;
    }
    let electrons = atom.element.outer_electrons() - atom.charge;
    let short_of_octet = (8 - electrons - valence).max(0);
    let unshared = electrons - valence;
    if unshared >= 0 { short_of_octet.min(unshared) } else { short_of_octet }
}
