//! The helper process: the kernels in `kernels/`, and the code that runs jobs with them.
//!
//! All of it but [`Cuda`] and [`Compiler`] is written against [`Device`], so tests run the same code
//! and the same kernels on the CPU.

mod device;
mod driver;
mod jobs;
mod nvrtc;
mod self_test;
mod serve;

pub use device::{Device, Launch};
pub use driver::Cuda;
pub use jobs::Jobs;
pub use nvrtc::Compiler;
pub use serve::serve;
