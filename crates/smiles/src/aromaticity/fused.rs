//! Hückel's rule for sets of fused rings.
//!
//! Two candidate rings are *fused* if they share exactly one bond. The three limits below are
//! RDKit's, and are part of what it means by aromatic.

use memory::MakeRoom;

use super::{PiSystem, obeys_huckel};
use crate::structure::{Link, NONE, Structure};
use crate::work::{OverLimit, Work};

/// A ring with more atoms is tried only by itself.
const MAX_RING_ATOMS: usize = 24;
/// The most rings that are tried together.
const MAX_RINGS_TOGETHER: usize = 6;
/// Where more rings than this are fused into one group, they are tried only in pairs.
const MAX_GROUP: usize = 300;

/// Lists, one after another in one vector.
struct Lists<T> {
    items: Vec<T>,
    ends: Vec<usize>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { items: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Lists<T> {
    fn len(&self) -> usize {
        self.ends.len()
    }

    fn get(&self, list: usize) -> &[T] {
        &self.items[list.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[list]]
    }

    fn end_list(&mut self) {
        self.ends.make_room(1).push(self.items.len());
    }

    fn clear(&mut self) {
        self.items.clear();
        self.ends.clear();
    }
}

/// The candidate rings of one ring system.
#[derive(Default)]
pub struct Candidates {
    rings: Lists<Link>,
    /// Tables for the whole molecule, made when first needed. A system uses only its own entries.
    last_use: Vec<u32>,
    union: Union,
}

impl Candidates {
    pub fn add(&mut self, ring: &[Link], work: &Work) -> Result<(), OverLimit> {
        if ring.len() <= MAX_RING_ATOMS {
            work.keep(2 * ring.len())?;
            self.rings.items.make_room(ring.len()).extend(ring);
            self.rings.end_list();
        }
        Ok(())
    }

    /// Marks the perimeter of each aromatic set of the rings, and then forgets the rings.
    pub fn try_fused(
        &mut self,
        structure: &Structure,
        pi: &mut PiSystem,
        work: &Work,
    ) -> Result<(), OverLimit> {
        if self.rings.len() > 1 && !pi.is_aromatic(&self.rings.items) {
            if self.last_use.is_empty() {
                self.last_use = memory::filled(NONE, structure.bonds.len());
                self.union = Union::new(structure);
            }
            let fusions = self.fusions(work)?;
            let group_sizes = group_sizes(&fusions, work);
            let mut offered = memory::filled(false, self.rings.len());
            for (ring, &size) in group_sizes.iter().enumerate() {
                // A set can add nothing unless one of its rings has a bond left to mark.
                if !pi.is_aromatic(self.rings.get(ring)) {
                    let most = if size > MAX_GROUP { 2 } else { MAX_RINGS_TOGETHER };
                    self.try_sets(ring, most, &fusions, &mut offered, pi, work)?;
                }
            }
        }
        self.rings.clear();
        Ok(())
    }

    /// For each ring, those that are fused to it.
    fn fusions(&mut self, work: &Work) -> Result<Lists<u32>, OverLimit> {
        // The uses of each bond make a chain: a ring, and the use before it.
        let mut uses = memory::with_capacity(self.rings.items.len());
        for ring in 0..self.rings.len() {
            for link in self.rings.get(ring) {
                work.tick(1);
                let before = std::mem::replace(&mut self.last_use[link.bond()], uses.len() as u32);
                uses.push((ring as u32, before));
            }
        }

        let mut fusions = Lists::default();
        let mut shared_bonds = memory::filled(0u8, self.rings.len());
        let mut touching = Vec::new();
        for ring in 0..self.rings.len() {
            for link in self.rings.get(ring) {
                let mut next = self.last_use[link.bond()];
                while let Some(&(other, before)) = uses.get(next as usize) {
                    work.spend(1)?;
                    if shared_bonds[other as usize] == 0 {
                        touching.make_room(1).push(other);
                    }
                    shared_bonds[other as usize] += 1;
                    next = before;
                }
            }
            for other in touching.drain(..) {
                if std::mem::take(&mut shared_bonds[other as usize]) == 1 {
                    work.keep(1)?;
                    fusions.items.make_room(1).push(other);
                }
            }
            fusions.end_list();
        }
        Ok(fusions)
    }

    /// Tries each connected set of up to `most` rings that has `first`, but no earlier `first`.
    ///
    /// This is Redelmeier's enumeration. A ring is put on offer once, when the set first touches
    /// it, and rings are taken only in the order of the offers, so no set is made twice.
    fn try_sets(
        &mut self,
        first: usize,
        most: usize,
        fusions: &Lists<u32>,
        offered: &mut [bool],
        pi: &mut PiSystem,
        work: &Work,
    ) -> Result<(), OverLimit> {
        offered[first] = true;
        let mut offers = memory::copied(&[first]);
        // For each ring of the set, its place among the offers, and how many there were before it.
        let mut set: Vec<(usize, usize)> = Vec::with_capacity(most);
        let mut next = 0;
        loop {
            if set.len() < most && next < offers.len() {
                let ring = offers[next];
                work.spend(2 * self.rings.get(ring).len() + fusions.get(ring).len())?;
                set.push((next, offers.len()));
                next += 1;
                if set.len() < most {
                    for &other in fusions.get(ring) {
                        if !std::mem::replace(&mut offered[other as usize], true) {
                            offers.make_room(1).push(other as usize);
                        }
                    }
                }
                self.union.insert(self.rings.get(ring), pi);
                if obeys_huckel(self.union.electrons) {
                    for &(place, _) in &set {
                        self.union.mark_perimeter(self.rings.get(offers[place]), pi);
                    }
                }
            } else if let Some((place, before)) = set.pop() {
                self.union.remove(self.rings.get(offers[place]), pi);
                offers.drain(before..).for_each(|ring| offered[ring] = false);
                next = place + 1;
            } else {
                return Ok(());
            }
        }
    }
}

/// For each ring, how many rings are connected to it by fusions, itself included.
fn group_sizes(fusions: &Lists<u32>, work: &Work) -> Vec<usize> {
    let mut sizes = memory::filled(0, fusions.len());
    let mut group = memory::with_capacity(fusions.len());
    for first in 0..fusions.len() {
        if sizes[first] > 0 {
            continue;
        }
        sizes[first] = 1;
        group.push(first);
        let mut next = 0;
        while let Some(&ring) = group.get(next) {
            next += 1;
            work.tick(1 + fusions.get(ring).len());
            for &other in fusions.get(ring) {
                if std::mem::replace(&mut sizes[other as usize], 1) == 0 {
                    group.push(other as usize);
                }
            }
        }
        group.drain(..).for_each(|ring| sizes[ring] = next);
    }
    sizes
}

/// A set of rings: how many of them have each atom and each bond.
#[derive(Default)]
struct Union {
    atoms: Vec<u8>,
    bonds: Vec<u8>,
    /// An atom in three of the rings is inside the perimeter, and its electrons do not count.
    electrons: usize,
}

impl Union {
    fn new(structure: &Structure) -> Self {
        let atoms = memory::filled(0, structure.atoms.len());
        Self { atoms, bonds: memory::filled(0, structure.bonds.len()), electrons: 0 }
    }

    fn insert(&mut self, ring: &[Link], pi: &PiSystem) {
        for link in ring {
            self.bonds[link.bond()] += 1;
            self.atoms[link.atom()] += 1;
            match self.atoms[link.atom()] {
                1 => self.electrons += pi.electrons(link),
                3 => self.electrons -= pi.electrons(link),
                _ => {}
            }
        }
    }

    fn remove(&mut self, ring: &[Link], pi: &PiSystem) {
        for link in ring {
            match self.atoms[link.atom()] {
                1 => self.electrons -= pi.electrons(link),
                3 => self.electrons += pi.electrons(link),
                _ => {}
            }
            self.atoms[link.atom()] -= 1;
            self.bonds[link.bond()] -= 1;
        }
    }

    /// Marks the bonds of one of the rings that no other has.
    fn mark_perimeter(&self, ring: &[Link], pi: &mut PiSystem) {
        for link in ring {
            pi.aromatic[link.bond()] |= self.bonds[link.bond()] == 1;
        }
    }
}
