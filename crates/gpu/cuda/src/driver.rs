//! The first GPU that CUDA shows, through the driver's synchronous calls.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::CUdevice_attribute::{
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT as MULTIPROCESSORS,
};
use cudarc::driver::sys::{self, CUresult};
use offload::{Cause, Failure, Result, Window};

use crate::{Compiler, Device, Launch};

/// For a card newer than the compiler, the driver translates this PTX.
const PORTABLE: &str = "compute_80";

/// Its context is current on the thread that opened it, and lasts as long as the process.
pub struct Cuda {
    name: String,
    multiprocessors: u64,
    module: sys::CUmodule,
}

impl Cuda {
    /// The window must outlive the result.
    pub fn open(window: &mut Window) -> Result<Self> {
        // SAFETY: this only loads the library.
        if !unsafe { sys::is_culib_present() } {
            let reason = "the NVIDIA driver (libcuda.so.1) is not installed";
            return Err(Failure::new(Cause::NoDriver, reason));
        }
        result::init().map_err(failure)?;
        let device = result::device::get(0).map_err(failure)?;
        let name = format!("cuda: {}", result::device::get_name(device).map_err(failure)?);
        // SAFETY: the device is the driver's own.
        let attribute = |which| unsafe { result::device::get_attribute(device, which) };
        let [major, minor, multiprocessors] =
            [MAJOR, MINOR, MULTIPROCESSORS].map(|which| attribute(which).map_err(failure));

        let mut version = 0;
        // SAFETY: the pointer is the variable's, and the window stays mapped while copies use it.
        unsafe {
            sys::cuDriverGetVersion(&mut version).result().map_err(failure)?;
            let context = result::primary_ctx::retain(device).map_err(failure)?;
            result::ctx::set_current(context).map_err(failure)?;
            // Copies from pinned memory are faster, and work without it too.
            let _ = sys::cuMemHostRegister_v2(window.as_mut_ptr().cast(), window.len(), 0);
        }
        let module = load_kernels(version as u32 / 1000, &format!("sm_{}{}", major?, minor?))?;
        Ok(Self { name, multiprocessors: multiprocessors? as u64, module })
    }
}

/// The first build of the kernels that the driver takes, or else why it did not take the best.
///
/// Machine code comes first, since it loads even where the driver is a minor release behind the
/// compiler, as PTX does not. An older compiler may still know a card that the newest has dropped.
fn load_kernels(driver: u32, architecture: &str) -> Result<sys::CUmodule> {
    let compilers = Compiler::for_driver(driver)?;
    let load = |compiler: &Compiler, target| {
        let image = compiler.compile(target)?;
        // SAFETY: the image is NVRTC's.
        unsafe { result::module::load_data(image.as_ptr().cast()) }.map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => failure(error),
            code => {
                let reason = format!("the NVIDIA driver cannot load code for {target} ({code:?})");
                Failure::new(Cause::NoDriver, reason)
            }
        })
    };
    let mut attempts = [architecture, PORTABLE]
        .into_iter()
        .flat_map(|target| compilers.iter().map(move |compiler| load(compiler, target)));
    let best = attempts.next().expect("there is a compiler");
    best.or_else(|failure| attempts.find_map(Result::ok).ok_or(failure))
}

pub struct Buffer {
    address: sys::CUdeviceptr,
    bytes: usize,
}

impl Buffer {
    fn address_of(&self, at: usize, bytes: usize) -> sys::CUdeviceptr {
        assert!(at <= self.bytes && bytes <= self.bytes - at);
        self.address + at as u64
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the memory is this buffer's, and the device is idle. An error would recur.
        let _ = unsafe { result::free_sync(self.address) };
    }
}

impl Device for Cuda {
    type Buffer = Buffer;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn least_blocks(&self) -> u64 {
        12 * self.multiprocessors
    }

    fn zeros(&mut self, bytes: usize) -> Result<Buffer> {
        // SAFETY: exactly the new memory is set.
        unsafe {
            let buffer = Buffer { address: result::malloc_sync(bytes).map_err(failure)?, bytes };
            finish(result::memset_d8_sync(buffer.address, 0, bytes)).map(|()| buffer)
        }
    }

    fn write(&mut self, buffer: &mut Buffer, at: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: the range is within the buffer.
        finish(unsafe { result::memcpy_htod_sync(buffer.address_of(at, bytes.len()), bytes) })
    }

    fn read(&mut self, buffer: &Buffer, at: usize, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the range is within the buffer.
        finish(unsafe { result::memcpy_dtoh_sync(bytes, buffer.address_of(at, bytes.len())) })
    }

    fn launch(
        &mut self,
        launch: &Launch,
        blocks: Range<u64>,
        input: &Buffer,
        output: &mut Buffer,
    ) -> Result<()> {
        let mut arguments: [*mut c_void; 4] = [
            (&raw const input.address).cast_mut().cast(),
            (&raw const output.address).cast_mut().cast(),
            (&raw const blocks.start).cast_mut().cast(),
            launch.parameters.as_ptr().cast_mut().cast(),
        ];
        let grid = (u32::try_from(blocks.end - blocks.start).expect("launches are small"), 1, 1);
        let (block, stream) = ((launch.threads, 1, 1), ptr::null_mut());
        // SAFETY: every kernel has these four parameters, which the driver only reads. A kernel
        // reaches nothing but the device's memory.
        finish(unsafe {
            result::module::get_function(self.module, launch.kernel.into()).and_then(|kernel| {
                let shared = launch.shared_bytes;
                result::launch_kernel(kernel, grid, block, shared, stream, &mut arguments)
            })
        })
    }
}

/// Waits for the device, so that an error is blamed on the piece that caused it.
fn finish(started: std::result::Result<(), DriverError>) -> Result<()> {
    started.and_then(|()| result::ctx::synchronize()).map_err(failure)
}

fn failure(DriverError(code): DriverError) -> Failure {
    let (cause, reason) = match code {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => (Cause::NoMemory, "the GPU is out of memory"),
        CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_INVALID_DEVICE => {
            (Cause::NoDevice, "there is no CUDA device")
        }
        CUresult::CUDA_ERROR_STUB_LIBRARY => (Cause::NoDriver, "the NVIDIA driver is only a stub"),
        CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH
        | CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
            (Cause::NoDriver, "the NVIDIA driver's library does not match its kernel module")
        }
        _ => (Cause::Device, "CUDA reported an error"),
    };
    Failure::new(cause, format!("{reason} ({code:?})"))
}
