//! The text form: JSON out, and JSON or SMILES in.

use crate::error::Error;
use crate::graph::Graph;
use crate::json::{self, Attributes};
use crate::pace::Pause;

pub fn read(text: &str, pause: Pause) -> Result<Graph, Error> {
    match text.trim_start().starts_with('{') {
        true => json::read(text, Attributes::DEFAULT, pause),
        false => read_smiles(text, pause),
    }
}

pub fn read_smiles(text: &str, pause: Pause) -> Result<Graph, Error> {
    let smiles::Molecule { atoms, bonds } = smiles::read(text, pause)?;
    Graph::new(false, atoms, bonds, pause)
}

/// Passes the text to `emit`, a node or an edge at a time.
pub fn write(graph: &Graph, mut emit: impl FnMut(&str)) {
    let mut piece = Vec::new();
    let mut add = |before: &str, ends: &[u16], label, after: &str| {
        const INFALLIBLE: &str = "a vector takes any bytes";
        piece.clear();
        piece.extend_from_slice(before.as_bytes());
        for end in ends {
            serde_json::to_writer(&mut piece, end).expect(INFALLIBLE);
            piece.extend_from_slice(b", ");
        }
        if let Some(label) = label {
            serde_json::to_writer(&mut piece, graph.label(label)).expect(INFALLIBLE);
        }
        piece.extend_from_slice(after.as_bytes());
        emit(str::from_utf8(&piece).expect("JSON is UTF-8"));
    };
    add("{\"nodes\": [", &[], None, "");
    for (at, &label) in graph.nodes().iter().enumerate() {
        add(if at == 0 { "" } else { ", " }, &[], Some(label), "");
    }
    add("], \"edges\": [", &[], None, "");
    for (at, edge) in graph.edges().iter().enumerate() {
        add(if at == 0 { "[" } else { ", [" }, &[edge.source, edge.target], Some(edge.label), "]");
    }
    add(if graph.is_directed() { "], \"directed\": true}" } else { "]}" }, &[], None, "");
}
