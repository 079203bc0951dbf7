//! `graph_from_edges`, the way in from tables of nodes and edges.

use labelgraph::Columns;
use pgrx::PgSqlErrorCode::ERRCODE_NULL_VALUE_NOT_ALLOWED;
use pgrx::pg_sys::Datum;

use super::storage::write;
use crate::pg::array::elements;
use crate::pg::encoding::to_utf8;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::toast::Detoasted;

export!(graph_from_edges);

type Array<'a> = Option<Detoasted<'a>>;

/// `array_agg` of no rows is NULL, so NULL edges are no edges. With no nodes either, so is the result.
fn graph_from_edges(
    sources: Array,
    targets: Array,
    nodes: Array,
    node_labels: Array,
    edge_labels: Array,
    is_directed: Option<bool>,
) -> Option<Datum> {
    sources.as_ref().or(targets.as_ref()).or(nodes.as_ref())?;
    // SAFETY: the first three are arrays of `bigint`, and the others of `text`.
    let ([sources, targets, nodes], [node_labels, edge_labels]) = unsafe {
        (
            [(&sources, "sources"), (&targets, "targets"), (&nodes, "nodes")]
                .map(|(array, name)| array.as_ref().map(|array| ids(array, name))),
            [&node_labels, &edge_labels].map(|array| array.as_ref().map(|array| labels(array))),
        )
    };
    let columns = Columns {
        sources: &sources.unwrap_or_default(),
        targets: &targets.unwrap_or_default(),
        nodes: nodes.as_deref(),
        node_labels: node_labels.as_deref(),
        edge_labels: edge_labels.as_deref(),
        is_directed: is_directed?,
    };
    Some(write(&columns.read(&check_for_interrupts).or_raise()))
}

/// # Safety
///
/// `array` must be of `bigint`.
unsafe fn ids(array: &Detoasted, name: &str) -> Vec<i64> {
    let id = |(id, place): (Option<Datum>, usize)| {
        id.map(|id| id.value() as i64).unwrap_or_else(|| {
            Error::new(ERRCODE_NULL_VALUE_NOT_ALLOWED, format!("element {place} of {name} is NULL"))
                .hint("After an outer join, aggregate with FILTER (WHERE ... IS NOT NULL).")
                .raise()
        })
    };
    // SAFETY: the caller makes the same promise.
    memory::collect(unsafe { elements(array) }.zip(1..).map(id))
}

/// A NULL label is empty.
///
/// # Safety
///
/// `array` must be of `text`.
unsafe fn labels<'a>(array: &'a Detoasted) -> Vec<&'a str> {
    // SAFETY: the elements of an array are in it, and never TOASTed.
    unsafe {
        let text = |label: Datum| to_utf8(pgrx::varlena_to_byte_slice(label.cast_mut_ptr()));
        memory::collect(elements(array).map(|label| label.map_or("", text)))
    }
}
