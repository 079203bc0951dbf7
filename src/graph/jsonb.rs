//! Graphs from and to `jsonb`.

use std::ffi::CStr;

use labelgraph::Graph;
use labelgraph::json::{self, Attributes};
use pgrx::pg_sys::{self, Datum};

use super::storage::write;
use crate::pg::encoding::{from_utf8, to_utf8};
use crate::pg::error::OrRaise;
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::jsonb::Container;
use crate::pg::toast::Detoasted;

export!(labelgraph_from_jsonb, graph_from_json, labelgraph_to_jsonb);

fn labelgraph_from_jsonb(jsonb: Detoasted) -> Datum {
    read(&jsonb, Attributes::DEFAULT)
}

fn graph_from_json(jsonb: Detoasted, node_label: Detoasted, edge_label: Detoasted) -> Datum {
    read(&jsonb, Attributes { node: to_utf8(node_label.data()), edge: to_utf8(edge_label.data()) })
}

fn read(jsonb: &Detoasted, attributes: Attributes) -> Datum {
    // SAFETY: the value is a `jsonb`, and its text is in the current memory context.
    let text = unsafe {
        let text = pgrx::direct_function_call_as_datum(pg_sys::jsonb_out, &[Some(jsonb.datum())]);
        CStr::from_ptr(text.expect("the value is not NULL").cast_mut_ptr())
    };
    write(&json::read(to_utf8(text.to_bytes()), attributes, &check_for_interrupts).or_raise())
}

fn labelgraph_to_jsonb(graph: Graph) -> Datum {
    let labels = memory::collect(graph.labels().map(from_utf8));
    let mut nodes = Container::array(graph.nodes().len());
    graph.nodes().iter().for_each(|&label| nodes.push_string(labels[label as usize]));
    let mut edges = Container::array(graph.edges().len());
    for edge in graph.edges() {
        let mut parts = Container::array(3);
        parts.push_integer(edge.source.into());
        parts.push_integer(edge.target.into());
        parts.push_string(labels[edge.label as usize]);
        edges.push_container(parts.bytes());
    }
    let keys = &["edges", "nodes", "directed"][..2 + usize::from(graph.is_directed())];
    let mut object = Container::object(keys);
    object.push_container(edges.bytes());
    object.push_container(nodes.bytes());
    if graph.is_directed() {
        object.push_true();
    }
    object.into_datum()
}
