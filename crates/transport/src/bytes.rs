//! Sums of differences between byte strings: the inner loop of every lower bound.

#[cfg(target_arch = "x86_64")]
use bytemuck::cast;

use crate::Isa;

/// Byte strings given to these functions are a whole number of blocks long.
pub(crate) const BLOCK: usize = 32;
pub(crate) type Block = [u8; BLOCK];
/// The bytes that one instruction sums.
pub(crate) const LANE: usize = 8;
/// The logarithms of the weights of a block's lanes.
pub(crate) type Shifts = [u64; 4];

/// The byte instructions of one instruction set. A lane is eight bytes, or a 64-bit sum of them.
pub(crate) trait Bytes: Copy {
    /// In each lane, the sum of `|a - b|`, or of `max(a - b, 0)` if `EXCESS`.
    fn gaps<const EXCESS: bool>(self, a: Block, b: Block) -> [u64; 4];

    fn add(self, a: [u64; 4], b: [u64; 4]) -> [u64; 4];

    /// Alternates the lanes of `even` and `odd`, which must fit 32 bits.
    fn interleave(self, even: [u64; 4], odd: [u64; 4]) -> [u32; 8];

    fn min(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8];

    fn max(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8];

    fn wrapping_add(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8];

    fn wrapping_sub(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8];

    fn least(self, a: [u32; 8]) -> u32;

    fn shift_left(self, a: [u64; 4], shifts: Shifts) -> [u64; 4];

    fn shift_right(self, a: [u64; 4], shifts: Shifts) -> [u64; 4];

    fn add_floats(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8];

    /// Adds the second half to the first, three times.
    fn sum_floats(self, a: [f32; 8]) -> f32;

    fn lesser(self, a: Block, b: Block) -> Block;

    fn greater(self, a: Block, b: Block) -> Block;

    fn saturating_sub(self, a: Block, b: Block) -> Block;

    fn saturating_add(self, a: Block, b: Block) -> Block;

    fn least_byte(self, a: Block) -> u8;

    /// The sum of [`Bytes::gaps`] over two whole strings, each lane weighted by a power of two.
    #[inline(always)]
    fn total<const EXCESS: bool>(self, a: &[u8], b: &[u8], shifts: &[Shifts]) -> u32 {
        // The commonest length gets a loop that is unrolled.
        match shifts.len() {
            4 => total::<EXCESS>(self, &a[..4 * BLOCK], &b[..4 * BLOCK], shifts),
            _ => total::<EXCESS>(self, a, b, shifts),
        }
    }
}

#[inline(always)]
fn total<const EXCESS: bool>(bytes: impl Bytes, a: &[u8], b: &[u8], shifts: &[Shifts]) -> u32 {
    let mut sums = [0; 4];
    for ((&a, &b), &shifts) in a.as_chunks().0.iter().zip(b.as_chunks().0).zip(shifts) {
        sums = bytes.add(sums, bytes.shift_left(bytes.gaps::<EXCESS>(a, b), shifts));
    }
    sums.into_iter().sum::<u64>() as u32
}

/// Work to compile once for each implementation of [`Bytes`].
pub(crate) trait WithBytes {
    type Output;

    fn with_bytes(self, bytes: impl Bytes) -> Self::Output;
}

impl Isa {
    pub(crate) fn run_bytes<K: WithBytes>(self, kernel: K) -> K::Output {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.avx2() {
            return avx2.vectorize(
                #[inline(always)]
                || kernel.with_bytes(avx2),
            );
        }
        kernel.with_bytes(Portable)
    }

    #[cfg(target_arch = "x86_64")]
    fn avx2(self) -> Option<pulp::x86::V3> {
        match self.0 {
            pulp::Arch::V3(avx2) => Some(avx2),
            pulp::Arch::V4(avx512) => Some(*avx512),
            _ => None,
        }
    }
}

/// Plain loops, in the form that the compiler turns into SSE2 or NEON.
#[derive(Clone, Copy)]
pub(crate) struct Portable;

impl Bytes for Portable {
    #[inline(always)]
    fn gaps<const EXCESS: bool>(self, a: Block, b: Block) -> [u64; 4] {
        let gap = |at: usize| {
            if EXCESS { a[at].saturating_sub(b[at]) } else { a[at].abs_diff(b[at]) }
        };
        [0, 8, 16, 24].map(|lane| (lane..lane + 8).map(|at| u32::from(gap(at))).sum::<u32>().into())
    }

    #[inline(always)]
    fn add(self, a: [u64; 4], b: [u64; 4]) -> [u64; 4] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn shift_left(self, a: [u64; 4], shifts: Shifts) -> [u64; 4] {
        std::array::from_fn(|lane| a[lane] << shifts[lane])
    }

    #[inline(always)]
    fn shift_right(self, a: [u64; 4], shifts: Shifts) -> [u64; 4] {
        std::array::from_fn(|lane| a[lane] >> shifts[lane])
    }

    #[inline(always)]
    fn add_floats(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
        std::array::from_fn(|lane| a[lane] + b[lane])
    }

    #[inline(always)]
    fn sum_floats(self, a: [f32; 8]) -> f32 {
        let four: [f32; 4] = std::array::from_fn(|lane| a[lane] + a[lane + 4]);
        (four[0] + four[2]) + (four[1] + four[3])
    }

    #[inline(always)]
    fn interleave(self, even: [u64; 4], odd: [u64; 4]) -> [u32; 8] {
        std::array::from_fn(|lane| [even, odd][lane % 2][lane / 2] as u32)
    }

    #[inline(always)]
    fn min(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        std::array::from_fn(|lane| a[lane].min(b[lane]))
    }

    #[inline(always)]
    fn max(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        std::array::from_fn(|lane| a[lane].max(b[lane]))
    }

    #[inline(always)]
    fn wrapping_add(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        std::array::from_fn(|lane| a[lane].wrapping_add(b[lane]))
    }

    #[inline(always)]
    fn wrapping_sub(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        std::array::from_fn(|lane| a[lane].wrapping_sub(b[lane]))
    }

    #[inline(always)]
    fn least(self, a: [u32; 8]) -> u32 {
        a.into_iter().fold(u32::MAX, u32::min)
    }

    #[inline(always)]
    fn lesser(self, a: Block, b: Block) -> Block {
        std::array::from_fn(|at| a[at].min(b[at]))
    }

    #[inline(always)]
    fn greater(self, a: Block, b: Block) -> Block {
        std::array::from_fn(|at| a[at].max(b[at]))
    }

    #[inline(always)]
    fn saturating_sub(self, a: Block, b: Block) -> Block {
        std::array::from_fn(|at| a[at].saturating_sub(b[at]))
    }

    #[inline(always)]
    fn saturating_add(self, a: Block, b: Block) -> Block {
        std::array::from_fn(|at| a[at].saturating_add(b[at]))
    }

    #[inline(always)]
    fn least_byte(self, a: Block) -> u8 {
        a.into_iter().fold(u8::MAX, u8::min)
    }
}

#[cfg(target_arch = "x86_64")]
impl Bytes for pulp::x86::V3 {
    #[inline(always)]
    fn gaps<const EXCESS: bool>(self, a: Block, b: Block) -> [u64; 4] {
        let (a, b) = (cast(a), cast(b));
        let floor = if EXCESS { self.avx2._mm256_min_epu8(a, b) } else { b };
        cast(self.avx2._mm256_sad_epu8(a, floor))
    }

    #[inline(always)]
    fn add(self, a: [u64; 4], b: [u64; 4]) -> [u64; 4] {
        cast(self.avx2._mm256_add_epi64(cast(a), cast(b)))
    }

    #[inline(always)]
    fn shift_left(self, a: [u64; 4], shifts: Shifts) -> [u64; 4] {
        cast(self.avx2._mm256_sllv_epi64(cast(a), cast(shifts)))
    }

    #[inline(always)]
    fn shift_right(self, a: [u64; 4], shifts: Shifts) -> [u64; 4] {
        cast(self.avx2._mm256_srlv_epi64(cast(a), cast(shifts)))
    }

    #[inline(always)]
    fn add_floats(self, a: [f32; 8], b: [f32; 8]) -> [f32; 8] {
        cast(self.avx._mm256_add_ps(cast(a), cast(b)))
    }

    #[inline(always)]
    fn sum_floats(self, a: [f32; 8]) -> f32 {
        let [low, high]: [_; 2] = cast(a);
        let four = self.sse._mm_add_ps(low, high);
        let two = self.sse._mm_add_ps(four, self.sse._mm_movehl_ps(four, four));
        self.sse._mm_cvtss_f32(self.sse._mm_add_ss(two, self.sse3._mm_movehdup_ps(two)))
    }

    #[inline(always)]
    fn interleave(self, even: [u64; 4], odd: [u64; 4]) -> [u32; 8] {
        let odd = self.avx2._mm256_slli_epi64::<32>(cast(odd));
        cast(self.avx2._mm256_or_si256(cast(even), odd))
    }

    #[inline(always)]
    fn min(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        cast(self.avx2._mm256_min_epu32(cast(a), cast(b)))
    }

    #[inline(always)]
    fn max(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        cast(self.avx2._mm256_max_epu32(cast(a), cast(b)))
    }

    #[inline(always)]
    fn wrapping_add(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        cast(self.avx2._mm256_add_epi32(cast(a), cast(b)))
    }

    #[inline(always)]
    fn wrapping_sub(self, a: [u32; 8], b: [u32; 8]) -> [u32; 8] {
        cast(self.avx2._mm256_sub_epi32(cast(a), cast(b)))
    }

    #[inline(always)]
    fn least(self, a: [u32; 8]) -> u32 {
        let [low, high]: [_; 2] = cast(a);
        let four = self.sse4_1._mm_min_epu32(low, high);
        let two = self.sse4_1._mm_min_epu32(four, self.sse2._mm_shuffle_epi32::<0b1110>(four));
        let one = self.sse4_1._mm_min_epu32(two, self.sse2._mm_shuffle_epi32::<0b01>(two));
        self.sse2._mm_cvtsi128_si32(one) as u32
    }

    #[inline(always)]
    fn lesser(self, a: Block, b: Block) -> Block {
        cast(self.avx2._mm256_min_epu8(cast(a), cast(b)))
    }

    #[inline(always)]
    fn greater(self, a: Block, b: Block) -> Block {
        cast(self.avx2._mm256_max_epu8(cast(a), cast(b)))
    }

    #[inline(always)]
    fn saturating_sub(self, a: Block, b: Block) -> Block {
        cast(self.avx2._mm256_subs_epu8(cast(a), cast(b)))
    }

    #[inline(always)]
    fn saturating_add(self, a: Block, b: Block) -> Block {
        cast(self.avx2._mm256_adds_epu8(cast(a), cast(b)))
    }

    #[inline(always)]
    fn least_byte(self, a: Block) -> u8 {
        let [low, high]: [_; 2] = cast(a);
        let sixteen = self.sse2._mm_min_epu8(low, high);
        let eight = self.sse2._mm_min_epu8(sixteen, self.sse2._mm_srli_epi16::<8>(sixteen));
        self.sse2._mm_cvtsi128_si32(self.sse4_1._mm_minpos_epu16(eight)) as u8
    }
}
