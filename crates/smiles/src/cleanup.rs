//! RDKit's clean-up of groups that are often written with too many bonds.

use crate::element::Element;
use crate::structure::{Link, Order, Structure};
use crate::valence;
use crate::work::Work;

/// Rewrites these groups with charges:
///
/// | Written | Read as |
/// | --- | --- |
/// | `CN(=O)=O`, `O=n1ccccc1` | `C[N+]([O-])=O`, `[O-][n+]1ccccc1` |
/// | `CN=N#N` | `CN=[N+]=[N-]` |
/// | `CC=P(=O)C` | `CC=[P+]([O-])C` |
/// | `OCl(=O)(=O)=O` | `O[Cl+3]([O-])([O-])[O-]` |
pub fn separate_charges(structure: &mut Structure, work: &Work) {
    for atom in 0..structure.atoms.len() {
        work.tick(1 + structure.degree(atom) as usize);
        if structure.atoms[atom].charge == 0 {
            match structure.atoms[atom].element {
                Element::NITROGEN => nitrogen(structure, atom),
                Element::PHOSPHORUS => phosphorus(structure, atom),
                Element::CHLORINE | Element::BROMINE | Element::IODINE => halogen(structure, atom),
                _ => {}
            }
        }
    }
}

fn nitrogen(structure: &mut Structure, atom: usize) {
    if valence::explicit(structure, atom) == 5 {
        if let Some(link) = find_neutral(structure, atom, Order::Double, Element::OXYGEN) {
            polarize(structure, atom, link, Order::Single);
        }
        if let Some(link) = find_neutral(structure, atom, Order::Triple, Element::NITROGEN) {
            polarize(structure, atom, link, Order::Double);
            structure.atoms[atom].charge = 1;
        }
    }
}

fn phosphorus(structure: &mut Structure, atom: usize) {
    let is_ylide_bond = |link: &Link| {
        structure.bonds[link.bond()].order == Order::Double
            && matches!(structure.atoms[link.atom()].element, Element::CARBON | Element::NITROGEN)
            && structure.degree(link.atom()) >= 2
    };
    if structure.degree(atom) == 3
        && valence::explicit(structure, atom) == 5
        && structure.neighbours.of(atom).iter().any(is_ylide_bond)
        && let Some(link) = find_neutral(structure, atom, Order::Double, Element::OXYGEN)
    {
        polarize(structure, atom, link, Order::Single);
    }
}

fn halogen(structure: &mut Structure, atom: usize) {
    let is_oxygen = |link: &Link| structure.atoms[link.atom()].element == Element::OXYGEN;
    if matches!(valence::explicit(structure, atom), 3 | 5 | 7)
        && structure.neighbours.of(atom).iter().all(is_oxygen)
    {
        for index in 0..structure.degree(atom) as usize {
            let link = structure.neighbours.of(atom)[index];
            if structure.bonds[link.bond()].order == Order::Double {
                polarize(structure, atom, link, Order::Single);
            }
        }
    }
}

fn find_neutral(structure: &Structure, atom: usize, order: Order, other: Element) -> Option<Link> {
    structure.neighbours.of(atom).iter().copied().find(|link| {
        structure.bonds[link.bond()].order == order
            && structure.atoms[link.atom()].is_neutral(other)
    })
}

/// Gives one of a bond's electron pairs to the neighbour.
fn polarize(structure: &mut Structure, atom: usize, link: Link, lower_order: Order) {
    structure.bonds[link.bond()].order = lower_order;
    structure.atoms[atom].charge += 1;
    structure.atoms[link.atom()].charge = -1;
}

/// Where a ligand has too many bonds and one is a single bond to a metal, makes that one dative.
pub fn make_dative_bonds(structure: &mut Structure, work: &Work) {
    if !structure.atoms.iter().any(|atom| atom.element.is_metal()) {
        return;
    }
    let mut dative_bonds = memory::collect((0..structure.atoms.len()).map(|atom| {
        work.tick(1 + structure.degree(atom) as usize);
        structure.bonds_of(atom).filter(|bond| bond.order == Order::Dative).count() as u32
    }));
    for atom in 0..structure.atoms.len() {
        work.tick(1 + structure.degree(atom) as usize);
        if !is_overbonded_ligand(structure, atom) {
            continue;
        }
        let metals = structure.neighbours.of(atom).iter().filter(|link| {
            structure.bonds[link.bond()].order == Order::Single
                && structure.atoms[link.atom()].element.is_metal()
        });
        // RDKit breaks a tie by canonical rank, which starts from the degree and the element.
        let chosen = metals.max_by_key(|link| {
            let metal = link.atom();
            let rank = (structure.degree(metal), structure.atoms[metal].element);
            (std::cmp::Reverse(dative_bonds[metal]), rank)
        });
        if let Some(&link) = chosen {
            let bond = &mut structure.bonds[link.bond()];
            bond.order = Order::Dative;
            bond.ends = [atom as u32, link.atom() as u32];
            dative_bonds[link.atom()] += 1;
        }
    }
}

fn is_overbonded_ligand(structure: &Structure, index: usize) -> bool {
    let atom = &structure.atoms[index];
    let max = atom.element.isoelectronic(atom.charge).max_valence();
    let Some(max) = max.filter(|&max| max > 0 && atom.element.can_be_ligand()) else {
        return false;
    };
    let valence = valence::explicit(structure, index);
    // An aromatic atom's valence is rounded down, which hides the extra bond of a carbon in a
    // cyclopentadienyl ring. Its four neighbours give it away.
    let has_four_neighbours = structure.degree(index) + atom.explicit_hydrogens == 4;
    valence > max || (valence == max && atom.lower_case && has_four_neighbours)
}
