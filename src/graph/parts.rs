//! A graph's nodes and edges, as rows and as counts.

use labelgraph::stored::Counts;
use labelgraph::{Graph, Label, Node};
use pgrx::IntoDatum;
use pgrx::pg_sys::Datum;

use crate::pg::bytes::Bytes;
use crate::pg::encoding::from_utf8;
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::record::ResultSet;

export!(graph_nodes, graph_edges, graph_node_count, graph_edge_count, graph_is_directed);

/// Rows count nodes from 1.
pub fn number(node: Node) -> i32 {
    i32::from(node) + 1
}

/// Each of a graph's labels as `text`.
fn texts(graph: &Graph) -> impl Fn(Label) -> Option<Datum> + use<> {
    let texts = memory::collect(graph.labels().map(|label| Bytes::varlena_of(from_utf8(label))));
    move |label| {
        check_for_interrupts();
        Some(texts[label as usize])
    }
}

fn graph_nodes(mut rows: ResultSet, graph: Graph) {
    let text = texts(&graph);
    for (&label, node) in graph.nodes().iter().zip(0..) {
        // SAFETY: the columns are `integer` and `text`.
        unsafe { rows.push([number(node).into_datum(), text(label)]) };
    }
}

fn graph_edges(mut rows: ResultSet, graph: Graph) {
    let text = texts(&graph);
    for edge in graph.edges() {
        let [source, target] = [edge.source, edge.target].map(|node| number(node).into_datum());
        // SAFETY: the columns are `integer`, `integer` and `text`.
        unsafe { rows.push([source, target, text(edge.label)]) };
    }
}

fn graph_node_count(counts: Counts) -> i32 {
    counts.nodes as i32
}

fn graph_edge_count(counts: Counts) -> i32 {
    counts.edges as i32
}

fn graph_is_directed(counts: Counts) -> bool {
    counts.is_directed
}
