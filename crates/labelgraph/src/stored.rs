//! The stored form, which never changes once it is released. Equal graphs have equal bytes.
//!
//! A *number* is an unsigned LEB128. A *pair* (n, label) is the number `n << b | label`, where b is
//! the fewest bits that hold every label's rank.
//!
//! | | |
//! | --- | --- |
//! | The byte 1 | The format |
//! | Three numbers | Twice the nodes, plus 1 if the graph is directed; the edges; the labels |
//! | A byte for each label | Its length |
//! | Their text | In UTF-8, end to end, in the order of their bytes |
//! | For each node, a pair | The edges of which it is the source, and its label |
//! | then a pair for each of those | How far its target is past the least that it could be, and its label |
//!
//! So a molecule takes a byte for each atom and bond, and about 18 more.

use memory::MakeRoom;

use crate::graph::{Edge, Graph, Label, MAX_EDGES, MAX_NODES, Node};

const FORMAT: u8 = 1;

/// The most bytes that [`counts`] needs.
pub const HEADER_BYTES: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("labelgraph value has format {0}, which this release of graphhash cannot read")]
    Format(u8),
    #[error("labelgraph value is damaged")]
    Damaged,
}

fn label_bits(labels: usize) -> u32 {
    labels.next_power_of_two().ilog2()
}

fn push_number(bytes: &mut Vec<u8>, mut number: u64) {
    bytes.make_room(10);
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline(always)]
fn take_number(bytes: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift = Some(shift + 7).filter(|&shift| shift < 42)?;
    }
}

pub fn write(graph: &Graph) -> Vec<u8> {
    let Graph { is_directed, text, ends, nodes, edges } = graph;
    let least = 10 + ends.len() + text.len() + nodes.len() + edges.len();
    let mut bytes = memory::with_capacity(least + 20);
    bytes.push(FORMAT);
    for number in [2 * nodes.len() + usize::from(*is_directed), edges.len(), ends.len()] {
        push_number(&mut bytes, number as u64);
    }
    bytes.extend(graph.labels().map(|label| label.len() as u8));
    bytes.extend_from_slice(text.as_bytes());

    let (bits, mut edges) = (label_bits(ends.len()), edges.as_slice());
    let mut push_pair =
        |n: usize, label: Label| push_number(&mut bytes, (n as u64) << bits | u64::from(label));
    for (node, &label) in nodes.iter().enumerate() {
        let own = edges.iter().take_while(|edge| usize::from(edge.source) == node).count();
        push_pair(own, label);
        let mut least = if *is_directed { 0 } else { node };
        for edge in &edges[..own] {
            push_pair(usize::from(edge.target) - least, edge.label);
            least = usize::from(edge.target) + 1;
        }
        edges = &edges[own..];
    }
    bytes
}

/// What the start of a value says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts {
    pub is_directed: bool,
    pub nodes: usize,
    pub edges: usize,
}

#[inline]
fn take_counts(bytes: &mut &[u8]) -> Result<Counts, Unreadable> {
    match *bytes.split_off_first().ok_or(Unreadable::Damaged)? {
        FORMAT => {}
        other => return Err(Unreadable::Format(other)),
    }
    let mut take = |most: usize| {
        take_number(bytes)
            .filter(|&n| n <= most as u64)
            .ok_or(Unreadable::Damaged)
            .map(|n| n as usize)
    };
    let (doubled, edges) = (take(2 * MAX_NODES + 1)?, take(MAX_EDGES)?);
    Ok(Counts { is_directed: doubled % 2 == 1, nodes: doubled / 2, edges })
}

pub fn counts(mut start: &[u8]) -> Result<Counts, Unreadable> {
    take_counts(&mut start)
}

pub fn read(bytes: &[u8]) -> Result<Graph, Unreadable> {
    let mut graph = Graph::default();
    read_into(&mut graph, bytes).map(|()| graph)
}

/// Reads any bytes at all, in the memory of an earlier graph. An error leaves that with no nodes.
pub fn read_into(graph: &mut Graph, mut bytes: &[u8]) -> Result<(), Unreadable> {
    let outcome = take_counts(&mut bytes)
        .and_then(|counts| read_body(graph, counts, bytes).ok_or(Unreadable::Damaged));
    outcome.inspect_err(|_| *graph = Graph::default())
}

fn read_body(graph: &mut Graph, counts: Counts, mut bytes: &[u8]) -> Option<()> {
    let Graph { is_directed, text, ends, nodes, edges } = graph;
    *is_directed = counts.is_directed;
    let labels = take_number(&mut bytes).filter(|&n| n <= (counts.nodes + counts.edges) as u64)?;
    let (lengths, mut end) = (bytes.split_off(..labels as usize)?, 0);
    ends.clear();
    ends.make_room(lengths.len()).extend(lengths.iter().map(|&length| {
        end += u32::from(length);
        end
    }));
    let all = str::from_utf8(bytes.split_off(..end as usize)?).ok()?;
    text.clear();
    text.make_room(all.len()).push_str(all);
    let is_whole = ends.iter().all(|&end| all.is_char_boundary(end as usize));
    (is_whole && counts.nodes + counts.edges <= bytes.len()).then_some(())?;

    let bits = label_bits(ends.len());
    let mut take_pair = || {
        let number = take_number(&mut bytes)?;
        let label = number & ((1 << bits) - 1);
        (label < labels).then_some((number >> bits, label as Label))
    };
    nodes.clear();
    edges.clear();
    nodes.make_room(counts.nodes);
    edges.make_room(counts.edges);
    for source in 0..counts.nodes as Node {
        let (own, label) = take_pair()?;
        nodes.push(label);
        let mut least = if counts.is_directed { 0 } else { u64::from(source) };
        for _ in 0..own {
            let (gap, label) = take_pair()?;
            let target = least + gap;
            (target < counts.nodes as u64 && edges.len() < counts.edges).then_some(())?;
            edges.push(Edge { source, target: target as Node, label });
            least = target + 1;
        }
    }
    (edges.len() == counts.edges && bytes.is_empty()).then_some(())
}
