//! Making a graph, one node or edge at a time.

use std::borrow::Cow;
use std::collections::HashMap;

use foldhash::fast::RandomState;
use memory::MakeRoom;

use crate::error::{Error, Item};
use crate::graph::{Edge, Graph, Label, MAX_EDGES, MAX_LABEL_BYTES, MAX_NODES, Node, oriented};
use crate::pace::{Pace, Pause};

/// Refuses whatever would pass a limit as soon as it is added.
pub struct Builder<'a> {
    is_directed: bool,
    /// Labels are numbered as they come, until the end.
    numbers: HashMap<Cow<'a, str>, Label, RandomState>,
    nodes: Vec<Label>,
    edges: HashMap<(Node, Node), Label, RandomState>,
    pace: Pace<'a>,
}

impl<'a> Builder<'a> {
    pub fn new(is_directed: bool, pause: Pause<'a>) -> Self {
        let (numbers, nodes, edges) = Default::default();
        Self { is_directed, numbers, nodes, edges, pace: Pace::new(pause) }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// `name` says how an error should speak of the node.
    pub fn add_node(
        &mut self,
        label: impl Into<Cow<'a, str>>,
        name: impl Fn() -> Item,
    ) -> Result<Node, Error> {
        if self.nodes.len() == MAX_NODES {
            return Err(Error::TooManyNodes);
        }
        let label = self.number(label.into(), &name)?;
        self.nodes.make_room(1).push(label);
        Ok((self.nodes.len() - 1) as Node)
    }

    /// Joins two nodes that have been added. An edge may be repeated with the same label.
    pub fn add_edge(
        &mut self,
        (source, target): (Node, Node),
        label: impl Into<Cow<'a, str>>,
        name: impl Fn() -> Item,
    ) -> Result<(), Error> {
        assert!(usize::from(source.max(target)) < self.nodes.len());
        let (label, ends) =
            (self.number(label.into(), &name)?, oriented(self.is_directed, source, target));
        let earlier = *self.edges.make_room(1).entry(ends).or_insert(label);
        if earlier != label {
            let labels = [earlier, label].map(|wanted| {
                let found = self.numbers.iter().find(|&(_, &number)| number == wanted);
                found.map(|(text, _)| text.to_string()).unwrap_or_default()
            });
            return Err(Error::Conflict { edge: name(), labels });
        }
        if self.edges.len() > MAX_EDGES { Err(Error::TooManyEdges) } else { Ok(()) }
    }

    fn number(&mut self, label: Cow<'a, str>, name: &dyn Fn() -> Item) -> Result<Label, Error> {
        self.pace.advance(1);
        if label.len() > MAX_LABEL_BYTES {
            return Err(Error::LongLabel(name()));
        }
        if label.contains('\0') {
            return Err(Error::NulInLabel(name()));
        }
        let next = self.numbers.len() as Label;
        Ok(*self.numbers.make_room(1).entry(label).or_insert(next))
    }

    pub fn finish(mut self) -> Graph {
        let mut labels = memory::collect(self.numbers.iter());
        labels.sort_unstable_by(|a, b| {
            self.pace.advance(1);
            a.0.cmp(b.0)
        });
        let (mut text, mut ends) = (String::new(), memory::with_capacity(labels.len()));
        let mut ranks = memory::filled(0, labels.len());
        for (rank, (label, &number)) in labels.into_iter().enumerate() {
            self.pace.advance(1);
            text.make_room(label.len()).push_str(label);
            ends.push(text.len() as u32);
            ranks[number as usize] = rank as Label;
        }
        self.nodes.iter_mut().for_each(|label| *label = ranks[*label as usize]);
        let mut edges = memory::collect(self.edges.iter().map(|(&(source, target), &number)| {
            Edge { source, target, label: ranks[number as usize] }
        }));
        edges.sort_unstable();
        Graph { is_directed: self.is_directed, text, ends, nodes: self.nodes, edges }
    }
}

impl Graph {
    /// A graph from the labels of its nodes, and its edges between their positions.
    pub fn new<'a>(
        is_directed: bool,
        nodes: impl IntoIterator<Item = &'a str>,
        edges: impl IntoIterator<Item = (Node, Node, &'a str)>,
        pause: Pause<'a>,
    ) -> Result<Self, Error> {
        let mut builder = Builder::new(is_directed, pause);
        for (position, label) in nodes.into_iter().enumerate() {
            builder.add_node(label, || Item::node(position))?;
        }
        for (source, target, label) in edges {
            builder.add_edge((source, target), label, || Item::edge(source, target))?;
        }
        Ok(builder.finish())
    }
}
