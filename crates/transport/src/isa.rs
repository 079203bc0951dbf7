//! The choice of vector instructions, made at run time.

use pulp::{Arch, WithSimd};

/// An instruction set that this CPU has. All of them give the same results, bit for bit.
#[derive(Clone, Copy, Debug)]
pub struct Isa(pub(crate) Arch);

impl Default for Isa {
    /// The widest one: AVX-512, AVX2, NEON or, failing those, the portable path.
    fn default() -> Self {
        Self(Arch::new())
    }
}

impl Isa {
    pub const PORTABLE: Self = Self(Arch::Scalar);

    /// Every instruction set that this CPU has, the portable one first.
    pub fn available() -> Vec<Self> {
        let vector = [
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Arch::V3),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Arch::V4),
            #[cfg(not(target_arch = "x86_64"))]
            Some(Arch::new()),
        ];
        std::iter::once(Arch::Scalar).chain(vector.into_iter().flatten()).map(Self).collect()
    }

    pub(crate) fn run<K: WithSimd>(self, kernel: K) -> K::Output {
        self.0.dispatch(kernel)
    }
}
