//! Random features whose inner product estimates the similarity of two values.
//!
//! Values are measured in units of the reach and costs in units of the larger. With ρ the cost of a difference,
//! the similarity is s(x) = 1 - ρ(x) on [-1, 1], and 0 elsewhere. If its Fourier transform is
//! R + iI, then 2π s(x) is the integral of R cos ωx - I sin ωx, which a [`Wave`] samples.

use std::f32::consts::PI;
use std::f64::consts::TAU;

use super::parameters::Parameters;
use super::random::Random;

/// The density of frequencies is constant within each of this many cells.
const CELLS: usize = 1024;

/// The similarity is not symmetric, so the two sides have different features.
#[derive(Clone, Copy)]
pub(super) enum Side {
    Stored,
    Query,
}

/// The similarity's transform, and a density nearly proportional to |R| + |I| within the bandwidth.
pub(super) struct Spectrum {
    insert: f64,
    delete: f64,
    cell_width: f64,
    /// For each cell and the end, the sum of |R| + |I| at the middles of the cells before.
    cumulative: Vec<f64>,
}

impl Spectrum {
    pub fn new(parameters: &Parameters) -> Self {
        let unit = parameters.insert_cost.max(parameters.delete_cost);
        let mut spectrum = Self {
            insert: parameters.insert_cost / unit,
            delete: parameters.delete_cost / unit,
            cell_width: 2.0 * parameters.bandwidth / CELLS as f64,
            cumulative: vec![0.0; CELLS + 1],
        };
        for cell in 0..CELLS {
            let (real, imaginary) = spectrum.transform(spectrum.frequency(cell, 0.5));
            spectrum.cumulative[cell + 1] =
                spectrum.cumulative[cell] + real.abs() + imaginary.abs();
        }
        spectrum
    }

    /// Never 0, since that is an edge of a cell.
    fn frequency(&self, cell: usize, fraction: f64) -> f64 {
        (cell as f64 - (CELLS / 2) as f64 + fraction) * self.cell_width
    }

    /// R and I.
    fn transform(&self, omega: f64) -> (f64, f64) {
        let sinc = libm::sin(omega) / omega;
        // (1 - cos ω) / ω², in a form that does not cancel near 0.
        let half = libm::sin(omega / 2.0) / omega;
        let versine = 2.0 * half * half;
        (
            2.0 * sinc - (self.delete + self.insert) * (sinc - versine),
            (self.delete - self.insert) * (sinc - libm::cos(omega)) / omega,
        )
    }

    pub fn draw(&self, random: &mut Random) -> Wave {
        let total = self.cumulative[CELLS];
        let drawn = random.uniform() * total;
        let cell = self.cumulative[1..CELLS].partition_point(|&sum| sum < drawn);
        let mass = self.cumulative[cell + 1] - self.cumulative[cell];
        let density = mass / (total * self.cell_width);

        let omega = self.frequency(cell, random.uniform());
        let (real, imaginary) = self.transform(omega);
        let amplitude = |part: f64| (part.abs() / density).sqrt().copysign(part);
        Wave { turns: (omega / TAU) as f32, real: amplitude(real), imaginary: amplitude(imaginary) }
    }
}

/// One frequency, drawn with density p.
pub(super) struct Wave {
    /// ω / 2π.
    pub turns: f32,
    /// √(|R| / p) and √(|I| / p), with the signs of R and I.
    real: f64,
    imaginary: f64,
}

impl Wave {
    /// The features of a value v, from cos ωv and sin ωv. They are linear in that pair.
    pub fn features(&self, side: Side, cos: f64, sin: f64) -> [f64; 4] {
        let (a, b) = (self.real, self.imaginary);
        match side {
            Side::Stored => [a.abs() * cos, a.abs() * sin, b.abs() * cos, b.abs() * sin],
            Side::Query => [a * cos, a * sin, -b * sin, b * cos],
        }
    }
}

/// The cosine and sine of under 2^22 whole turns, to 1e-4. Unlike `libm`'s, they vectorise.
#[inline(always)]
pub(super) fn cos_sin(turns: f32) -> (f32, f32) {
    // Adding this leaves no bits for a fraction.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let half = PI * (turns - ((turns + ROUNDER) - ROUNDER));
    let square = half * half;
    let taylor = |[a, b, c, d]: [f32; 4]| {
        1.0 - square * (1.0 / a - square * (1.0 / b - square * (1.0 / c - square * (1.0 / d))))
    };
    let cos = taylor([2.0, 24.0, 720.0, 40320.0]);
    let sin = half * taylor([6.0, 120.0, 5040.0, 362880.0]);
    (1.0 - 2.0 * sin * sin, 2.0 * sin * cos)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scheme::fourier::{FourierOptions, Sample};

    #[test]
    fn the_polynomials_follow_the_cosine_and_sine() {
        for turns in (-3000..3000).map(|step| step as f32 / 997.0) {
            let ((cos, sin), angle) = (cos_sin(turns), TAU * f64::from(turns));
            assert!((f64::from(cos) - angle.cos()).abs() < 1e-4);
            assert!((f64::from(sin) - angle.sin()).abs() < 1e-4);
        }
    }

    fn inner_product(wave: &Wave, query: f32, stored: f32) -> f64 {
        let [query, stored] =
            [(Side::Query, query), (Side::Stored, stored)].map(|(side, value)| {
                let (cos, sin) = cos_sin(wave.turns * value);
                wave.features(side, cos.into(), sin.into())
            });
        query.iter().zip(stored).map(|(q, c)| q * c).sum()
    }

    #[test]
    fn the_inner_product_converges_on_the_similarity() {
        for (insert_cost, delete_cost) in [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.5, 2.0)] {
            let options = FourierOptions {
                insert_cost,
                delete_cost,
                bandwidth: 200.0,
                ..FourierOptions::default()
            };
            let (spectrum, mut random) =
                (Spectrum::new(&Sample::new(1, options).parameters()), Random(1));
            let waves: Vec<_> = (0..200_000).map(|_| spectrum.draw(&mut random)).collect();
            for gap in [-1.6_f64, -0.7, -0.3, 0.0, 0.2, 0.6, 1.4] {
                let cost = delete_cost * gap.max(0.0) + insert_cost * (-gap).max(0.0);
                let inside = 1.0 - cost / f64::max(insert_cost, delete_cost);
                let similarity = if gap.abs() < 1.0 { inside } else { 0.0 };

                let products = waves.iter().map(|wave| inner_product(wave, 0.9 + gap as f32, 0.9));
                let estimate = products.sum::<f64>() / waves.len() as f64 / TAU;
                assert!(
                    (estimate - similarity).abs() < 0.025,
                    "{options:?} at {gap}: {estimate}, not {similarity}"
                );
            }
        }
    }
}
