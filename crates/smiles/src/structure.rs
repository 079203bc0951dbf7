//! A molecule while it is being perceived: with its hydrogens, charges and neighbour lists.

use std::ops::Range;

use crate::Error;
use crate::element::Element;
use crate::work::Work;

/// In a table of indexes, the entry that refers to nothing.
pub const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Atom {
    pub position: usize,
    pub element: Element,
    pub charge: i32,
    /// Hydrogens that the text gives, other than those that remain atoms of the structure.
    pub explicit_hydrogens: i32,
    pub implicit_hydrogens: i32,
    /// With its hydrogens. For an aromatic atom of the text, this is an estimate.
    pub valence: i32,
    /// An atom in brackets has no implicit hydrogens, and so may be a radical.
    pub bracketed: bool,
    pub lower_case: bool,
    pub has_isotope: bool,
    pub in_ring: bool,
}

impl Atom {
    pub fn hydrogens(&self) -> i32 {
        self.explicit_hydrogens + self.implicit_hydrogens
    }

    pub fn is_neutral(&self, element: Element) -> bool {
        self.element == element && self.charge == 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Single,
    Double,
    Triple,
    Quadruple,
    Aromatic,
    /// From the first end, which gives both electrons, to the second. It is part of no ring.
    Dative,
}

#[derive(Clone, Copy)]
pub struct Bond {
    pub position: usize,
    pub ends: [u32; 2],
    pub order: Order,
    pub in_ring: bool,
}

impl Bond {
    /// What the bond adds to the valence of one of its ends, if an aromatic bond counts as single.
    pub fn valence_at(&self, atom: usize) -> i32 {
        // A table is faster than a `match`, whose jump is hard to predict.
        const VALENCES: [i32; 6] = [1, 2, 3, 4, 1, 1];
        let is_donor = self.order == Order::Dative && self.ends[0] as usize == atom;
        if is_donor { 0 } else { VALENCES[self.order as usize] }
    }
}

/// An atom and one of its bonds. In a neighbour list, the bond is the one that leads to the atom.
#[derive(Clone, Copy)]
pub struct Link {
    atom: u32,
    bond: u32,
}

impl Link {
    pub const UNSET: Self = Self { atom: NONE, bond: NONE };

    pub fn new(atom: usize, bond: usize) -> Self {
        Self { atom: atom as u32, bond: bond as u32 }
    }

    pub fn atom(self) -> usize {
        self.atom as usize
    }

    pub fn bond(self) -> usize {
        self.bond as usize
    }
}

/// Each atom's neighbours, in order of appearance.
pub struct Neighbours {
    starts: Vec<u32>,
    links: Vec<Link>,
}

impl Neighbours {
    fn new(atoms: usize, bonds: &[Bond], work: &Work) -> Self {
        // An atom's entry is first the end of its list, and falls to the start as that is filled.
        let mut starts = memory::filled(0, atoms + 1);
        for bond in bonds {
            work.tick(1);
            bond.ends.iter().for_each(|&end| starts[end as usize] += 1);
        }
        for atom in 0..atoms {
            starts[atom + 1] += starts[atom];
        }
        let mut links = memory::filled(Link::UNSET, 2 * bonds.len());
        for (index, bond) in bonds.iter().enumerate().rev() {
            work.tick(2);
            let [a, b] = bond.ends.map(|end| end as usize);
            for (from, to) in [(a, b), (b, a)] {
                starts[from] -= 1;
                links[starts[from] as usize] = Link::new(to, index);
            }
        }
        // Only a ring bond can be out of order.
        for range in starts.windows(2) {
            let list = &mut links[range[0] as usize..range[1] as usize];
            work.tick(1 + list.len());
            if !list.is_sorted_by_key(|link| link.atom) {
                list.sort_unstable_by_key(|link| (link.atom, link.bond));
            }
        }
        Self { starts, links }
    }

    fn range(&self, atom: usize) -> Range<usize> {
        self.starts[atom] as usize..self.starts[atom + 1] as usize
    }

    pub fn of(&self, atom: usize) -> &[Link] {
        &self.links[self.range(atom)]
    }
}

pub struct Structure {
    pub atoms: Vec<Atom>,
    pub bonds: Vec<Bond>,
    pub neighbours: Neighbours,
}

impl Structure {
    pub fn new(mut atoms: Vec<Atom>, mut bonds: Vec<Bond>, work: &Work) -> Result<Self, Error> {
        if atoms.iter().any(|atom| atom.element == Element::HYDROGEN) {
            absorb_hydrogens(&mut atoms, &mut bonds, work);
        }
        let neighbours = Neighbours::new(atoms.len(), &bonds, work);
        for atom in 0..atoms.len() {
            let links = neighbours.of(atom);
            work.tick(1 + links.len());
            if let Some(pair) = links.windows(2).find(|pair| pair[0].atom == pair[1].atom) {
                return Err(Error::DuplicateBond { position: bonds[pair[1].bond()].position });
            }
        }
        Ok(Self { atoms, bonds, neighbours })
    }

    /// The number of neighbours, without the hydrogens that are only counted.
    pub fn degree(&self, atom: usize) -> i32 {
        self.neighbours.range(atom).len() as i32
    }

    pub fn bonds_of(&self, atom: usize) -> impl Iterator<Item = &Bond> {
        self.neighbours.of(atom).iter().map(|link| &self.bonds[link.bond()])
    }

    pub fn ring_links(&self, atom: usize) -> impl Iterator<Item = Link> {
        self.neighbours.of(atom).iter().copied().filter(|link| self.bonds[link.bond()].in_ring)
    }

    /// Whether the atom is in lower case or has an aromatic bond.
    pub fn is_aromatic(&self, atom: usize) -> bool {
        self.atoms[atom].lower_case || self.bonds_of(atom).any(|bond| bond.order == Order::Aromatic)
    }
}

/// Turns `[H]O[H]` into `[OH2]`, leaving the hydrogen atoms with no bonds. Isotopes, hydrides and
/// bridges keep theirs, as in RDKit, where some rules count an atom's neighbours.
fn absorb_hydrogens(atoms: &mut [Atom], bonds: &mut Vec<Bond>, work: &Work) {
    let mut degrees = memory::filled(0u32, atoms.len());
    for bond in bonds.iter() {
        work.tick(1);
        bond.ends.iter().for_each(|&end| degrees[end as usize] += 1);
    }
    bonds.retain(|bond| {
        work.tick(1);
        let [a, b] = bond.ends.map(|end| end as usize);
        let (light, heavy) = if atoms[a].element == Element::HYDROGEN { (a, b) } else { (b, a) };
        let absorbed = bond.order == Order::Single
            && degrees[light] == 1
            && atoms[light].is_neutral(Element::HYDROGEN)
            && atoms[light].explicit_hydrogens == 0
            && !atoms[light].has_isotope
            && atoms[heavy].element != Element::HYDROGEN;
        atoms[heavy].explicit_hydrogens += i32::from(absorbed);
        !absorbed
    });
}
