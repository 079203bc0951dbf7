//! The relevant cycles of a ring system, after Vismara (1997).
//!
//! From any of its atoms, a relevant cycle is two shortest paths, and so belongs to a [`Family`].
//! The cycles of a family differ by sums of shorter cycles, so one stands for all. Taken in order
//! of length, a family is relevant if that one is not a sum of the shorter cycles before it.
//!
//! A search from every atom would take quadratic time. Instead the search goes in rounds, each with
//! twice the radius of the last, and stops when all cycles are accounted for. A round starts only
//! from chords that still have a residue. So the hexagons of a nanotube are found nearby, and the
//! long cycles round it from just a line of atoms.

use std::ops::Range;

use memory::MakeRoom;

use super::paths::{Family, ShortestPaths};
use super::quotient::Quotient;
use crate::structure::{Link, NONE, Structure};
use crate::work::{OverLimit, Work};

/// The first round finds rings of up to seven atoms, which in most molecules is all of them.
const FIRST_RADIUS: u32 = 3;

/// A family that may be relevant.
struct Candidate {
    family: Family,
    /// Its root's place among those of the round.
    root: usize,
    /// Where its residue at the start of the round is kept.
    residue: Range<usize>,
    relevant: bool,
}

/// Goes through a molecule's ring systems, and finds the rings that have only wanted atoms.
pub struct RingFinder<'a, W> {
    structure: &'a Structure,
    wanted: W,
    work: &'a Work<'a>,
    seen: Vec<bool>,
    /// The atoms of the present system, each with its bond in a spanning tree.
    system: Vec<Link>,
    /// The system's other bonds, each with one of its ends.
    chords: Vec<Link>,
    /// Made for the first system that has more than one ring.
    search: Option<Search<'a>>,
}

struct Search<'a> {
    paths: ShortestPaths<'a>,
    /// For each bond, its place among its system's chords, or [`NONE`].
    chord_numbers: Vec<u32>,
    roots: Vec<usize>,
    /// For each atom, its place among the roots, or [`NONE`].
    ranks: Vec<u32>,
    candidates: Vec<Candidate>,
    residues: Vec<u32>,
    sum: Vec<u32>,
}

impl<'a, W: Fn(usize) -> bool> RingFinder<'a, W> {
    pub fn new(structure: &'a Structure, wanted: W, work: &'a Work) -> Self {
        let seen = memory::filled(false, structure.atoms.len());
        let system = memory::with_capacity(seen.len());
        Self { structure, wanted, work, seen, system, chords: Vec::new(), search: None }
    }

    /// Reports the rings of this atom's system, unless that has been done. A ring is a list with
    /// each of its atoms and each of its bonds once.
    pub fn rings(
        &mut self,
        atom: usize,
        mut report: impl FnMut(&[Link]) -> Result<(), OverLimit>,
    ) -> Result<(), OverLimit> {
        if self.seen[atom] {
            return Ok(());
        }
        self.span(atom);
        if let [chord] = self.chords[..] {
            self.system[0] = Link::new(atom, chord.bond());
            if self.system.iter().all(|link| (self.wanted)(link.atom())) {
                report(&self.system)?;
            }
            return Ok(());
        }
        if !self.may_have_wanted_ring() {
            return Ok(());
        }

        let work = self.work;
        let search = self.search.get_or_insert_with(|| Search::new(self.structure, work));
        for (number, chord) in self.chords.iter().enumerate() {
            search.chord_numbers[chord.bond()] = number as u32;
        }
        let mut quotient = Quotient::new(self.chords.len(), work);
        let mut radius = FIRST_RADIUS;
        while !quotient.is_trivial() {
            search.choose_roots(&self.chords, &quotient, work)?;
            search.find_candidates(radius, &mut quotient, work)?;
            search.select_relevant(&mut quotient, work)?;
            search.list_rings(radius, &self.wanted, &mut report)?;
            radius *= 2;
        }
        Ok(())
    }

    /// Finds the system of `first`. The tree is breadth first, so that rings have few chords.
    fn span(&mut self, first: usize) {
        self.system.clear();
        self.chords.clear();
        self.seen[first] = true;
        self.system.push(Link::new(first, NONE as usize));
        let mut next = 0;
        while let Some(&entry) = self.system.get(next) {
            next += 1;
            self.work.tick(1 + self.structure.degree(entry.atom()) as usize);
            for link in self.structure.ring_links(entry.atom()) {
                if !std::mem::replace(&mut self.seen[link.atom()], true) {
                    self.system.push(link);
                } else if link.bond() != entry.bond() && link.atom() < entry.atom() {
                    self.chords.make_room(1).push(link);
                }
            }
        }
    }

    /// A quick test that spares saturated systems the search: a ring needs three wanted atoms that
    /// each have two wanted neighbours.
    fn may_have_wanted_ring(&self) -> bool {
        let is_wanted = |link: &Link| (self.wanted)(link.atom());
        let mut inner = self.system.iter().filter(|link| {
            is_wanted(link) && self.structure.ring_links(link.atom()).filter(is_wanted).count() >= 2
        });
        inner.nth(2).is_some()
    }
}

impl<'a> Search<'a> {
    fn new(structure: &'a Structure, work: &'a Work) -> Self {
        Self {
            paths: ShortestPaths::new(structure, work),
            chord_numbers: memory::filled(NONE, structure.bonds.len()),
            roots: Vec::new(),
            ranks: memory::filled(NONE, structure.atoms.len()),
            candidates: Vec::new(),
            residues: Vec::new(),
            sum: Vec::new(),
        }
    }

    /// Chooses roots such that every cycle with a residue has one.
    fn choose_roots(
        &mut self,
        chords: &[Link],
        quotient: &Quotient,
        work: &Work,
    ) -> Result<(), OverLimit> {
        for root in self.roots.drain(..) {
            self.ranks[root] = NONE;
        }
        for (number, chord) in chords.iter().enumerate() {
            work.spend(1)?;
            if quotient.has_residue(number) && self.ranks[chord.atom()] == NONE {
                self.ranks[chord.atom()] = self.roots.len() as u32;
                self.roots.make_room(1).push(chord.atom());
            }
        }
        Ok(())
    }

    /// Avoids earlier roots, so that a cycle is found only from the first root that it has.
    fn search_from(&mut self, root: usize, radius: u32) -> Result<(), OverLimit> {
        self.paths.search(self.roots[root], radius, |atom| self.ranks[atom] > root as u32)
    }

    fn find_candidates(
        &mut self,
        radius: u32,
        quotient: &mut Quotient,
        work: &Work,
    ) -> Result<(), OverLimit> {
        self.candidates.clear();
        self.residues.clear();
        for root in 0..self.roots.len() {
            self.search_from(root, radius)?;
            self.paths.families(|family| {
                work.spend(family.length as usize)?;
                let bonds = self.paths.prototype(family);
                let chords = bonds.map(|bond| self.chord_numbers[bond]).filter(|&n| n != NONE);
                quotient.reduce(chords, &mut self.sum, work)?;
                if !self.sum.is_empty() {
                    work.keep(size_of::<Candidate>() / size_of::<u32>() + self.sum.len())?;
                    let start = self.residues.len();
                    self.residues.make_room(self.sum.len()).extend(&self.sum);
                    let residue = start..self.residues.len();
                    let candidate = Candidate { family, root, residue, relevant: false };
                    self.candidates.make_room(1).push(candidate);
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    fn select_relevant(&mut self, quotient: &mut Quotient, work: &Work) -> Result<(), OverLimit> {
        let lengths = self.candidates.iter().map(|candidate| candidate.family.length);
        let mut order = memory::collect(lengths.zip(0u32..));
        order.sort_unstable();
        for same_length in order.chunk_by(|a, b| a.0 == b.0) {
            // Cycles of one length do not count against each other, so all are tested first.
            for adding in [false, true] {
                for &(_, index) in same_length {
                    let candidate = &mut self.candidates[index as usize];
                    let earlier = self.residues[candidate.residue.clone()].iter().copied();
                    quotient.reduce(earlier, &mut self.sum, work)?;
                    if adding {
                        quotient.add(&self.sum, work)?;
                    } else {
                        candidate.relevant = !self.sum.is_empty();
                    }
                }
            }
        }
        Ok(())
    }

    fn list_rings(
        &mut self,
        radius: u32,
        wanted: &impl Fn(usize) -> bool,
        report: &mut impl FnMut(&[Link]) -> Result<(), OverLimit>,
    ) -> Result<(), OverLimit> {
        let mut searched = None;
        for index in 0..self.candidates.len() {
            let Candidate { family, root, relevant, .. } = self.candidates[index];
            if relevant && wanted(self.roots[root]) {
                if searched.replace(root) != Some(root) {
                    self.search_from(root, radius)?;
                    self.paths.restrict(wanted)?;
                }
                self.paths.cycles(family, report)?;
            }
        }
        Ok(())
    }
}
