//! A matrix quantized to a byte for each value, and the bounds that it gives.
//!
//! Every query node must be matched to some graph node, so the least cost of each, summed, is a
//! bound. Every graph node must be matched too, so the least of what then remains of its costs may
//! be added. An [auction](crate::auction) raises that to near the cheapest assignment.

use bytemuck::cast;
use memory::MakeRoom;
use ndarray::ArrayView2;

use crate::auction::{self, Auction};
use crate::bytes::{BLOCK, Block, Bytes, LANE, WithBytes};
use crate::grid::{Axis, Margin, PerScale, Rounding, Scale};
use crate::{Costs, Isa};

/// Coordinates compared in one lane. Rows are padded to a multiple of this with zeros.
const GROUP: usize = LANE;
/// Query nodes compared at once, in two blocks.
const LANES: usize = 8;

/// A matrix rounded to bytes, row by row. This is stored on disk.
#[derive(Clone, Copy, Debug)]
pub struct QuantizedMatrix<'a> {
    pub rounding: Rounding,
    /// Whether any value is negative. If none is, all 8 bits hold magnitudes.
    pub signed: bool,
    pub codes: &'a [u8],
}

fn code_of_zero(signed: bool) -> u8 {
    if signed { 128 } else { 0 }
}

/// The bytes that each node takes.
pub fn row_bytes(width: usize) -> usize {
    width.next_multiple_of(GROUP)
}

/// Quantizes `matrix`. It replaces what `codes` held.
pub fn encode<'a>(matrix: ArrayView2<f32>, codes: &'a mut Vec<u8>) -> QuantizedMatrix<'a> {
    let stride = row_bytes(matrix.ncols());
    let signed = matrix.iter().any(|&value| value < 0.0);
    let zero = code_of_zero(signed);
    codes.clear();
    codes.make_room(matrix.nrows() * stride).resize(matrix.nrows() * stride, zero);
    let largest = matrix.fold(0.0, |largest, value| value.abs().max(largest));
    let places = codes.chunks_exact_mut(stride).flat_map(|row| &mut row[..matrix.ncols()]);
    let values =
        matrix.iter().zip(places).map(|(&value, code)| (value.into(), Axis::new(zero, 1), code));
    let rounding = Rounding::encode(Scale::covering(largest.into(), 255 - zero), values);
    QuantizedMatrix { rounding, signed, codes }
}

/// A query on one scale.
struct Rounded {
    margin: Margin,
    /// For each [`LANES`] nodes, for each group of coordinates: the even nodes, then the odd.
    /// The lanes after the last node, of which there is at least one, are padding.
    blocks: Vec<[Block; 2]>,
    /// The sum of the codes, less that of zero for each.
    sum: i64,
}

impl Rounded {
    fn new(query: ArrayView2<f32>, scale: Scale, zero: u8, costs: Costs) -> Self {
        let (mut margin, axis) = (Margin::new(scale, costs), Axis::new(zero, 1));
        let groups = query.ncols().div_ceil(GROUP);
        let padding = margin.encode(0.0, axis);
        let mut blocks =
            memory::filled([[padding; BLOCK]; 2], (query.nrows() + 1).div_ceil(LANES) * groups);
        let mut sum = 0;
        for ((node, coordinate), &value) in query.indexed_iter() {
            let code = margin.encode(value.into(), axis);
            sum += i64::from(code) - i64::from(zero);
            let block = &mut blocks[node / LANES * groups + coordinate / GROUP][node % 2];
            block[node % LANES / 2 * GROUP + coordinate % GROUP] = code;
        }
        Self { margin, blocks, sum }
    }
}

/// How to bound the cheapest assignment.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Minima,
    /// Higher, for about three times the work. It gives 0 for very large pairs.
    Auction,
}

/// The most cells of an auction, which take four bytes each.
const MOST_CELLS: usize = 1 << 20;

/// A query, ready to be compared with quantized matrices. Bounds are in [`Costs::unit`]s.
pub struct QuantizedQuery {
    isa: Isa,
    query: ndarray::Array2<f32>,
    costs: Costs,
    /// For matrices without and with negative values.
    rounded: Box<[PerScale<Rounded>; 2]>,
    /// For each graph node, the least remainder of its costs in each lane.
    remainders: Vec<[u32; LANES]>,
    /// The costs of each graph node against the query nodes at hand.
    cells: Vec<[u32; LANES]>,
    auction: Auction,
}

impl QuantizedQuery {
    pub fn new(isa: Isa, query: ArrayView2<f32>, costs: Costs) -> Self {
        let (remainders, cells, auction) = Default::default();
        let rounded = Box::new([(); 2].map(|()| PerScale::of_bytes(query.len())));
        Self { isa, query: query.to_owned(), costs, rounded, remainders, cells, auction }
    }

    /// A lower bound on the distance to the matrix that was quantized to `graph`.
    pub fn bound(&mut self, graph: QuantizedMatrix, method: Method) -> f64 {
        let Self {
            isa,
            ref query,
            costs,
            ref mut rounded,
            ref mut remainders,
            ref mut cells,
            ref mut auction,
        } = *self;
        let (scale, zero) = (graph.rounding.scale, code_of_zero(graph.signed));
        let rounded = rounded[usize::from(graph.signed)]
            .get(scale, || Rounded::new(query.view(), scale, zero, costs));
        let minima = Minima {
            query: &rounded.blocks,
            asked: query.nrows(),
            graph: graph.codes.as_chunks().0,
            groups: query.ncols().div_ceil(GROUP),
            zero,
            remainders,
            cells,
            containment: costs.is_containment(),
        };
        let mut steps = match method {
            Method::Minima => isa.run_bytes(minima),
            Method::Auction => isa.run_bytes(Bids(minima, auction)),
        } as f64;
        if !costs.is_containment() && !costs.is_symmetric() {
            // Whatever the matching, excess less shortfall is the difference of the sums.
            let sum: i64 = graph.codes.iter().map(|&code| i64::from(code) - i64::from(zero)).sum();
            let difference = (rounded.sum - sum) as f64;
            steps = 0.5 * (costs.delete + costs.insert) * steps.max(difference.abs())
                + 0.5 * (costs.delete - costs.insert) * difference;
        }
        let error = match graph.rounding.error {
            u16::MAX => 0.5 * graph.codes.len() as f64,
            error => error.into(),
        };
        rounded.margin.bound(steps, error)
    }
}

/// The sum of the minima of the padded cost matrix between two strings of codes.
struct Minima<'a> {
    query: &'a [[Block; 2]],
    asked: usize,
    graph: &'a [[u8; GROUP]],
    groups: usize,
    zero: u8,
    remainders: &'a mut Vec<[u32; LANES]>,
    cells: &'a mut Vec<[u32; LANES]>,
    containment: bool,
}

impl WithBytes for Minima<'_> {
    type Output = u64;

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) -> u64 {
        // The commonest widths get loops of a known length.
        match (self.containment, self.groups) {
            (true, 2) => self.sum::<true>(bytes, 2),
            (false, 2) => self.sum::<false>(bytes, 2),
            (true, 4) => self.sum::<true>(bytes, 4),
            (false, 4) => self.sum::<false>(bytes, 4),
            (true, groups) => self.sum::<true>(bytes, groups),
            (false, groups) => self.sum::<false>(bytes, groups),
        }
    }
}

impl Minima<'_> {
    #[inline(always)]
    fn sum<const EXCESS: bool>(self, bytes: impl Bytes, groups: usize) -> u64 {
        let (asked, stored) = (self.asked, self.graph.len() / groups);
        // The smaller side has one node more, which stands for all its padding.
        let lanes = asked + usize::from(asked < stored);
        let rows = stored + usize::from(stored < asked);
        if self.cells.len() < rows {
            *self.cells = memory::filled([0; LANES], rows);
            *self.remainders = memory::filled([0; LANES], rows);
        }
        let (cells, remainders) = (&mut self.cells[..rows], &mut self.remainders[..rows]);

        let mut total = 0;
        for (number, query) in
            self.query.chunks_exact(groups).take(lanes.div_ceil(LANES)).enumerate()
        {
            let mut least = [u32::MAX; LANES];
            for (cells, node) in cells.iter_mut().zip(self.graph.chunks_exact(groups)) {
                let costs = costs::<EXCESS>(bytes, query, node.iter().copied());
                least = bytes.min(least, costs);
                if !EXCESS {
                    *cells = costs;
                }
            }
            if stored < asked {
                cells[stored] =
                    costs::<EXCESS>(bytes, query, std::iter::repeat([self.zero; GROUP]));
                least = bytes.min(least, cells[stored]);
            }

            let (mut sum, first) = (0, number * LANES);
            for (node, least) in (first as u32..).zip(least) {
                sum += if node < asked as u32 { least } else { 0 };
            }
            total += u64::from(sum);
            if (first..first + LANES).contains(&asked) {
                total += stored.saturating_sub(asked) as u64 * u64::from(least[asked % LANES]);
            }

            // In containment a graph node is free to match padding, so nothing would remain.
            if !EXCESS {
                // The remainder in an unused lane wraps around, and is never the least.
                let used = |lane| (first as u32 + lane as u32) < lanes as u32;
                let least =
                    std::array::from_fn(|lane| if used(lane) { least[lane] } else { 1 << 31 });
                for (remainders, &cells) in remainders.iter_mut().zip(&*cells) {
                    let held = if number == 0 { [u32::MAX; LANES] } else { *remainders };
                    *remainders = bytes.min(held, bytes.wrapping_sub(cells, least));
                }
            }
        }
        if !EXCESS {
            for &remainders in &remainders[..stored] {
                total += u64::from(bytes.least(remainders));
            }
            if stored < asked {
                total += (asked - stored) as u64 * u64::from(bytes.least(remainders[stored]));
            }
        }
        total
    }
}

/// An auction on the same cost matrix.
struct Bids<'a>(Minima<'a>, &'a mut Auction);

impl WithBytes for Bids<'_> {
    type Output = u64;

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) -> u64 {
        match (self.0.containment, self.0.groups) {
            (true, 4) => self.bound::<true>(bytes, 4),
            (false, 4) => self.bound::<false>(bytes, 4),
            (true, groups) => self.bound::<true>(bytes, groups),
            (false, groups) => self.bound::<false>(bytes, groups),
        }
    }
}

impl Bids<'_> {
    #[inline(always)]
    fn bound<const EXCESS: bool>(self, bytes: impl Bytes, groups: usize) -> u64 {
        let Self(Minima { query, asked, graph, zero, .. }, auction) = self;
        let stored = graph.len() / groups;
        if asked * stored > MOST_CELLS || asked.max(stored) > crate::MAX_NODES {
            return 0;
        }
        // The costs of wide nodes lose their last bits, so as to fit.
        let shift = (255 * GROUP * groups / auction::MOST as usize + 1).next_power_of_two().ilog2();
        let (is_row, lanes) = (stored <= asked, asked + usize::from(asked < stored));
        auction.reshape(asked.min(stored), asked.max(stored));
        for (number, query) in query.chunks_exact(groups).take(lanes.div_ceil(LANES)).enumerate() {
            for (at, node) in graph.chunks_exact(groups).enumerate() {
                let costs = costs::<EXCESS>(bytes, query, node.iter().copied());
                auction.set(is_row, at, number, costs.map(|cost| cost >> shift));
            }
            if stored < asked {
                let costs = costs::<EXCESS>(bytes, query, std::iter::repeat([zero; GROUP]));
                auction.set(is_row, stored, number, costs.map(|cost| cost >> shift));
            }
        }
        auction.bound(bytes) << shift
    }
}

/// The costs of one graph node against [`LANES`] query nodes.
#[inline(always)]
fn costs<const EXCESS: bool>(
    bytes: impl Bytes,
    query: &[[Block; 2]],
    node: impl Iterator<Item = [u8; GROUP]>,
) -> [u32; LANES] {
    let (mut even, mut odd) = ([0; 4], [0; 4]);
    for (blocks, group) in query.iter().zip(node) {
        let repeated = cast([u64::from_ne_bytes(group); 4]);
        even = bytes.add(even, bytes.gaps::<EXCESS>(blocks[0], repeated));
        odd = bytes.add(odd, bytes.gaps::<EXCESS>(blocks[1], repeated));
    }
    bytes.interleave(even, odd)
}
