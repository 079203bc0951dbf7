//! Trials of the GPU's kernels, and the host device. None of this is installed.

pub mod checks;
mod direct;
mod host;
pub mod timings;

pub use direct::Direct;
pub use host::Host;
