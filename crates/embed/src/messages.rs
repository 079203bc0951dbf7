//! The messages along the edges.
//!
//! A node sends its state, shifted by the edge's label and direction, and passes on some of what it
//! last heard along its *other* edges. As nothing is echoed, a unit can follow one path outward, and
//! so tell a label three steps away from one that is five.

use labelgraph::{Edge, Graph, Label, Pace};
use memory::MakeRoom;

use crate::linear::LANES;
use crate::model::{MAX_INPUT, MAX_STATE, Model, WEIGHT_BITS, values_per_node};
use crate::structure::FEATURES;

/// How an edge meets the node that hears.
const UNDIRECTED: usize = 0;
const OUTGOING: usize = 1;
const INCOMING: usize = 2;
const LOOP: usize = 3;
pub const DIRECTIONS: usize = 4;

type Vector = [i16; LANES];

/// For each edge and each vector of units, what its source and its target heard in the last layer.
#[derive(Default)]
pub struct Messages(Vec<[Vector; 2]>);

impl Messages {
    /// Adds each node's messages to the zeros that follow its state. Layers must come in order.
    #[inline(always)]
    pub fn pass(
        &mut self,
        (model, number): (&Model, usize),
        graph: &Graph,
        row: impl Fn(Label) -> u16,
        values: &mut [i16],
        pace: &mut Pace,
    ) {
        // Everything here counts in vectors.
        let (layer, length) = (&model.layers[number], model.hidden / LANES);
        let stride = values_per_node(model.hidden, model.layers.len()) / LANES;
        let state = FEATURES / LANES + 2 * number * length;
        let values = values.as_chunks_mut::<LANES>().0;
        let [edges, directions, relay] =
            [&layer.edges, &layer.directions, &layer.relay].map(|all| all.as_chunks::<LANES>().0);
        if number == 0 {
            self.0.clear();
            self.0.make_room(graph.edges().len() * length);
        }
        for (position, &Edge { source, target, label }) in graph.edges().iter().enumerate() {
            pace.advance(length);
            let [forth, back] = match (source == target, graph.is_directed()) {
                (true, _) => [LOOP; 2],
                (false, true) => [OUTGOING, INCOMING],
                (false, false) => [UNDIRECTED; 2],
            };
            let edge = &edges[usize::from(row(label)) * length..][..length];
            for (unit, edge) in edge.iter().enumerate() {
                let [a, b] = [source, target].map(|node| usize::from(node) * stride + state + unit);
                let mut relayed = [[0; LANES]; 2];
                if number == 0 {
                    self.0.push(relayed);
                } else {
                    let [by_a, by_b] = &self.0[position * length + unit];
                    relayed = [
                        passed_on(&values[a - length], by_a, &relay[unit]),
                        passed_on(&values[b - length], by_b, &relay[unit]),
                    ];
                }
                let heard = [
                    message(&values[b], &relayed[1], edge, &directions[forth * length + unit]),
                    message(&values[a], &relayed[0], edge, &directions[back * length + unit]),
                ];
                self.0[position * length + unit] = heard;
                values[a + length] = added(&values[a + length], &heard[0]);
                if a != b {
                    values[b + length] = added(&values[b + length], &heard[1]);
                }
            }
        }
    }
}

/// A sum that has reached its limit still exceeds one message by more than [`MAX_STATE`], so this
/// is what the other messages alone would give.
#[inline(always)]
fn passed_on(sum: &Vector, own: &Vector, weights: &Vector) -> Vector {
    each_lane(
        #[inline(always)]
        |lane| {
            let others = i32::from((sum[lane] - own[lane]).min(MAX_STATE));
            ((others * i32::from(weights[lane]) + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS) as i16
        },
    )
}

/// A sum saturates only so far outside a message's range that nothing could bring it back.
#[inline(always)]
fn message(state: &Vector, relayed: &Vector, edge: &Vector, direction: &Vector) -> Vector {
    each_lane(
        #[inline(always)]
        |lane| {
            let shift = edge[lane].saturating_add(direction[lane]);
            (state[lane] + relayed[lane]).saturating_add(shift).clamp(0, MAX_STATE)
        },
    )
}

#[inline(always)]
fn added(sum: &Vector, message: &Vector) -> Vector {
    each_lane(
        #[inline(always)]
        |lane| (sum[lane] + message[lane]).min(MAX_INPUT),
    )
}

/// As `array::from_fn`, but sure to be inlined, and so compiled for the caller's instruction set.
#[inline(always)]
fn each_lane(value: impl Fn(usize) -> i16) -> Vector {
    let mut vector = [0; LANES];
    for (lane, slot) in vector.iter_mut().enumerate() {
        *slot = value(lane);
    }
    vector
}
