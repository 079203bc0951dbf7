//! Shortest paths over ring bonds, and the cycles that two of them make.

use memory::MakeRoom;

use crate::structure::{Link, NONE, Structure};
use crate::work::{OverLimit, Work};

/// The cycles that are made of two shortest paths from a root, of equal length, whose ends are
/// joined by a bond or through one more atom. The term is Vismara's.
#[derive(Clone, Copy)]
pub struct Family {
    /// The ends of the paths, each with the bond that leads on from it. In a cycle of odd length,
    /// that is the same bond.
    ends: [Link; 2],
    /// The atom opposite the root in a cycle of even length, or else [`NONE`].
    apex: u32,
    pub length: u32,
}

#[derive(Clone, Copy)]
struct Node {
    /// The distance from the root, or [`NONE`].
    depth: u32,
    /// The next atom on the first path to the root.
    parent: Link,
    /// The last atom on that path before the root.
    branch: u32,
    /// Whether some shortest path to the root has only wanted atoms.
    usable: bool,
}

const UNREACHED: Node = Node { depth: NONE, parent: Link::UNSET, branch: NONE, usable: false };

/// A breadth-first search that can be run again from another root, in time for what it reaches.
pub struct ShortestPaths<'a> {
    structure: &'a Structure,
    work: &'a Work<'a>,
    nodes: Vec<Node>,
    /// The root, and then the other atoms by distance.
    reached: Vec<usize>,
    /// While a family is listed, the cycle so far, and how many links of each atom have been tried.
    cycle: Vec<Link>,
    tried: Vec<usize>,
}

impl<'a> ShortestPaths<'a> {
    pub fn new(structure: &'a Structure, work: &'a Work) -> Self {
        let nodes = memory::filled(UNREACHED, structure.atoms.len());
        let reached = memory::with_capacity(nodes.len());
        Self { structure, work, nodes, reached, cycle: Vec::new(), tried: Vec::new() }
    }

    /// Finds the paths of up to `radius` bonds from `root` through atoms that are `allowed`.
    pub fn search(
        &mut self,
        root: usize,
        radius: u32,
        allowed: impl Fn(usize) -> bool,
    ) -> Result<(), OverLimit> {
        for atom in self.reached.drain(..) {
            self.nodes[atom] = UNREACHED;
        }
        self.nodes[root].depth = 0;
        self.reached.push(root);
        let mut next = 0;
        while let Some(&atom) = self.reached.get(next)
            && self.nodes[atom].depth < radius
        {
            next += 1;
            self.work.spend(1 + self.structure.degree(atom) as usize)?;
            let Node { depth, branch, .. } = self.nodes[atom];
            for link in self.structure.ring_links(atom) {
                if self.nodes[link.atom()].depth == NONE && allowed(link.atom()) {
                    self.nodes[link.atom()] = Node {
                        depth: depth + 1,
                        parent: Link::new(atom, link.bond()),
                        branch: if atom == root { link.atom() as u32 } else { branch },
                        usable: false,
                    };
                    self.reached.push(link.atom());
                }
            }
        }
        Ok(())
    }

    pub fn is_in_ring_of_at_most(&mut self, atom: usize, length: u32) -> Result<bool, OverLimit> {
        self.search(atom, length / 2, |_| true)?;
        let mut smallest = NONE;
        self.families(|family| {
            smallest = smallest.min(family.length);
            Ok(())
        })?;
        Ok(smallest <= length)
    }

    /// Reports the families whose first two paths meet only at the root. In any other, the cycles
    /// are sums of shorter ones.
    pub fn families(
        &self,
        mut report: impl FnMut(Family) -> Result<(), OverLimit>,
    ) -> Result<(), OverLimit> {
        let node = |link: Link| &self.nodes[link.atom()];
        for &atom in &self.reached[1..] {
            let Node { depth, branch, .. } = self.nodes[atom];
            let degree = self.structure.degree(atom) as usize;
            self.work.spend(1 + degree)?;
            for link in self.structure.ring_links(atom) {
                if node(link).depth == depth && link.atom() < atom && node(link).branch != branch {
                    let ends = [link, Link::new(atom, link.bond())];
                    report(Family { ends, apex: NONE, length: 2 * depth + 1 })?;
                } else if node(link).depth == depth - 1 {
                    self.work.spend(degree)?;
                    let links = self.structure.ring_links(atom);
                    for other in links.take_while(|other| other.atom() < link.atom()) {
                        if node(other).depth == depth - 1 && node(other).branch != node(link).branch
                        {
                            let ends = [link, other];
                            report(Family { ends, apex: atom as u32, length: 2 * depth })?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// The bonds of the family's first cycle.
    pub fn prototype(&self, family: Family) -> impl Iterator<Item = usize> {
        let path = |end: Link| {
            let up = |link: &Link| Some(&self.nodes[link.atom()]).filter(|node| node.depth > 0);
            std::iter::successors(Some(end), move |link| up(link).map(|node| node.parent))
        };
        let shared = usize::from(family.apex == NONE);
        path(family.ends[0]).chain(path(family.ends[1]).skip(shared)).map(Link::bond)
    }

    /// Chooses the atoms that [`Self::cycles`] may use, until the next search.
    pub fn restrict(&mut self, wanted: impl Fn(usize) -> bool) -> Result<(), OverLimit> {
        for index in 0..self.reached.len() {
            let atom = self.reached[index];
            self.work.spend(1 + self.structure.degree(atom) as usize)?;
            let mut links = self.structure.neighbours.of(atom).iter();
            self.nodes[atom].usable =
                wanted(atom) && (index == 0 || links.any(|&link| self.leads_to_root(atom, link)));
        }
        Ok(())
    }

    fn leads_to_root(&self, atom: usize, link: Link) -> bool {
        let next = &self.nodes[link.atom()];
        next.usable
            && next.depth + 1 == self.nodes[atom].depth
            && self.structure.bonds[link.bond()].in_ring
    }

    /// Reports each of the family's cycles that has only wanted atoms, as a list with each of its
    /// atoms and each of its bonds once. The family must be relevant, or its paths might cross.
    pub fn cycles(
        &mut self,
        family: Family,
        report: &mut impl FnMut(&[Link]) -> Result<(), OverLimit>,
    ) -> Result<(), OverLimit> {
        let Family { ends, apex, length } = family;
        if ends.iter().any(|end| !self.nodes[end.atom()].usable)
            || (apex != NONE && !self.nodes[apex as usize].usable)
        {
            return Ok(());
        }
        self.cycle.clear();
        self.cycle.make_room(length as usize).push(Link::new(self.reached[0], ends[0].bond()));
        if apex != NONE {
            self.cycle.push(Link::new(apex as usize, ends[1].bond()));
        }
        self.tried.clear();
        self.tried.make_room(length as usize);

        // A depth-first walk down the first path and then the second, trying every turning.
        let side = self.nodes[ends[0].atom()].depth as usize;
        let (mut atom, mut tried) = (ends[0].atom(), 0);
        loop {
            let links = self.structure.neighbours.of(atom);
            self.work.spend(links.len())?;
            if self.tried.len() == 2 * side {
                self.work.spend(self.cycle.len())?;
                report(&self.cycle)?;
            } else if let Some(turn) =
                (tried..links.len()).find(|&turn| self.leads_to_root(atom, links[turn]))
            {
                self.cycle.push(Link::new(atom, links[turn].bond()));
                self.tried.push(turn + 1);
                let next = if self.tried.len() == side { ends[1] } else { links[turn] };
                (atom, tried) = (next.atom(), 0);
                continue;
            }
            let Some(step) = self.tried.pop().zip(self.cycle.pop()) else { return Ok(()) };
            (tried, atom) = (step.0, step.1.atom());
        }
    }
}
