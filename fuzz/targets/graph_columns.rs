//! Any arrays of `graph_from_edges` are either refused, or are a graph with just their edges.

#![no_main]

use std::collections::BTreeSet;

use labelgraph::{Columns, stored};

type Labels<'a> = Option<Vec<&'a str>>;
/// Ids are small, so that they meet. The last flag adds a target that has no source.
type Input<'a> = (Vec<[i8; 2]>, Option<Vec<i8>>, Labels<'a>, Labels<'a>, bool, bool);

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (edges, nodes, node_labels, edge_labels, is_directed, is_ragged) = input;
    let id = |id: i8| i64::from(id) << 56;
    let [sources, mut targets] = [0, 1].map(|end| Vec::from_iter(edges.iter().map(|e| id(e[end]))));
    targets.extend(is_ragged.then_some(0));
    let nodes = nodes.map(|nodes| Vec::from_iter(nodes.into_iter().map(id)));
    let columns = Columns {
        sources: &sources,
        targets: &targets,
        nodes: nodes.as_deref(),
        node_labels: node_labels.as_deref(),
        edge_labels: edge_labels.as_deref(),
        is_directed,
    };
    let Ok(graph) = columns.read(&|| ()) else { return };
    assert_eq!(stored::read(&stored::write(&graph)).unwrap(), graph);

    let ends = BTreeSet::from_iter(sources.iter().chain(&targets).copied());
    let ids = nodes.unwrap_or(Vec::from_iter(ends));
    let edge = |a: i64, b: i64| if is_directed { (a, b) } else { (a.min(b), a.max(b)) };
    let given = sources.iter().zip(&targets).enumerate().map(|(at, (&source, &target))| {
        (edge(source, target), edge_labels.as_ref().map_or("", |labels| labels[at]))
    });
    let found = graph.edges().iter().map(|found| {
        let [source, target] = [found.source, found.target].map(|end| ids[usize::from(end)]);
        (edge(source, target), graph.label(found.label))
    });
    assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(given));
    assert!(!is_ragged && graph.nodes().len() == ids.len());
});
