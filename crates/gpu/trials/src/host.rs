//! A device that runs the kernels' source on the CPU, through `emulator/host.h`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::fs;
use std::ops::Range;
use std::sync::Mutex;

use bytemuck::{cast_slice, cast_slice_mut};
use cuda::{Device, Launch};
use offload::{Cause, Failure, Result};

#[repr(C)]
struct Region(*const c_void, u64);

unsafe extern "C" {
    fn emulate(
        name: *const c_char,
        first_block: u64,
        blocks: u32,
        threads: u32,
        shared_bytes: u32,
        input: Region,
        output: Region,
        parameters: *const u32,
        ignored_line: i32,
    ) -> *const c_char;
}

/// It misbehaves as the file `gpu-fault` in the current folder says, whenever there is one.
#[derive(Default)]
pub struct Host {
    /// A line of the kernel whose barrier orders no memory.
    pub ignored_line: i32,
}

fn has_fault(fault: &str) -> bool {
    fs::read_to_string("gpu-fault").is_ok_and(|text| text == fault)
}

fn inject(fault: &str, cause: Cause) -> Result<()> {
    if has_fault(fault) { Err(Failure::new(cause, format!("injected: {fault}"))) } else { Ok(()) }
}

impl Host {
    pub fn open() -> Result<Self> {
        inject("no start", Cause::Device).map(|()| Self::default())
    }
}

/// Aligned words, and how many of their bytes were asked for.
pub struct Buffer(Vec<u128>, usize);

impl Device for Host {
    type Buffer = Buffer;

    fn name(&self) -> String {
        "host".into()
    }

    fn least_blocks(&self) -> u64 {
        1
    }

    fn zeros(&mut self, bytes: usize) -> Result<Buffer> {
        inject("no memory", Cause::NoMemory)?;
        Ok(Buffer(vec![0; bytes.div_ceil(size_of::<u128>())], bytes))
    }

    fn write(&mut self, buffer: &mut Buffer, at: usize, bytes: &[u8]) -> Result<()> {
        cast_slice_mut(&mut buffer.0)[..buffer.1][at..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, buffer: &Buffer, at: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&cast_slice(&buffer.0)[..buffer.1][at..][..bytes.len()]);
        if has_fault("wrong answers") {
            bytes.fill(0x41);
        }
        Ok(())
    }

    fn launch(
        &mut self,
        launch: &Launch,
        blocks: Range<u64>,
        input: &Buffer,
        output: &mut Buffer,
    ) -> Result<()> {
        static EMULATOR: Mutex<()> = Mutex::new(());
        inject("error", Cause::Device)?;
        let _alone = EMULATOR.lock().expect("nothing panics under it");
        // SAFETY: the lock gives us the emulator, which checks each access against these regions.
        // The parameters are the named kernel's, and a fault is a static C string.
        unsafe {
            let fault = emulate(
                launch.kernel.as_ptr(),
                blocks.start,
                (blocks.end - blocks.start) as u32,
                launch.threads,
                launch.shared_bytes,
                Region(input.0.as_ptr().cast(), input.1 as u64),
                Region(output.0.as_mut_ptr().cast(), output.1 as u64),
                launch.parameters.as_ptr(),
                self.ignored_line,
            );
            if !fault.is_null() {
                return Err(Failure::new(Cause::Device, CStr::from_ptr(fault).to_string_lossy()));
            }
        }
        // One answer alone is too high, by about one part in 10,000.
        if blocks.end == launch.blocks
            && has_fault(&format!("inexact {}", launch.kernel.to_string_lossy()))
            && let Some(answer) = cast_slice_mut::<_, u64>(&mut output.0).get_mut(5)
        {
            *answer += if launch.kernel == c"nsa" { *answer >> 13 } else { 1 << 39 };
        }
        Ok(())
    }
}
