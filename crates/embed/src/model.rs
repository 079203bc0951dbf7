//! A trained network, read from its file and checked.

use std::ops::RangeInclusive;

use crate::error::{Error, Quoted};
use crate::file::File;
use crate::linear::{LANES, Linear};
use crate::messages::DIRECTIONS;
use crate::structure::FEATURES;
use crate::vocabulary::Vocabulary;

pub const MAX_BYTES: usize = 16 << 20;

/// A node's values count 1,024ths, as do the biases and the vectors of labels.
pub const ONE: i16 = 1 << 10;
/// States and messages lie from 0 to this.
pub const MAX_STATE: i16 = 2 * ONE;
/// No input of a matrix is larger than this, or is negative.
pub const MAX_INPUT: i16 = 8 * ONE;
/// Weights count 4,096ths.
pub const WEIGHT_BITS: u32 = 12;
/// The most that the magnitudes in a row of weights may add up to. With the half that is added for
/// rounding, a sum then fits 32 bits.
const MAX_ROW_SUM: u32 = 63 << WEIGHT_BITS;
const _: () = assert!(MAX_ROW_SUM as i64 * MAX_INPUT as i64 + (1 << WEIGHT_BITS) < 1 << 31);

const TENSORS: [&str; 10] = [
    "node_labels",
    "edge_labels",
    "nodes",
    "structure",
    "edges",
    "directions",
    "relays",
    "updates",
    "biases",
    "readout",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Edit,
    /// No weight is negative, so adding a node or an edge to a graph can lower no value.
    Subgraph,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Subgraph => "subgraph",
        }
    }
}

/// A vector has `hidden` numbers, and a table of them has no gaps.
pub struct Model {
    pub(crate) task: Task,
    pub(crate) hidden: usize,
    pub(crate) width: usize,
    pub(crate) node_labels: Vocabulary,
    pub(crate) edge_labels: Vocabulary,
    /// A vector for each row of the vocabulary.
    pub(crate) nodes: Vec<i16>,
    pub(crate) structure: Linear,
    pub(crate) layers: Vec<Layer>,
    pub(crate) readout: Linear,
}

pub(crate) struct Layer {
    /// A vector for each row of the vocabulary, and one for each direction.
    pub edges: Vec<i16>,
    pub directions: Vec<i16>,
    /// The weight with which each unit passes on what a node last heard along its other edges.
    pub relay: Vec<i16>,
    pub update: Linear,
    pub bias: Vec<i16>,
}

impl Model {
    /// Reads any bytes at all.
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let file = File::read(bytes)?;
        let task = match file.metadata("graphmodel").ok_or(Error::Foreign)? {
            "1 edit" => Task::Edit,
            "1 subgraph" => Task::Subgraph,
            kind => return Err(Error::Kind(Quoted::from(kind))),
        };
        file.has_only(&TENSORS)?;
        let hidden = within("hidden units", LANES..=128, file.length("structure")?)?;
        let depth = within("layers", 1..=8, file.length("updates")?)?;
        let width = within("outputs", 1..=256, file.length("readout")?)?;
        if hidden % LANES != 0 {
            return Err(Error::Hidden(hidden));
        }
        let vocabulary = |name| Vocabulary::read(name, file.bytes(name)?);
        let (node_labels, edge_labels) = (vocabulary("node_labels")?, vocabulary("edge_labels")?);

        let weights = |name, shape: &[usize]| {
            let weights = file.numbers(name, shape)?;
            check_weights(name, &weights, shape[shape.len() - 1], task).map(|()| weights)
        };
        let edges = file.numbers("edges", &[depth, edge_labels.len() + 1, hidden])?;
        let directions = file.numbers("directions", &[depth, DIRECTIONS, hidden])?;
        let updates = weights("updates", &[depth, hidden, 2 * hidden])?;
        let relays = file.numbers("relays", &[depth, hidden])?;
        check_weights("relays", &relays, 1, task)?;
        let biases = file.numbers("biases", &[depth, hidden])?;
        let layers = (0..depth).map(|layer| {
            let part = |all: &[i16]| {
                memory::copied(&all[layer * all.len() / depth..][..all.len() / depth])
            };
            let update = Linear::new(&part(&updates), 2 * hidden);
            Layer {
                edges: part(&edges),
                directions: part(&directions),
                relay: part(&relays),
                update,
                bias: part(&biases),
            }
        });
        let values = values_per_node(hidden, depth);
        Ok(Self {
            nodes: file.numbers("nodes", &[node_labels.len() + 1, hidden])?,
            structure: Linear::new(&weights("structure", &[hidden, FEATURES])?, FEATURES),
            layers: layers.collect(),
            readout: Linear::new(&weights("readout", &[width, values])?, values),
            task,
            hidden,
            width,
            node_labels,
            edge_labels,
        })
    }

    pub fn task(&self) -> Task {
        self.task
    }

    /// The number of outputs for each node.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn hidden(&self) -> usize {
        self.hidden
    }

    pub fn depth(&self) -> usize {
        self.layers.len()
    }

    /// The labels that the model knows for nodes, in order.
    pub fn node_labels(&self) -> impl Iterator<Item = &str> {
        self.node_labels.labels()
    }

    pub fn edge_labels(&self) -> impl Iterator<Item = &str> {
        self.edge_labels.labels()
    }
}

/// A node has its structure, its first state, and then a sum of messages and a state for each layer.
pub(crate) fn values_per_node(hidden: usize, depth: usize) -> usize {
    FEATURES + (2 * depth + 1) * hidden
}

fn within(what: &'static str, range: RangeInclusive<usize>, found: usize) -> Result<usize, Error> {
    if range.contains(&found) { Ok(found) } else { Err(Error::Size { what, range, found }) }
}

fn check_weights(name: &'static str, rows: &[i16], inputs: usize, task: Task) -> Result<(), Error> {
    let sum = |row: &[i16]| row.iter().map(|weight| u32::from(weight.unsigned_abs())).sum::<u32>();
    if task == Task::Subgraph && rows.iter().any(|&weight| weight < 0) {
        Err(Error::NotMonotone(name))
    } else if rows.chunks_exact(inputs).any(|row| sum(row) > MAX_ROW_SUM) {
        Err(Error::Overflow(name))
    } else {
        Ok(())
    }
}
