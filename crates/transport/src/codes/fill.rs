//! Working out a query's costs against every centroid.

use memory::MakeRoom;
use ndarray::ArrayView2;
use pulp::{Simd, WithSimd};

use super::priced::Prices;
use super::table::{LookupTable, Row};
use super::{MAX_NODES, MAX_VALUE, Residual, record_floats};
use crate::bytes::BLOCK;
use crate::{Costs, Isa};

/// The steps in a usual cost. Costs stop at 255, which loses little, since only the least count.
const STEPS_IN_USUAL: f32 = 160.0;
/// The part of a step that is taken off every cost, so that a tiny residual need not count as one.
const GRACE: f32 = 1.0 / 16.0;

/// Works out a [`LookupTable`] as the centroids are read.
pub struct LookupTableBuilder {
    table: LookupTable,
    width: usize,
    /// For each coordinate, its value in each lane.
    values: Vec<Lanes>,
    /// For each lane, the terms of its costs that do not depend on the centroid, in steps.
    offsets: Vec<Lanes>,
}

type Lanes = [f32; BLOCK];

impl LookupTableBuilder {
    /// The `first` records set the step. There is no table for a query too large, or too far from 1.
    pub fn new(isa: Isa, query: ArrayView2<f32>, costs: Costs, first: &[f32]) -> Option<Self> {
        let (asked, width) = query.dim();
        if asked > MAX_NODES || query.iter().any(|value| value.abs() > MAX_VALUE) {
            return None;
        }
        let step = usual_cost(query, costs, first)? / STEPS_IN_USUAL;
        if !(1e-9..=MAX_VALUE).contains(&step) {
            return None;
        }

        let count = (asked + 1).div_ceil(BLOCK);
        let mut values = vec![[0.0; BLOCK]; count * width];
        let mut offsets = vec![[f32::INFINITY; BLOCK]; count];
        offsets.as_flattened_mut()[asked] = -GRACE;
        for (node, row) in query.rows().into_iter().enumerate() {
            for (lanes, &value) in values[node / BLOCK * width..].iter_mut().zip(row) {
                lanes[node % BLOCK] = value;
            }
            let norm = row.fold(0.0, |norm, value| norm + value.abs());
            let own = costs.insert as f32 * row.sum() + rounding(width) * norm;
            offsets.as_flattened_mut()[node] = -own / step - GRACE;
        }
        let steps =
            |code: usize| (Residual(code as u8).distance() / step * 1.001 - GRACE).ceil() as u8;
        let residuals = Box::new(std::array::from_fn(|code| u32::from(steps(code)) * 0x0101_0101));

        let blocks = vec![Vec::new(); count];
        let table =
            LookupTable { isa, costs, asked, step, blocks, residuals, prices: Prices::new(count) };
        let mut builder = Self { table, width, values, offsets };
        builder.add(&vec![0.0; record_floats(width)]);
        Some(builder)
    }

    /// Adds the next centroids, whose records are laid end to end.
    pub fn add(&mut self, records: &[f32]) {
        self.table.isa.run(Add(self, records));
    }

    pub fn finish(self) -> LookupTable {
        self.table
    }
}

/// The mean cost of the query's nodes against the median one of the first centroids.
fn usual_cost(query: ArrayView2<f32>, costs: Costs, records: &[f32]) -> Option<f32> {
    let centroids = records.chunks_exact(record_floats(query.ncols())).take(15);
    let totals = centroids.map(|centroid| {
        let pairs = query.rows().into_iter().flat_map(|node| node.into_iter().zip(&centroid[2..]));
        pairs.map(|(&a, &b)| costs.of(f64::from(a - b))).sum::<f64>()
    });
    let mut totals: Vec<_> = totals.filter(|&total| total > 0.0).collect();
    totals.sort_by(f64::total_cmp);
    Some(*totals.get(totals.len() / 2)? as f32 / query.nrows() as f32)
}

/// Float32 rounding moves a cost by less than this share of the two nodes' magnitudes.
fn rounding(width: usize) -> f32 {
    2.0 * (width + 8) as f32 * f32::EPSILON
}

struct Add<'a>(&'a mut LookupTableBuilder, &'a [f32]);

impl WithSimd for Add<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(LookupTableBuilder { table, width, values, offsets }, records) = self;
        let blocks = table.blocks.iter_mut().zip(values.chunks_exact(*width)).zip(&*offsets);
        for (number, ((rows, values), offsets)) in blocks.enumerate() {
            let (first, added) = (rows.len(), records.len() / record_floats(*width));
            rows.make_room(added).resize(first + added, Row([0; BLOCK]));
            let rows = &mut rows[first..];
            let block = Filling { costs: table.costs, step: table.step, values, offsets, rows };
            match table.asked - number * BLOCK {
                ..16 => block.fill::<S, 16>(simd, records),
                16..24 if S::F32_LANES <= 8 => block.fill::<S, 24>(simd, records),
                _ => block.fill::<S, BLOCK>(simd, records),
            }
        }
    }
}

struct Filling<'a> {
    costs: Costs,
    step: f32,
    values: &'a [Lanes],
    offsets: &'a Lanes,
    rows: &'a mut [Row],
}

impl Filling<'_> {
    /// A cost is `(insert + delete)·Σ max(q, c) − delete·Σ c − insert·Σ q`: two instructions for
    /// each coordinate, whatever the prices. Two centroids at once keep the CPU's adders busy.
    #[inline(always)]
    fn fill<S: Simd, const USED: usize>(self, simd: S, records: &[f32]) {
        let (insert, delete) = (self.costs.insert as f32, self.costs.delete as f32);
        let (width, per_step) = (self.values.len(), self.step.recip());
        let floats = record_floats(width);
        for (two, rows) in records.chunks(2 * floats).zip(self.rows.chunks_mut(2)) {
            let centroids = [&two[..floats], &two[two.len() - floats..]];
            let mut sums = [[0.0; USED]; 2];
            for ((values, &a), &b) in
                self.values.iter().zip(&centroids[0][2..]).zip(&centroids[1][2..])
            {
                for (sums, centroid) in sums.iter_mut().zip([a, b]) {
                    let vectors = S::as_mut_simd_f32s(sums).0.iter_mut();
                    for (sum, &value) in vectors.zip(S::as_simd_f32s(values).0) {
                        *sum = simd.add_f32s(*sum, simd.max_f32s(value, simd.splat_f32s(centroid)));
                    }
                }
            }
            for ((sums, centroid), row) in sums.iter().zip(two.chunks_exact(floats)).zip(rows) {
                let own = (delete * centroid[0] + rounding(width) * centroid[1]) * per_step;
                let factor = (insert + delete) * per_step;
                let mut costs = [255; BLOCK];
                for lane in 0..USED {
                    costs[lane] = round_down(sums[lane] * factor - own + self.offsets[lane]);
                }
                *row = Row(costs);
            }
        }
    }
}

/// What `as u8` does, or one less, in a form that the compiler vectorises.
#[inline(always)]
fn round_down(steps: f32) -> u8 {
    let steps = if steps > 0.5 { steps } else { 0.5 };
    let steps = if steps < 255.5 { steps } else { 255.5 };
    (steps - 0.5 + 8_388_608.0).to_bits() as u8
}
