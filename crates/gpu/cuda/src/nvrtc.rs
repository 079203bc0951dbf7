//! Compiling the kernels, with NVIDIA's run-time compiler.
//!
//! A driver cannot load what a later major release of CUDA has compiled, and `libnvrtc.so` may be
//! any release. So the library is always opened by its versioned name.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use libloading::Library;
use offload::{Cause, Failure, Result};

const SOURCE: &str = concat!(
    include_str!("../kernels/cuda.cuh"),
    include_str!("../kernels/assignments.cu"),
    include_str!("../kernels/nsa.cu"),
    "\0"
);

/// The first major release of CUDA that the helper works with.
const OLDEST: u32 = 12;

type Program = *mut c_void;
type Texts = *const *const c_char;
/// 0 is success.
type Status = c_int;

pub struct Compiler {
    library: Library,
    major: u32,
}

impl Compiler {
    /// The installed compilers whose code a driver for CUDA `major` can load, newest first. There
    /// is at least one.
    pub fn for_driver(major: u32) -> Result<Vec<Self>> {
        let open = |major| {
            // SAFETY: loading NVIDIA's library runs only its own initialisers.
            let library = unsafe { Library::new(format!("libnvrtc.so.{major}")) }.ok()?;
            Some(Self { library, major })
        };
        let compilers = Vec::from_iter((OLDEST..=major).rev().filter_map(open));
        if !compilers.is_empty() {
            return Ok(compilers);
        }
        let reason = if major < OLDEST {
            format!("the NVIDIA driver is for CUDA {major}, and {OLDEST} or later is needed")
        } else {
            format!(
                "the NVIDIA driver is for CUDA {major}, whose run-time compiler \
                 (libnvrtc.so.{major}) is not installed"
            )
        };
        Err(Failure::new(Cause::NoDriver, reason))
    }

    /// Machine code for an architecture such as `sm_90`, or PTX for one such as `compute_75`.
    pub fn compile(&self, architecture: &str) -> Result<Vec<u8>> {
        self.try_compile(architecture).map_err(|what| {
            let reason = format!("NVRTC {} failed for {architecture}: {what}", self.major);
            Failure::new(Cause::NoDriver, reason)
        })
    }

    fn try_compile(&self, architecture: &str) -> Outcome<Vec<u8>> {
        type Create =
            unsafe extern "C" fn(&mut Program, *const u8, *const u8, c_int, Texts, Texts) -> Status;
        type Compile = unsafe extern "C" fn(Program, c_int, Texts) -> Status;
        type Destroy = unsafe extern "C" fn(&mut Program) -> Status;

        // The error bounds count on each rounding being as the source has it.
        let target = CString::new(format!("--gpu-architecture={architecture}"))?;
        let options = [&target, c"--std=c++17", c"--fmad=false", c"--ftz=false"].map(CStr::as_ptr);
        let form = if architecture.starts_with("compute_") { "PTX" } else { "CUBIN" };
        let (mut program, none) = (ptr::null_mut(), ptr::null());
        // SAFETY: the types are those of nvrtc.h, each text ends with a zero, and the program is
        // not used after it is destroyed.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram")?;
            let compile = self.library.get::<Compile>("nvrtcCompileProgram")?;
            let destroy = self.library.get::<Destroy>("nvrtcDestroyProgram")?;
            check(create(&mut program, SOURCE.as_ptr(), ptr::null(), 0, none, none))?;
            let image = match compile(program, options.len() as c_int, options.as_ptr()) {
                0 => self.read(program, form),
                _ => self
                    .read(program, "ProgramLog")
                    .and_then(|log| Err(String::from_utf8_lossy(&log).into())),
            };
            destroy(&mut program);
            image
        }
    }

    /// One of a program's results, all of which are read in the same way.
    ///
    /// # Safety
    ///
    /// `program` must be alive.
    unsafe fn read(&self, program: Program, what: &str) -> Outcome<Vec<u8>> {
        type Size = unsafe extern "C" fn(Program, &mut usize) -> Status;
        type Get = unsafe extern "C" fn(Program, *mut u8) -> Status;
        let mut size = 0;
        // SAFETY: the types are those of nvrtc.h, and the buffer has the size that NVRTC asks for.
        unsafe {
            check(self.library.get::<Size>(format!("nvrtcGet{what}Size"))?(program, &mut size))?;
            let mut bytes = vec![0; size];
            check(self.library.get::<Get>(format!("nvrtcGet{what}"))?(
                program,
                bytes.as_mut_ptr(),
            ))?;
            Ok(bytes)
        }
    }
}

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn check(status: Status) -> Outcome<()> {
    if status == 0 { Ok(()) } else { Err(format!("error {status}").into()) }
}
