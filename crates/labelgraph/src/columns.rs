//! A graph from the columns of a table of edges, and perhaps one of nodes, by the user's own ids.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use memory::MakeRoom;

use crate::builder::Builder;
use crate::error::{Error, Item};
use crate::graph::{Graph, MAX_NODES};
use crate::pace::{Pace, Pause};

pub struct Columns<'a> {
    pub sources: &'a [i64],
    pub targets: &'a [i64],
    /// Without these, the nodes are the ends of the edges, in rising order.
    pub nodes: Option<&'a [i64]>,
    pub node_labels: Option<&'a [&'a str]>,
    pub edge_labels: Option<&'a [&'a str]>,
    pub is_directed: bool,
}

impl Columns<'_> {
    pub fn read(&self, pause: Pause) -> Result<Graph, Error> {
        let Self { sources, targets, node_labels, edge_labels, .. } = *self;
        check_length("targets", Some(targets), (sources.len(), "sources"))?;
        check_length("edge_labels", edge_labels, (sources.len(), "edges"))?;
        let ends = self.nodes.map_or_else(|| self.ends(pause), |_| Ok(Vec::new()))?;
        let nodes = self.nodes.unwrap_or(&ends);
        check_length("node_labels", node_labels, (nodes.len(), "nodes"))?;

        let mut builder = Builder::new(self.is_directed, pause);
        let mut positions = HashMap::<_, _, RandomState>::default();
        for (at, &id) in nodes.iter().enumerate() {
            let node =
                builder.add_node(node_labels.map_or("", |all| all[at]), || Item::node(id))?;
            if positions.make_room(1).insert(id, node).is_some() {
                return Err(Error::RepeatedNode(Item::node(id)));
            }
        }
        for (at, (source, target)) in sources.iter().zip(targets).enumerate() {
            let name = || Item::edge(source, target);
            let find = |id| {
                let unknown = || Error::UnknownNode { edge: name(), node: Item::node(id) };
                positions.get(id).copied().ok_or_else(unknown)
            };
            let label = edge_labels.map_or("", |all| all[at]);
            builder.add_edge((find(source)?, find(target)?), label, name)?;
        }
        Ok(builder.finish())
    }

    fn ends(&self, pause: Pause) -> Result<Vec<i64>, Error> {
        let (mut ids, mut pace) = (HashSet::<_, RandomState>::default(), Pace::new(pause));
        for &id in self.sources.iter().chain(self.targets) {
            pace.advance(1);
            if ids.make_room(1).insert(id) && ids.len() > MAX_NODES {
                return Err(Error::TooManyNodes);
            }
        }
        let mut ids = memory::collect(ids);
        ids.sort_unstable();
        Ok(ids)
    }
}

fn check_length<T>(
    column: &'static str,
    items: Option<&[T]>,
    (expected, of): (usize, &'static str),
) -> Result<(), Error> {
    match items.map(<[T]>::len).filter(|&found| found != expected) {
        Some(found) => Err(Error::Length { column, found, expected, of }),
        None => Ok(()),
    }
}
