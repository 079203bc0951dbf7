//! Comparing a query with signatures and regions.

use super::{Layout, Region, Signature};
use crate::bytes::{Bytes, WithBytes};
use crate::grid::{Margin, PerScale, STEP_MARGIN};
use crate::{Costs, Isa, ROUNDING_MARGIN};

/// A query, ready to be compared with signatures and regions. Bounds are in [`Costs::unit`]s.
pub struct SignatureQuery {
    isa: Isa,
    layout: Layout,
    costs: Costs,
    sums: Vec<f64>,
    for_signatures: PerScale<(Margin, Vec<u8>)>,
    /// Rounded down and up.
    for_boxes: PerScale<(Margin, Vec<u8>, Vec<u8>)>,
}

impl SignatureQuery {
    /// `sums` is the query's unrounded signature.
    pub fn new(isa: Isa, layout: &Layout, sums: Vec<f64>, costs: Costs) -> Self {
        let (for_signatures, for_boxes) = Default::default();
        Self { isa, layout: layout.clone(), costs, sums, for_signatures, for_boxes }
    }

    /// Passes to `visit` a lower bound on the distance to each signature's graph.
    pub fn bound_signatures<'a, T>(
        &mut self,
        signatures: impl Iterator<Item = (T, Signature<'a>)>,
        visit: impl FnMut(T, f64),
    ) {
        self.isa.run_bytes(BoundSignatures { query: self, signatures, visit });
    }

    /// A lower bound on the distance to every graph in a region; and the distance to its centre,
    /// which bounds nothing but tells better how near most of them are.
    pub fn bound_region(&mut self, region: &Region<&[u8]>) -> (f64, f64) {
        self.isa.run_bytes(BoundRegion { query: self, region })
    }

    #[inline(always)]
    fn bound(&mut self, bytes: impl Bytes, Signature { rounding, codes }: Signature) -> f64 {
        let Self { ref layout, costs, ref sums, .. } = *self;
        let (margin, query) = self.for_signatures.get(rounding.scale, || {
            let mut margin = Margin::new(rounding.scale, costs);
            let values = sums.iter().zip(&*layout.axes);
            let query = memory::collect(values.map(|(&sum, &axis)| margin.encode(sum, axis)));
            (margin, query)
        });
        let steps = if costs.is_symmetric() {
            f64::from(bytes.total::<false>(query, codes, &layout.shifts))
        } else if costs.is_containment() {
            f64::from(bytes.total::<true>(query, codes, &layout.shifts))
        } else {
            costs.delete * f64::from(bytes.total::<true>(query, codes, &layout.shifts))
                + costs.insert * f64::from(bytes.total::<true>(codes, query, &layout.shifts))
        };
        margin.bound(steps, rounding.error.into())
    }
}

struct BoundSignatures<'a, I, V> {
    query: &'a mut SignatureQuery,
    signatures: I,
    visit: V,
}

impl<'a, T, I, V> WithBytes for BoundSignatures<'_, I, V>
where
    I: Iterator<Item = (T, Signature<'a>)>,
    V: FnMut(T, f64),
{
    type Output = ();

    #[inline(always)]
    fn with_bytes(mut self, bytes: impl Bytes) {
        for (item, signature) in self.signatures {
            (self.visit)(item, self.query.bound(bytes, signature));
        }
    }
}

struct BoundRegion<'a> {
    query: &'a mut SignatureQuery,
    region: &'a Region<&'a [u8]>,
}

impl WithBytes for BoundRegion<'_> {
    type Output = (f64, f64);

    #[inline(always)]
    fn with_bytes(self, bytes: impl Bytes) -> (f64, f64) {
        let Self { query, region } = self;
        let to_centre = query.bound(bytes, region.centre());
        let SignatureQuery { ref layout, costs, ref sums, .. } = *query;
        let (margin, down, up) = query.for_boxes.get(region.box_scale, || {
            let mut margin = Margin::new(region.box_scale, costs);
            let positions =
                sums.iter().zip(&*layout.axes).map(|(&sum, &axis)| margin.place(sum, axis));
            let mut ends = (memory::with_capacity(sums.len()), memory::with_capacity(sums.len()));
            ends.extend(positions.map(|at| (at as u8, at.ceil() as u8)));
            (margin, ends.0, ends.1)
        });
        let above = f64::from(bytes.total::<true>(down, region.high, &layout.shifts));
        let below = f64::from(bytes.total::<true>(region.low, up, &layout.shifts));
        let by_box = margin.bound_of_steps(costs.delete * above + costs.insert * below);
        // The radius was summed in float64 too, and gets the margin of a positive term.
        let by_ball = to_centre
            - region.radius * (1.0 + ROUNDING_MARGIN)
            - STEP_MARGIN * region.box_scale.step();
        (by_box.max(by_ball), to_centre)
    }
}
