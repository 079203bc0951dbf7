//! Compiling the kernels, with NVIDIA's run-time compiler.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;
use offload::{Cause, Failure, Result};

const SOURCE: &str = concat!(
    include_str!("../kernels/cuda.cuh"),
    include_str!("../kernels/assignments.cu"),
    include_str!("../kernels/nsa.cu"),
);

/// Machine code for an architecture such as `sm_90`, or PTX for one such as `compute_75`.
pub fn compile(architecture: &str) -> Result<Vec<u8>> {
    // SAFETY: this only loads the library.
    if !unsafe { sys::is_culib_present() } {
        let reason = "CUDA's run-time compiler (libnvrtc.so.12) is not installed";
        return Err(Failure::new(Cause::NoDriver, reason));
    }
    let failure = |what: String| {
        Failure::new(Cause::NoDriver, format!("NVRTC failed for {architecture}: {what}"))
    };
    let source = CString::new(SOURCE).expect("the source is text");
    let program = result::create_program(&source, Some(c"kernels.cu"))
        .map_err(|error| failure(format!("{:?}", error.0)))?;
    // SAFETY: the program is not used after it is destroyed, and a log ends with a zero.
    unsafe {
        let image = build(program, architecture).map_err(|error| {
            let log = result::get_program_log(program).unwrap_or(vec![0]);
            failure(format!("{:?} {}", error.0, CStr::from_ptr(log.as_ptr()).to_string_lossy()))
        });
        let _ = result::destroy_program(program);
        image
    }
}

/// # Safety
///
/// `program` must be alive.
unsafe fn build(
    program: sys::nvrtcProgram,
    architecture: &str,
) -> std::result::Result<Vec<u8>, NvrtcError> {
    // The error bounds count on each rounding being as the source has it.
    let target = format!("--gpu-architecture={architecture}");
    let options = [&target, "--std=c++17", "--fmad=false", "--ftz=false", "--prec-sqrt=true"];
    // SAFETY: the program is alive, and the image has the size that NVRTC asks for.
    unsafe {
        result::compile_program(program, &options)?;
        if architecture.starts_with("compute_") {
            return Ok(bytemuck::cast_slice(&result::get_ptx(program)?).to_vec());
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program, &mut size).result()?;
        let mut image = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program, image.as_mut_ptr().cast()).result()?;
        Ok(image)
    }
}
