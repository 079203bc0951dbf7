//! Signatures: a fixed number of bytes for each graph, whose distance bounds that of the graphs.
//!
//! For each coordinate, the positive values are ranked, largest first, and summed in blocks of
//! ranks; so are the negative values, most negative first. The sorted order is the best matching
//! of one coordinate alone, and summing before comparing can only hide differences, so the cost
//! between two signatures is at most the distance. Padding adds zeros, and so changes nothing.

use ndarray::ArrayView2;

use crate::bytes::{BLOCK, Bytes, WithBytes};
use crate::grid::{Margin, PerScale, Rounding, Scale};
use crate::{Costs, Isa};

/// The meaning of each byte in the signatures of one width: the positive sums, block by block,
/// then the negative ones, then zeros up to a multiple of 32. This is stored on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    width: usize,
    /// The first rank of each block, from 0.
    blocks: &'static [usize],
}

/// A signature rounded to bytes.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    pub rounding: Rounding,
    pub codes: &'a [u8],
}

/// A box that holds the unrounded signatures of some graphs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoundingBox<Codes = Vec<u8>> {
    pub scale: Scale,
    pub low: Codes,
    pub high: Codes,
}

impl BoundingBox<&[u8]> {
    pub fn to_owned(&self) -> BoundingBox {
        BoundingBox {
            scale: self.scale,
            low: self.low.to_vec(),
            high: self.high.to_vec(),
        }
    }
}

impl Layout {
    pub fn new(width: usize) -> Self {
        let blocks: &[usize] = match width {
            ..=64 => &[0, 1, 3, 7],
            65..=128 => &[0, 4],
            _ => &[0],
        };
        Self { width, blocks }
    }

    pub fn bytes(self) -> usize {
        (2 * self.half()).next_multiple_of(BLOCK)
    }

    fn half(self) -> usize {
        self.blocks.len() * self.width
    }

    /// The code of zero in each byte. A sum's sign is known, so all 8 bits hold its magnitude.
    fn zeros(self) -> impl Iterator<Item = f64> {
        let negative = self.half()..2 * self.half();
        (0..self.bytes()).map(move |at| if negative.contains(&at) { 255.0 } else { 0.0 })
    }

    /// The unrounded signature of a matrix.
    pub fn sums(self, matrix: ArrayView2<f32>) -> Vec<f64> {
        assert_eq!(matrix.ncols(), self.width);
        let mut sums = vec![0.0; self.bytes()];
        let matrix = matrix.as_standard_layout();
        let rows = matrix
            .as_slice()
            .expect("standard layout")
            .chunks_exact(self.width);
        for first in (0..self.width).step_by(Ranks::LANES) {
            let lanes = Ranks::LANES.min(self.width - first);
            let (mut positive, mut negative) = (Ranks::default(), Ranks::default());
            for row in rows.clone() {
                let values = std::array::from_fn(|lane| *row.get(first + lane).unwrap_or(&0.0));
                positive.add(values);
                negative.add(values.map(|value| -value));
            }
            for (block, &start) in self.blocks.iter().enumerate() {
                let end = self.blocks.get(block + 1).copied();
                for lane in 0..lanes {
                    let at = block * self.width + first + lane;
                    sums[at] = positive.sum(lane, start, end);
                    sums[self.half() + at] = -negative.sum(lane, start, end);
                }
            }
        }
        sums
    }

    /// Rounds `sums` into `codes`.
    pub fn encode(self, sums: &[f64], codes: &mut [u8]) -> Rounding {
        let largest = sums.iter().fold(0.0, |largest, sum| sum.abs().max(largest));
        let values = sums.iter().zip(self.zeros()).zip(codes);
        let values = values.map(|((&sum, zero), code)| (sum, zero, code));
        Rounding::encode(Scale::covering(largest, 255), values)
    }

    /// The sums that a signature stands for, each to within half a step.
    pub fn decode(self, signature: Signature) -> impl Iterator<Item = f64> {
        let step = signature.rounding.scale.step();
        let codes = signature.codes.iter().zip(self.zeros());
        codes.map(move |(&code, zero)| (f64::from(code) - zero) * step)
    }

    /// The nearest codes on a scale at least as coarse, where signatures can be compared directly.
    pub fn rescale(self, signature: Signature, scale: Scale) -> impl Iterator<Item = u8> {
        let ratio = signature.rounding.scale.step() / scale.step();
        self.rescale_codes(signature.codes, ratio, 0.5)
    }

    /// Multiplies the codes' values by `ratio`, adds `shift` steps, and rounds down.
    fn rescale_codes(self, codes: &[u8], ratio: f64, shift: f64) -> impl Iterator<Item = u8> {
        let codes = codes.iter().zip(self.zeros());
        codes.map(move |(&code, zero)| ((f64::from(code) - zero) * ratio + zero + shift) as u8)
    }

    /// A box that holds nothing.
    pub fn empty_box(self) -> BoundingBox {
        let scale = Scale::covering(0.0, 255);
        BoundingBox {
            scale,
            low: vec![255; self.bytes()],
            high: vec![0; self.bytes()],
        }
    }

    /// The least box that holds whatever `signatures` were rounded from.
    pub fn enclose<'a>(self, signatures: impl Iterator<Item = Signature<'a>>) -> BoundingBox {
        // Starting on the coarsest scale saves rounding the box outward more than once.
        let signatures: Vec<_> = signatures.collect();
        let mut bounds = self.empty_box();
        let scales = signatures.iter().map(|signature| signature.rounding.scale);
        bounds.scale = scales.fold(bounds.scale, Scale::max);
        for signature in signatures {
            self.widen(&mut bounds, signature);
        }
        bounds
    }

    /// Whether a box holds an unrounded signature, to within the margin that bounds leave.
    pub fn holds(self, bounds: &BoundingBox, sums: &[f64]) -> bool {
        let positions = sums.iter().zip(self.zeros());
        let positions = positions.map(|(sum, zero)| sum / bounds.scale.step() + zero);
        positions
            .zip(bounds.low.iter().zip(&bounds.high))
            .all(|(at, (&low, &high))| {
                (f64::from(low) - 1e-7..=f64::from(high) + 1e-7).contains(&at)
            })
    }

    /// Widens a box, rounding outward, to hold whatever `signature` was rounded from. Returns
    /// false if it already did.
    pub fn widen(self, bounds: &mut BoundingBox, signature: Signature) -> bool {
        // Just under 1, so that adding it and rounding down is rounding up.
        const UP: f64 = 1.0 - 1e-9;
        let mut widened = signature.rounding.scale > bounds.scale;
        if widened {
            let ratio = bounds.scale.step() / signature.rounding.scale.step();
            if bounds.low <= bounds.high {
                bounds.low = self.rescale_codes(&bounds.low, ratio, 0.0).collect();
                bounds.high = self.rescale_codes(&bounds.high, ratio, UP).collect();
            }
            bounds.scale = signature.rounding.scale;
        }
        let ratio = signature.rounding.scale.step() / bounds.scale.step();
        let lows = self.rescale_codes(signature.codes, ratio, -0.5 * ratio);
        for (held, low) in bounds.low.iter_mut().zip(lows) {
            widened |= low < *held;
            *held = low.min(*held);
        }
        let highs = self.rescale_codes(signature.codes, ratio, 0.5 * ratio + UP);
        for (held, high) in bounds.high.iter_mut().zip(highs) {
            widened |= high > *held;
            *held = high.max(*held);
        }
        widened
    }
}

/// For a few coordinates at once, the seven largest positive values and the sum of the others.
#[derive(Default)]
struct Ranks {
    top: [[f32; Self::LANES]; 7],
    rest: [f64; Self::LANES],
}

impl Ranks {
    const LANES: usize = 4;

    /// Each value sinks through the ranks, without branches, and the least falls off the end.
    #[inline(always)]
    fn add(&mut self, values: [f32; Self::LANES]) {
        let mut sinking = values.map(|value| if value > 0.0 { value } else { 0.0 });
        for held in &mut self.top {
            let (a, b) = (sinking, *held);
            *held = std::array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] });
            sinking = std::array::from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] });
        }
        self.rest = std::array::from_fn(|lane| self.rest[lane] + f64::from(sinking[lane]));
    }

    /// The sum of the ranks from `start` up to `end`, or of all from `start` on.
    fn sum(&self, lane: usize, start: usize, end: Option<usize>) -> f64 {
        let top = self.top[start..end.unwrap_or(self.top.len())].iter();
        let rest = if end.is_none() { self.rest[lane] } else { 0.0 };
        top.map(|values| f64::from(values[lane])).sum::<f64>() + rest
    }
}

/// A query, ready to be compared with signatures and boxes. Bounds are in [`Costs::unit`]s.
pub struct Probe {
    isa: Isa,
    layout: Layout,
    costs: Costs,
    sums: Vec<f64>,
    for_signatures: PerScale<(Margin, Vec<u8>)>,
    /// Rounded down and up.
    for_boxes: PerScale<(Margin, Vec<u8>, Vec<u8>)>,
}

impl Probe {
    /// `sums` is the query's unrounded signature.
    pub fn new(isa: Isa, layout: Layout, sums: Vec<f64>, costs: Costs) -> Self {
        let (for_signatures, for_boxes) = Default::default();
        Self {
            isa,
            layout,
            costs,
            sums,
            for_signatures,
            for_boxes,
        }
    }

    /// Appends to `bounds` a lower bound on the distance to each signature's graph.
    pub fn bound_signatures<'a>(
        &mut self,
        signatures: impl Iterator<Item = Signature<'a>>,
        bounds: &mut Vec<f64>,
    ) {
        self.isa.run_bytes(BoundSignatures {
            probe: self,
            signatures,
            bounds,
        });
    }

    /// A lower bound on the distance to every graph in the box.
    pub fn bound_box(&mut self, bounds: &BoundingBox<&[u8]>) -> f64 {
        let (margin, down, up) = self.for_boxes.get(bounds.scale, || {
            let mut margin = Margin::new(bounds.scale, self.costs);
            let positions = self.sums.iter().zip(self.layout.zeros());
            let positions = positions.map(|(&sum, zero)| margin.place(sum, zero));
            let (down, up) = positions.map(|at| (at as u8, at.ceil() as u8)).unzip();
            (margin, down, up)
        });
        let [above, below] = self
            .isa
            .run_bytes(Excesses([(down, bounds.high), (bounds.low, up)]));
        margin.bound_of_steps(self.costs.delete * above + self.costs.insert * below)
    }
}

struct Excesses<'a>([(&'a [u8], &'a [u8]); 2]);

impl WithBytes for Excesses<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) -> [f64; 2] {
        let [(a, b), (c, d)] = self.0;
        [
            bytes.total::<true>(a, b).into(),
            bytes.total::<true>(c, d).into(),
        ]
    }
}

struct BoundSignatures<'a, I> {
    probe: &'a mut Probe,
    signatures: I,
    bounds: &'a mut Vec<f64>,
}

impl<'a, I: Iterator<Item = Signature<'a>>> WithBytes for BoundSignatures<'_, I> {
    type Output = ();

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) {
        let Probe {
            layout,
            costs,
            ref sums,
            ref mut for_signatures,
            ..
        } = *self.probe;
        for Signature { rounding, codes } in self.signatures {
            let (margin, query) = for_signatures.get(rounding.scale, || {
                let mut margin = Margin::new(rounding.scale, costs);
                let values = sums.iter().zip(layout.zeros());
                let query = values
                    .map(|(&sum, zero)| margin.encode(sum, zero))
                    .collect();
                (margin, query)
            });
            let steps = if costs.is_symmetric() {
                f64::from(bytes.total::<false>(query, codes))
            } else if costs.is_containment() {
                f64::from(bytes.total::<true>(query, codes))
            } else {
                costs.delete * f64::from(bytes.total::<true>(query, codes))
                    + costs.insert * f64::from(bytes.total::<true>(codes, query))
            };
            self.bounds.push(margin.bound(steps, rounding));
        }
    }
}
