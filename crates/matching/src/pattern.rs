//! A query, with the order in which its nodes are to be matched.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::ops::Range;

use labelgraph::{Adjacency, Arc, Graph, Label, Node, Pace, Pause};
use memory::MakeRoom;

/// A node's place in the order.
pub(crate) type Level = u16;

/// A graph to look for in others.
pub struct Pattern<'a> {
    pub(crate) graph: Cow<'a, Graph>,
    /// How many of its nodes have each label.
    pub(crate) label_counts: Vec<u32>,
    pub(crate) steps: Vec<Step>,
    /// The arcs from each step's node to those of earlier steps and to itself, by level.
    pub(crate) links: Vec<Arc>,
}

/// The choice of one node's image.
pub(crate) struct Step {
    pub node: Node,
    pub label: Label,
    pub degree: usize,
    pub links: Range<usize>,
    /// An earlier neighbour, among whose image's arcs the candidates are. The arc is as that
    /// neighbour has it, but names the neighbour's own level.
    pub parent: Option<Arc>,
    /// An earlier step that a symmetry exchanges with this one. If there is a match at all, there is
    /// one in which its image is the lower, and so the symmetry need not be searched.
    pub after: Option<Level>,
    /// How many steps in a row, from this one on, are exchangeable. 0 in all but the first.
    pub twins: usize,
}

impl<'a> Pattern<'a> {
    pub fn new(graph: Cow<'a, Graph>, pause: Pause) -> Self {
        let (adjacency, mut pace) = (Adjacency::of(&graph), Pace::new(pause));
        let mut label_counts = memory::filled(0, graph.labels().len());
        graph.nodes().iter().for_each(|&label| label_counts[label as usize] += 1);
        let order = order(&graph, &adjacency, &label_counts, &mut pace);
        let mut levels = memory::filled(0, order.len());
        order.iter().zip(0..).for_each(|(&node, level)| levels[usize::from(node)] = level);

        let mut steps = memory::with_capacity::<Step>(order.len());
        let (mut links, mut first_twin) = (memory::with_capacity(graph.edges().len()), 0);
        for (&node, level) in order.iter().zip(0..) {
            let (arcs, label) = (adjacency.arcs(node), graph.nodes()[usize::from(node)]);
            pace.advance(1 + arcs.len());
            let start = links.len();
            let by_level =
                arcs.iter().map(|arc| Arc { node: levels[usize::from(arc.node)], ..*arc });
            links.extend(by_level.filter(|link| link.node <= level));
            links[start..].sort_unstable();
            let parent = links.get(start).filter(|link| link.node < level);
            let parent = parent
                .map(|&link| Arc { is_incoming: graph.is_directed() && !link.is_incoming, ..link });
            let is_twin = steps
                .last()
                .is_some_and(|last| last.label == label && are_twins(&adjacency, last.node, node));
            let (links, after) = (start..links.len(), is_twin.then(|| level - 1));
            first_twin = if is_twin { first_twin } else { steps.len() };
            steps.push(Step { node, label, degree: arcs.len(), links, parent, after, twins: 0 });
            steps[first_twin].twins += 1;
        }
        let mut pattern = Self { graph, label_counts, steps, links };
        pattern.order_like_components(&mut pace);
        pattern
    }

    /// Puts each component after the last one that has the very same steps.
    fn order_like_components(&mut self, pace: &mut Pace) {
        if self.steps.iter().skip(1).all(|step| step.parent.is_some()) {
            return;
        }
        let (mut latest, mut first) = (HashMap::new(), 0);
        for component in self.steps.chunk_by_mut(|_, step| step.parent.is_some()) {
            let description = memory::collect(component.iter().flat_map(|step| {
                let links = self.links[step.links.clone()].iter();
                let links = links.map(|link| Ok(Arc { node: link.node - first, ..*link }));
                links.chain([Err(step.label)])
            }));
            pace.advance(description.len());
            component[0].after = latest.make_room(1).insert(description, first);
            first += component.len() as Level;
        }
    }
}

/// The most constrained nodes come first: those with the most arcs to earlier ones, and then those
/// whose labels are rare. The rest of the key keeps twins together.
fn order(graph: &Graph, adjacency: &Adjacency, counts: &[u32], pace: &mut Pace) -> Vec<Node> {
    const PLACED: u32 = u32::MAX;
    let mut links = memory::filled(0, graph.nodes().len());
    let key = |node: Node, links: u32, last_link: Arc| {
        let (label, degree) = (graph.nodes()[usize::from(node)], adjacency.arcs(node).len() as u32);
        let rarity = Reverse(counts[label as usize]);
        (links, degree > 0, rarity, degree, Reverse(last_link), label, Reverse(node))
    };
    let all = (0..links.len() as Node).map(|node| key(node, 0, Arc::default()));
    let mut waiting = BinaryHeap::from(memory::collect(all));
    let mut order = memory::with_capacity(links.len());
    while order.len() < links.len()
        && let Some((.., Reverse(node))) = waiting.pop()
    {
        pace.advance(1);
        if std::mem::replace(&mut links[usize::from(node)], PLACED) == PLACED {
            continue;
        }
        for arc in adjacency.arcs(node) {
            let links = &mut links[usize::from(arc.node)];
            if *links != PLACED {
                *links += 1;
                let link = Arc { node: order.len() as Level, ..*arc };
                waiting.make_room(1).push(key(arc.node, *links, link));
            }
        }
        pace.advance(adjacency.arcs(node).len());
        order.push(node);
    }
    order
}

/// Whether exchanging two nodes leaves the edges as they are.
pub(crate) fn are_twins(adjacency: &Adjacency, a: Node, b: Node) -> bool {
    let to = |from, to| {
        let arcs = adjacency.arcs(from).iter().filter(move |arc| arc.node == to);
        arcs.map(|arc| (arc.is_incoming, arc.label))
    };
    let to_others = |from| adjacency.arcs(from).iter().filter(|arc| ![a, b].contains(&arc.node));
    to_others(a).eq(to_others(b)) && to(a, b).eq(to(b, a)) && to(a, a).eq(to(b, b))
}
