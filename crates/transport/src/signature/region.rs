//! Regions that hold many signatures, and so bound them all at once.

use super::{Layout, Signature};
use crate::grid::{Rounding, Scale};

/// Just under 1, so that adding it and rounding down is rounding up.
const UP: f64 = 1.0 - 1e-9;

/// The intersection of a box and an L1 ball, which holds some graphs' unrounded signatures.
#[derive(Clone, Debug, PartialEq)]
pub struct Region<Codes = Vec<u8>> {
    pub box_scale: Scale,
    pub low: Codes,
    pub high: Codes,
    pub centre_scale: Scale,
    pub centre: Codes,
    pub radius: f64,
}

impl<Codes: AsRef<[u8]>> Region<Codes> {
    pub fn centre(&self) -> Signature<'_> {
        Signature {
            rounding: Rounding { scale: self.centre_scale, error: 0 },
            codes: self.centre.as_ref(),
        }
    }

    pub fn to_owned(&self) -> Region {
        let [low, high, centre] =
            [&self.low, &self.high, &self.centre].map(|codes| codes.as_ref().to_vec());
        Region {
            box_scale: self.box_scale,
            low,
            high,
            centre_scale: self.centre_scale,
            centre,
            radius: self.radius,
        }
    }
}

impl Layout {
    /// A tight region, centred on their mean, that holds whatever `signatures` were rounded from.
    pub fn enclose<'a>(&self, signatures: impl Iterator<Item = Signature<'a>>) -> Region {
        let signatures: Vec<_> = signatures.collect();
        let scales = signatures.iter().map(|signature| signature.rounding.scale);
        let mut region = self.empty_around(&signatures, scales);
        for signature in signatures {
            self.widen(&mut region, signature);
        }
        region
    }

    /// A region that holds whatever these do.
    pub fn cover(&self, regions: &[Region<&[u8]>]) -> Region {
        let centres: Vec<_> = regions.iter().map(Region::centre).collect();
        let mut cover = self.empty_around(&centres, regions.iter().map(|region| region.box_scale));
        for region in regions {
            let reach = self.gap_to_centre(&cover, self.decode(region.centre())) + region.radius;
            cover.radius = cover.radius.max(reach);
            let ratio = region.box_scale.step() / cover.box_scale.step();
            for (held, low) in cover.low.iter_mut().zip(self.rescale_codes(region.low, ratio, 0.0))
            {
                *held = low.min(*held);
            }
            for (held, high) in
                cover.high.iter_mut().zip(self.rescale_codes(region.high, ratio, UP))
            {
                *held = high.max(*held);
            }
        }
        cover
    }

    /// A region that holds nothing yet, centred on the mean of `points`.
    fn empty_around(&self, points: &[Signature], scales: impl Iterator<Item = Scale>) -> Region {
        let (mut mean, share) = (vec![0.0; self.bytes()], (points.len() as f64).recip());
        for &signature in points {
            mean.iter_mut()
                .zip(self.decode(signature))
                .for_each(|(mean, sum)| *mean += share * sum);
        }
        let mut centre = vec![0; self.bytes()];
        let centre_scale = self.encode(&mean, &mut centre).scale;
        // Starting on the coarsest scale saves rounding the box outward more than once.
        let box_scale = scales.fold(Scale::covering(0.0, 255), Scale::max);
        let (low, high) = (vec![255; self.bytes()], vec![0; self.bytes()]);
        Region { box_scale, low, high, centre_scale, centre, radius: 0.0 }
    }

    /// Widens a region, rounding outward, to hold whatever `signature` was rounded from. Returns
    /// false if it already did.
    pub fn widen(&self, region: &mut Region, signature: Signature) -> bool {
        let (scale, error) = (signature.rounding.scale, f64::from(signature.rounding.error));
        let reach = self.gap_to_centre(region, self.decode(signature)) + error * scale.step();
        let mut widened = reach > region.radius;
        region.radius = region.radius.max(reach);

        if scale > region.box_scale {
            let ratio = region.box_scale.step() / scale.step();
            let is_empty = region.low > region.high;
            if !is_empty {
                region.low = self.rescale_codes(&region.low, ratio, 0.0).collect();
                region.high = self.rescale_codes(&region.high, ratio, UP).collect();
            }
            (region.box_scale, widened) = (scale, true);
        }
        let ratio = scale.step() / region.box_scale.step();
        for (held, low) in
            region.low.iter_mut().zip(self.rescale_codes(signature.codes, ratio, -0.5 * ratio))
        {
            widened |= low < *held;
            *held = low.min(*held);
        }
        for (held, high) in
            region.high.iter_mut().zip(self.rescale_codes(signature.codes, ratio, 0.5 * ratio + UP))
        {
            widened |= high > *held;
            *held = high.max(*held);
        }
        widened
    }

    /// Whether a region holds an unrounded signature, to within the margin that bounds leave.
    pub fn holds(&self, region: &Region, sums: &[f64]) -> bool {
        let step = region.box_scale.step();
        let positions =
            sums.iter().zip(&*self.axes).map(|(sum, axis)| sum / (axis.weight * step) + axis.zero);
        let mut sides = positions.zip(region.low.iter().zip(&region.high));
        sides.all(|(at, (&low, &high))| {
            (f64::from(low) - 1e-7..=f64::from(high) + 1e-7).contains(&at)
        }) && self.gap_to_centre(region, sums.iter().copied())
            <= region.radius * (1.0 + 1e-7) + 1e-7 * step
    }

    fn gap_to_centre(&self, region: &Region, sums: impl Iterator<Item = f64>) -> f64 {
        sums.zip(self.decode(region.centre())).map(|(sum, centre)| (sum - centre).abs()).sum()
    }
}
