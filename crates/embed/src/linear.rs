//! A matrix of 16-bit weights, applied to the values of several nodes at once.

/// The outputs and the nodes of a tile, whose sums fill half of AVX2's registers.
pub const LANES: usize = 16;
pub const NODES: usize = 4;

pub type Tile = [[i32; LANES]; NODES];

/// For each of a tile's outputs, the weights of two neighbouring inputs.
type Pairs = [[i16; 2]; LANES];

pub struct Linear {
    inputs: usize,
    weights: Vec<Pairs>,
}

impl Linear {
    /// Takes a row for each output, with an even number of `inputs`. Rows of zeros fill the last tile.
    pub fn new(rows: &[i16], inputs: usize) -> Self {
        let tiles = (rows.len() / inputs).div_ceil(LANES);
        let mut weights = memory::filled([[0; 2]; LANES], tiles * inputs / 2);
        for (output, row) in rows.chunks_exact(inputs).enumerate() {
            let tile = &mut weights[output / LANES * inputs / 2..];
            for (pairs, &pair) in tile.iter_mut().zip(row.as_chunks().0) {
                pairs[output % LANES] = pair;
            }
        }
        Self { inputs, weights }
    }

    pub fn tiles(&self) -> usize {
        self.weights.len() * 2 / self.inputs
    }

    /// The sums for the outputs from `tile * LANES`. A node's inputs start at its multiple of `stride`.
    #[inline(always)]
    pub fn tile(&self, kernel: impl Kernel, tile: usize, values: &[i16], stride: usize) -> Tile {
        let pairs = self.inputs / 2;
        let mut inputs: [&[[i16; 2]]; NODES] = Default::default();
        for (node, inputs) in inputs.iter_mut().enumerate() {
            *inputs = &values[node * stride..].as_chunks().0[..pairs];
        }
        kernel.multiply(&self.weights[tile * pairs..][..pairs], inputs)
    }
}

/// The caller has made sure that no sum can overflow.
pub trait Kernel: Copy {
    fn multiply(self, weights: &[Pairs], inputs: [&[[i16; 2]]; NODES]) -> Tile;
}

#[derive(Clone, Copy)]
pub struct Portable;

impl Kernel for Portable {
    #[inline(always)]
    fn multiply(self, weights: &[Pairs], inputs: [&[[i16; 2]]; NODES]) -> Tile {
        inputs.map(|inputs| {
            let mut sums = [0; LANES];
            for (pairs, &[x, y]) in weights.iter().zip(inputs) {
                for (sum, &[a, b]) in sums.iter_mut().zip(pairs) {
                    *sum += i32::from(a) * i32::from(x) + i32::from(b) * i32::from(y);
                }
            }
            sums
        })
    }
}

#[cfg(target_arch = "x86_64")]
impl Kernel for pulp::x86::V3 {
    #[inline(always)]
    fn multiply(self, weights: &[Pairs], inputs: [&[[i16; 2]]; NODES]) -> Tile {
        use std::arch::x86_64::__m256i;

        use bytemuck::cast;

        let mut sums = [[self.avx._mm256_setzero_si256(); 2]; NODES];
        for (position, &pairs) in weights.iter().enumerate() {
            let halves: [__m256i; 2] = cast(pairs);
            for (sums, inputs) in sums.iter_mut().zip(inputs) {
                let input = self.avx._mm256_set1_epi32(cast(inputs[position]));
                for (sum, half) in sums.iter_mut().zip(halves) {
                    let products = self.avx2._mm256_madd_epi16(half, input);
                    *sum = self.avx2._mm256_add_epi32(*sum, products);
                }
            }
        }
        cast(sums)
    }
}

/// An instruction set that this CPU has. All of them give the same results.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    /// Whatever the compiler may assume, which on ARM includes NEON.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
}

impl Default for Isa {
    /// The fastest one.
    fn default() -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            return Self::Avx2(simd);
        }
        Self::Portable
    }
}
