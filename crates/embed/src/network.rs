//! Running a trained network on a graph.

use labelgraph::{Graph, Pace, Pause};
use memory::MakeRoom;

use crate::linear::{Isa, Kernel, LANES, Linear, NODES, Portable};
use crate::messages::Messages;
use crate::model::{MAX_INPUT, MAX_STATE, Model, ONE, Task, WEIGHT_BITS, values_per_node};
use crate::structure::{Counts, FEATURES, LENGTH, MAX_CYCLES, MAX_PATHS, Structure};

/// The low bits of the last sums are dropped, which leaves few enough for a `float32`.
const DROPPED_BITS: u32 = 10;
const OUTPUT_UNIT: f32 = 1.0 / ((ONE as u32) << (WEIGHT_BITS - DROPPED_BITS)) as f32;

/// Room to run a model in, which can serve many graphs in turn.
#[derive(Default)]
pub struct Network {
    isa: Isa,
    structure: Structure,
    messages: Messages,
    /// For each of the graph's labels, its row in the model's tables for nodes, and for edges.
    rows: Vec<(u16, u16)>,
    /// Those of each node, then of spare nodes that fill the last tile.
    values: Vec<i16>,
    output: Vec<f32>,
}

impl Network {
    pub fn on(isa: Isa) -> Self {
        Self { isa, ..Self::default() }
    }

    /// A row for each node, end to end.
    pub fn embed(&mut self, model: &Model, graph: &Graph, pause: Pause) -> &[f32] {
        let pace = &mut Pace::new(pause);
        self.rows.clear();
        self.rows.make_room(graph.labels().len()).extend(graph.labels().map(|label| {
            pace.advance(1);
            (model.node_labels.row(label), model.edge_labels.row(label))
        }));
        match self.isa {
            Isa::Portable => self.run(Portable, model, graph, pace),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(simd) => simd.vectorize(
                #[inline(always)]
                || self.run(simd, model, graph, pace),
            ),
        }
        &self.output[..graph.nodes().len() * model.width]
    }

    #[inline(always)]
    fn run(&mut self, kernel: impl Kernel, model: &Model, graph: &Graph, pace: &mut Pace) {
        let (labels, hidden) = (graph.nodes(), model.hidden);
        let stride = values_per_node(hidden, model.layers.len());
        let padded = labels.len().next_multiple_of(NODES);
        self.values.clear();
        self.values.make_room(padded * stride);
        for counts in self.structure.count(graph, pace) {
            pace.advance(stride / LANES);
            self.values.extend_from_slice(&features(counts, model.task));
            self.values.resize(self.values.len() + stride - FEATURES, 0);
        }
        self.values.resize(padded * stride, 0);

        let step = Step { kernel, stride, from: 0, to: FEATURES };
        step.update(&model.structure, &mut self.values, pace, |node| {
            let row = labels.get(node).map_or(0, |&label| self.rows[label as usize].0);
            &model.nodes[usize::from(row) * hidden..]
        });
        for (number, layer) in model.layers.iter().enumerate() {
            let from = FEATURES + 2 * number * hidden;
            let row = |label| self.rows[label as usize].1;
            self.messages.pass((model, number), graph, row, &mut self.values, pace);
            let step = Step { kernel, stride, from, to: from + 2 * hidden };
            step.update(&layer.update, &mut self.values, pace, |_| &layer.bias);
        }
        self.read_out(kernel, model, stride, pace);
    }

    #[inline(always)]
    fn read_out(&mut self, kernel: impl Kernel, model: &Model, stride: usize, pace: &mut Pace) {
        let (width, length) = (model.width, self.values.len() / stride * model.width);
        self.output.clear();
        self.output.make_room(length).resize(length, 0.0);
        let outputs = self.output.chunks_exact_mut(NODES * width);
        for (values, outputs) in self.values.chunks_exact(NODES * stride).zip(outputs) {
            for tile in 0..model.readout.tiles() {
                pace.advance(stride / LANES);
                let sums = model.readout.tile(kernel, tile, values, stride);
                for (row, sums) in outputs.chunks_exact_mut(width).zip(sums) {
                    for (output, sum) in row[tile * LANES..].iter_mut().zip(sums) {
                        *output = rounded(sum, DROPPED_BITS) as f32 * OUTPUT_UNIT;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn features(counts: &Counts, task: Task) -> [i16; FEATURES] {
    // A graph that contains this one may leave more unknown, and must have no lower value.
    let unknown = if task == Task::Subgraph { MAX_CYCLES } else { 0 };
    let mut features = [ONE; FEATURES];
    for (feature, paths) in features.iter_mut().zip(counts.paths) {
        *feature = i16::from(paths) * (MAX_INPUT / i16::from(MAX_PATHS));
    }
    for (feature, cycles) in features[LENGTH..].iter_mut().zip(counts.cycles) {
        *feature = i16::from(cycles.unwrap_or(unknown)) * ONE;
    }
    features
}

/// Where a matrix finds its inputs among a node's values, and where the new state goes.
struct Step<K> {
    kernel: K,
    stride: usize,
    from: usize,
    to: usize,
}

impl<K: Kernel> Step<K> {
    #[inline(always)]
    fn update<'a>(
        &self,
        matrix: &Linear,
        values: &mut [i16],
        pace: &mut Pace,
        bias: impl Fn(usize) -> &'a [i16],
    ) {
        let Self { kernel, stride, from, to } = *self;
        for (group, values) in values.chunks_exact_mut(NODES * stride).enumerate() {
            for tile in 0..matrix.tiles() {
                pace.advance(NODES);
                let sums = matrix.tile(kernel, tile, &values[from..], stride);
                for (node, sums) in sums.into_iter().enumerate() {
                    let bias = bias(group * NODES + node).as_chunks::<LANES>().0[tile];
                    let state = &mut values[node * stride + to..].as_chunks_mut::<LANES>().0[tile];
                    for lane in 0..LANES {
                        let value = rounded(sums[lane], WEIGHT_BITS) + i32::from(bias[lane]);
                        state[lane] = value.clamp(0, MAX_STATE.into()) as i16;
                    }
                }
            }
        }
    }
}

/// Divides by 2 to the power of `bits`. A half goes up.
#[inline(always)]
fn rounded(sum: i32, bits: u32) -> i32 {
    (sum + (1 << (bits - 1))) >> bits
}
