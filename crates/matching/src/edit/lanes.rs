//! Eight integers that the compiler keeps in one vector.

use std::array;
use std::ops::{Add, Sub};

use bytemuck::{Pod, Zeroable};

pub const WIDTH: usize = 8;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub struct Lanes(pub [i32; WIDTH]);

impl Lanes {
    pub const ZERO: Self = Self::all(0);

    #[inline(always)]
    pub const fn all(value: i32) -> Self {
        Self([value; WIDTH])
    }

    #[inline(always)]
    pub fn map(self, f: impl Fn(i32) -> i32) -> Self {
        Self(array::from_fn(|at| f(self.0[at])))
    }

    #[inline(always)]
    pub fn zip(self, other: Self, f: impl Fn(i32, i32) -> i32) -> Self {
        Self(array::from_fn(|at| f(self.0[at], other.0[at])))
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, i32::max)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, i32::min)
    }

    /// A mask: all ones where the lane has this value, and otherwise 0.
    #[inline(always)]
    pub fn is(self, value: i32) -> Self {
        self.map(|own| -i32::from(own == value))
    }

    #[inline(always)]
    pub fn is_below(self, other: Self) -> Self {
        self.zip(other, |own, other| -i32::from(own < other))
    }

    /// Of a mask.
    #[inline(always)]
    pub fn select(self, yes: Self, no: Self) -> Self {
        Self(array::from_fn(|at| self.0[at] & yes.0[at] | !self.0[at] & no.0[at]))
    }

    /// The greater, but up to `softness` more where the two are close.
    #[inline(always)]
    pub fn soft_max(self, other: Self, softness: i32) -> Self {
        self.zip(other, |a, b| a.max(b).max(((a + b) >> 1) + softness))
    }

    #[inline(always)]
    pub fn sum(self) -> i32 {
        self.0.into_iter().sum()
    }

    #[inline(always)]
    pub fn greatest(self) -> i32 {
        self.0.into_iter().fold(i32::MIN, i32::max)
    }
}

impl Add for Lanes {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }
}

impl Sub for Lanes {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.zip(other, |a, b| a - b)
    }
}

#[inline(always)]
pub fn flat(lanes: &[Lanes]) -> &[i32] {
    bytemuck::cast_slice(lanes)
}

#[inline(always)]
pub fn flat_mut(lanes: &mut [Lanes]) -> &mut [i32] {
    bytemuck::cast_slice_mut(lanes)
}

/// The greatest two values that each lane has been given, counting 0 twice.
#[derive(Clone, Copy, Default)]
pub struct TopTwo {
    pub first: Lanes,
    pub second: Lanes,
}

impl TopTwo {
    #[inline(always)]
    pub fn add(&mut self, values: Lanes) {
        self.second = self.second.max(self.first.min(values));
        self.first = self.first.max(values);
    }

    /// The greatest two of all lanes.
    #[inline(always)]
    pub fn overall(self) -> (i32, i32) {
        let first = self.first.greatest();
        let is_first = self.first.is(first);
        let second = is_first.select(self.second, self.first).greatest();
        (first, if is_first.sum() < -1 { first } else { second })
    }
}

/// A way to look up eight values at once.
pub trait Gather: Copy {
    #[inline(always)]
    fn gather(self, values: &[Lanes], places: Lanes) -> Lanes {
        let values = flat(values);
        places.map(|at| values[at as usize])
    }
}

impl Gather for pulp::Scalar {}

#[cfg(target_arch = "x86_64")]
impl Gather for pulp::x86::V3 {
    /// Among a few vectors, shuffles are several times as fast as loads.
    #[inline(always)]
    fn gather(self, values: &[Lanes], places: Lanes) -> Lanes {
        use bytemuck::cast;
        let from = |values: &Lanes| {
            cast(self.avx2._mm256_permutevar8x32_epi32(cast(*values), cast(places)))
        };
        let by_bit = |bit: u32, clear: Lanes, set: Lanes| -> Lanes {
            let signs = places.map(|at| at << (31 - bit));
            cast(self.avx._mm256_blendv_ps(cast(clear), cast(set), cast(signs)))
        };
        match values {
            [a] => from(a),
            [a, b] => by_bit(3, from(a), from(b)),
            [a, b, c] => by_bit(4, by_bit(3, from(a), from(b)), from(c)),
            [a, b, c, d] => by_bit(4, by_bit(3, from(a), from(b)), by_bit(3, from(c), from(d))),
            _ => pulp::Scalar.gather(values, places),
        }
    }
}
