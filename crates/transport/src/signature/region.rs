//! Regions that hold many signatures, and so bound them all at once.

use super::{Layout, Signature};
use crate::grid::{Rounding, Scale};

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
        let (mut mean, share) = (vec![0.0; self.bytes()], (signatures.len() as f64).recip());
        for &signature in &signatures {
            mean.iter_mut()
                .zip(self.decode(signature))
                .for_each(|(mean, sum)| *mean += share * sum);
        }
        let mut centre = vec![0; self.bytes()];
        let centre_scale = self.encode(&mean, &mut centre).scale;
        // Starting on the coarsest scale saves rounding the box outward more than once.
        let box_scale = signatures.iter().fold(Scale::covering(0.0, 255), |scale, signature| {
            scale.max(signature.rounding.scale)
        });
        let (low, high) = (vec![255; self.bytes()], vec![0; self.bytes()]);

        let mut region = Region { box_scale, low, high, centre_scale, centre, radius: 0.0 };
        for signature in signatures {
            self.widen(&mut region, signature);
        }
        region
    }

    /// Widens a region, rounding outward, to hold whatever `signature` was rounded from. Returns
    /// false if it already did.
    pub fn widen(&self, region: &mut Region, signature: Signature) -> bool {
        // Just under 1, so that adding it and rounding down is rounding up.
        const UP: f64 = 1.0 - 1e-9;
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
