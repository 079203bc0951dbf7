//! Finding a pattern in a graph, by backtracking.
//!
//! Each level remembers its *conflicts*: the earlier levels whose images have ruled out any of its
//! candidates. When it runs out of those, only a change at such a level can help, so the search jumps
//! back to the latest (Prosser, 1993). A part that cannot be matched is thus not tried again for
//! every match of the parts before it.

use std::ops::ControlFlow;

use labelgraph::{Adjacency, Arc, Graph, Label, Node, Pace, Pause};
use memory::MakeRoom;

use crate::canonical::are_isomorphic;
use crate::pattern::{Level, Pattern, Step};

/// A label that the pattern does not have.
const FOREIGN: Label = Label::MAX;
/// The level of a node that is no image.
const FREE: Level = Level::MAX;
/// Graphs of one size with more nodes than this are compared sooner by their canonical forms.
const LARGE: usize = 64;

/// A set of levels. The highest bit stands for every level from 63 on.
type Conflicts = u64;

#[inline(always)]
fn bit(level: Level) -> Conflicts {
    1 << level.min(63)
}

fn below(level: usize) -> Conflicts {
    if level > 63 { Conflicts::MAX } else { (1 << level) - 1 }
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Any,
    All,
    AllInduced,
}

#[derive(Clone, Copy, Default)]
struct Frame {
    image: Node,
    /// The next candidate: a place among the arcs of the parent's image, or else a node.
    next: u32,
    conflicts: Conflicts,
}

/// The memory for searches, which it keeps from one to the next.
#[derive(Default)]
pub struct Matcher {
    /// The pattern's label for each of the graph's.
    renamed: Vec<Label>,
    label_counts: Vec<u32>,
    /// The graph's edges, and the label and the level of each of its nodes.
    adjacency: Adjacency,
    nodes: Vec<(Label, Level)>,
    frames: Vec<Frame>,
}

impl Matcher {
    /// Whether the pattern's nodes map one-to-one into the graph's, keeping labels and edges.
    pub fn contains(&mut self, graph: &Graph, pattern: &Pattern, pause: Pause) -> bool {
        let size = |graph: &Graph| (graph.nodes().len(), graph.edges().len());
        if graph.nodes().len() > LARGE && size(graph) == size(&pattern.graph) {
            return are_isomorphic(graph, &pattern.graph, pause);
        }
        self.search(graph, pattern, Goal::Any, pause, &mut |_| ControlFlow::Break(()))
    }

    /// Passes every such map to `visit`, as the image of each of the pattern's nodes, until it
    /// breaks. The images of an induced one have no other edges among them.
    pub fn matches(
        &mut self,
        (graph, pattern): (&Graph, &Pattern),
        is_induced: bool,
        pause: Pause,
        mut visit: impl FnMut(&[Node]) -> ControlFlow<()>,
    ) {
        // This has the benefit of the pattern's symmetries.
        if !self.contains(graph, pattern, pause) {
            return;
        }
        let mut images = memory::filled(0, pattern.steps.len());
        let goal = if is_induced { Goal::AllInduced } else { Goal::All };
        self.search(graph, pattern, goal, pause, &mut |frames| {
            for (step, frame) in pattern.steps.iter().zip(frames) {
                images[usize::from(step.node)] = frame.image;
            }
            visit(&images)
        });
    }

    /// Returns whether `visit` broke off the search.
    #[inline(always)]
    fn search(
        &mut self,
        graph: &Graph,
        pattern: &Pattern,
        goal: Goal,
        pause: Pause,
        visit: &mut dyn FnMut(&[Frame]) -> ControlFlow<()>,
    ) -> bool {
        if !self.prepare(graph, pattern, goal) {
            return false;
        }
        let (mut pace, mut level, mut is_new) = (Pace::new(pause), 0, true);
        loop {
            let conflicts = match pattern.steps.get(level) {
                None if visit(&self.frames).is_break() => return true,
                None => below(level),
                Some(step) => {
                    let mut choice = Choice { matcher: self, pattern, step, level, goal };
                    match choice.next(is_new, &mut pace) {
                        Ok(frame) => {
                            self.nodes[usize::from(frame.image)].1 = level as Level;
                            self.frames[level] = frame;
                            (level, is_new) = (level + 1, true);
                            continue;
                        }
                        Err(conflicts) => conflicts & below(level),
                    }
                }
            };
            let back = match conflicts.checked_ilog2() {
                None => return false,
                Some(63) => level - 1,
                Some(latest) => latest as usize,
            };
            for frame in &self.frames[back..level] {
                self.nodes[usize::from(frame.image)].1 = FREE;
            }
            self.frames[back].conflicts |= conflicts;
            (level, is_new) = (back, false);
        }
    }

    /// Takes in the graph, under the pattern's labels, unless counting shows that it has no match.
    fn prepare(&mut self, graph: &Graph, pattern: &Pattern, goal: Goal) -> bool {
        let (Self { renamed, label_counts, adjacency, nodes, frames }, query) =
            (self, &pattern.graph);
        if graph.is_directed() != query.is_directed()
            || graph.nodes().len() < query.nodes().len()
            || graph.edges().len() < query.edges().len()
        {
            return false;
        }
        // Both lists are in order, and the graph needs all of the pattern's.
        let (mut found, wanted) = (0, query.labels().len() as Label);
        renamed.clear();
        renamed.make_room(graph.labels().len()).extend(graph.labels().map(|label| {
            let is_next = found < wanted && label.bytes().eq(query.label(found).bytes());
            found += Label::from(is_next);
            if is_next { found - 1 } else { FOREIGN }
        }));
        if found < wanted {
            return false;
        }
        label_counts.clear();
        label_counts.make_room(wanted as usize + 1).resize(wanted as usize + 1, 0);
        nodes.clear();
        nodes.make_room(graph.nodes().len()).extend(graph.nodes().iter().map(|&label| {
            let label = renamed[label as usize];
            label_counts[label.min(wanted) as usize] += 1;
            (label, FREE)
        }));
        if label_counts.iter().zip(&pattern.label_counts).any(|(has, needs)| has < needs) {
            return false;
        }
        let matters = |&label: &Label| label != FOREIGN || goal == Goal::AllInduced;
        adjacency.fill(graph, |label| Some(renamed[label as usize]).filter(matters));
        frames.clear();
        frames.make_room(pattern.steps.len()).resize(pattern.steps.len(), Frame::default());
        true
    }
}

/// The search for one step's image, given those of the steps before it.
struct Choice<'a> {
    matcher: &'a Matcher,
    pattern: &'a Pattern<'a>,
    step: &'a Step,
    level: usize,
    goal: Goal,
}

impl Choice<'_> {
    /// The step's frame at its next candidate, or else its conflicts.
    #[inline(always)]
    fn next(&mut self, is_new: bool, pace: &mut Pace) -> Result<Frame, Conflicts> {
        let mut frame = if is_new { self.start() } else { self.matcher.frames[self.level] };
        // Twins take rising images, so with one too few they would try every subset of the rest.
        if is_new && self.step.twins > 3 {
            let mut ahead = frame;
            if !(0..self.step.twins).all(|_| self.advance(&mut ahead, pace)) {
                return Err(ahead.conflicts);
            }
        }
        if self.advance(&mut frame, pace) { Ok(frame) } else { Err(frame.conflicts) }
    }

    #[inline(always)]
    fn image(&self, level: Level) -> Node {
        self.matcher.frames[usize::from(level)].image
    }

    #[inline(always)]
    fn start(&self) -> Frame {
        let (parent, mut frame) = (self.step.parent, Frame::default());
        frame.conflicts = parent.map_or(0, |parent| bit(parent.node));
        if let Some(after) = self.step.after.filter(|_| self.goal == Goal::Any) {
            let least = self.image(after) + 1;
            frame.conflicts |= bit(after);
            frame.next = parent.map_or(least.into(), |parent| {
                let arcs = self.matcher.adjacency.arcs(self.image(parent.node));
                arcs.partition_point(|arc| arc.node < least) as u32
            });
        }
        frame
    }

    /// Moves to the next candidate that fits, if there is one.
    #[inline(always)]
    fn advance(&self, frame: &mut Frame, pace: &mut Pace) -> bool {
        let Matcher { adjacency, nodes, .. } = self.matcher;
        let parent = self.step.parent.map(|arc| (arc, adjacency.arcs(self.image(arc.node))));
        let end = parent.map_or(nodes.len(), |(_, arcs)| arcs.len());
        for at in frame.next as usize..end {
            pace.advance(1);
            let candidate = match parent {
                Some((arc, arcs)) if arcs[at] != Arc { node: arcs[at].node, ..arc } => continue,
                Some((_, arcs)) => arcs[at].node,
                None => at as Node,
            };
            match self.objection(candidate, pace) {
                Some(conflicts) => frame.conflicts |= conflicts,
                None => {
                    (frame.image, frame.next) = (candidate, at as u32 + 1);
                    return true;
                }
            }
        }
        false
    }

    /// The levels that rule out a candidate, of which there may be none, if it does not fit.
    #[inline(always)]
    fn objection(&self, candidate: Node, pace: &mut Pace) -> Option<Conflicts> {
        let (Matcher { adjacency, nodes, .. }, step) = (self.matcher, self.step);
        let ((label, owner), arcs) = (nodes[usize::from(candidate)], adjacency.arcs(candidate));
        if label != step.label || arcs.len() < step.degree {
            return Some(0);
        }
        if owner != FREE {
            return Some(bit(owner));
        }
        let (links, own) = (&self.pattern.links[step.links.clone()], self.level as Level);
        pace.advance(links.len());
        for link in &links[usize::from(step.parent.is_some())..] {
            let node = if link.node == own { candidate } else { self.image(link.node) };
            if arcs.binary_search(&Arc { node, ..*link }).is_err() {
                return Some(bit(link.node));
            }
        }
        if self.goal != Goal::AllInduced {
            return None;
        }
        pace.advance(arcs.len());
        arcs.iter().find_map(|arc| {
            let node = if arc.node == candidate { own } else { nodes[usize::from(arc.node)].1 };
            (node != FREE && links.binary_search(&Arc { node, ..*arc }).is_err()).then(|| bit(node))
        })
    }
}
