//! Rounding values to bytes, and accounting for what the rounding hides.
//!
//! Stored values are rounded to the nearest multiple of a step that is chosen for each graph, so
//! nothing is trained and no later data can fall out of range. A query is rounded once for each
//! step that it meets. The two are then compared in integers, and [`Margin`] turns the result into
//! a number that the exact distance cannot be below.

use bytemuck::{Pod, Zeroable};

use crate::{Costs, ROUNDING_MARGIN};

/// The part of a step that every bound gives up. Float64 rounding, here and in a signature's sums,
/// moves a position by less than 1e-9 of one.
pub(crate) const STEP_MARGIN: f64 = 1e-3;

/// A step, held as the exponent and top three mantissa bits of a float64. This is stored on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Scale(u16);

impl Scale {
    const SHIFT: u32 = 49;
    /// 2^-160 and 2^150, which enclose the steps of all float32 values and of their sums.
    const RANGE: (u16, u16) = ((1023 - 160) << 3, (1023 + 150) << 3);

    /// The finest scale on which `steps` steps reach `magnitude`.
    pub(crate) fn covering(magnitude: f64, steps: u8) -> Self {
        let above = ((magnitude / f64::from(steps)).to_bits() >> Self::SHIFT) as u16 + 1;
        Self(above.max(Self::RANGE.0))
    }

    /// Positive and finite, even if the stored bits are damaged.
    #[inline(always)]
    pub(crate) fn step(self) -> f64 {
        f64::from_bits(u64::from(self.0.clamp(Self::RANGE.0, Self::RANGE.1)) << Self::SHIFT)
    }
}

/// How one byte stands for a value: `(code - zero) * weight` steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    pub zero: f64,
    pub weight: f64,
}

impl Axis {
    pub fn new(zero: u8, weight: u8) -> Self {
        Self { zero: zero.into(), weight: weight.into() }
    }
}

/// How a string of codes stands for its values. This is stored on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Rounding {
    pub scale: Scale,
    /// The sum of all rounding errors, in steps, rounded up. The greatest stands for any sum.
    pub error: u16,
}

impl Rounding {
    /// Rounds each value into its code. `scale` must cover the values.
    pub(crate) fn encode<'a>(
        scale: Scale,
        values: impl Iterator<Item = (f64, Axis, &'a mut u8)>,
    ) -> Self {
        const TWO_TO_52: f64 = (1u64 << 52) as f64;
        let per_step = scale.step().recip();
        let mut error = 0.0;
        for (value, Axis { zero, weight }, code) in values {
            let position = value * per_step / weight + zero;
            // Adding 2^52 rounds to an integer and leaves it in the low bits, with no conversion.
            let shifted = position + TWO_TO_52;
            *code = shifted.to_bits() as u8;
            error += (position - (shifted - TWO_TO_52)).abs() * weight;
        }
        Self { scale, error: error.ceil() as u16 }
    }
}

/// What must be added to and taken from a comparison of codes to make it a lower bound.
#[derive(Clone, Copy)]
pub(crate) struct Margin {
    costs: Costs,
    step: f64,
    /// The cost of the parts of the query that lie beyond the grid, where no stored value is.
    beyond: f64,
    /// The sum of the query's rounding errors, in steps.
    error: f64,
}

impl Margin {
    pub fn new(scale: Scale, costs: Costs) -> Self {
        Self { costs, step: scale.step(), beyond: 0.0, error: 0.0 }
    }

    /// The position of a query value on the grid, moved to the nearer end if it lies beyond.
    #[inline(always)]
    pub fn place(&mut self, value: f64, Axis { zero, weight }: Axis) -> f64 {
        let step = self.step * weight;
        let within = value.clamp(-zero * step, (255.0 - zero) * step);
        self.beyond += self.costs.of(value - within);
        within / step + zero
    }

    /// The code of a query value, for comparing with stored codes.
    ///
    /// Where only the query's excess costs anything, the code is so low that the excess is never
    /// overstated, and exact containment needs no slack. Otherwise it is the nearest, and the sum
    /// of both sides' errors is taken off at the end, which loses half as much.
    #[inline(always)]
    pub fn encode(&mut self, value: f64, axis: Axis) -> u8 {
        let position = self.place(value, axis);
        if self.costs.is_containment() {
            return (position - 0.5) as u8;
        }
        let code = (position + 0.5) as u8;
        self.error += (position - f64::from(code)).abs() * axis.weight;
        code
    }

    /// The bound for stored codes that cost `steps` against those from [`Margin::encode`], and
    /// whose rounding errors sum to `error` steps.
    #[inline(always)]
    pub fn bound(&self, steps: f64, error: f64) -> f64 {
        let slack = if self.costs.is_containment() { 0.0 } else { self.error + error };
        self.bound_of_steps(steps - slack)
    }

    /// The bound for a difference of at least `steps` within the grid.
    #[inline(always)]
    pub fn bound_of_steps(&self, steps: f64) -> f64 {
        (self.beyond + (steps.max(0.0) - STEP_MARGIN) * self.step).max(0.0)
            * (1.0 - ROUNDING_MARGIN)
    }
}

/// A query's roundings to the scales met lately. Real data uses a dozen neighbouring ones.
pub(crate) struct PerScale<T> {
    slots: [Option<(Scale, T)>; 64],
    /// One less than the slots in use.
    mask: usize,
}

impl<T> Default for PerScale<T> {
    fn default() -> Self {
        Self::of_bytes(1)
    }
}

impl<T> PerScale<T> {
    /// For roundings of this size, of which it keeps about 4 MB.
    pub fn of_bytes(bytes: usize) -> Self {
        let slots = ((4 << 20) / bytes.next_power_of_two()).clamp(1, 64);
        Self { slots: std::array::from_fn(|_| None), mask: slots - 1 }
    }

    #[inline(always)]
    pub fn get(&mut self, scale: Scale, round: impl FnOnce() -> T) -> &T {
        let slot = &mut self.slots[(usize::from(scale.0) % 64) & self.mask];
        slot.take_if(|held| held.0 != scale);
        &slot.get_or_insert_with(|| (scale, cold(round))).1
    }
}

#[cold]
#[inline(never)]
fn cold<T>(work: impl FnOnce() -> T) -> T {
    work()
}
