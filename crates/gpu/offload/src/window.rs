//! The memory that the worker and its helper share, and no other process has.
//!
//! It is the helper's from each request until the reply, and otherwise the worker's.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::ops::{Deref, DerefMut};
use std::os::fd::{AsRawFd, FromRawFd};

use memmap2::{MmapMut, MmapOptions};

pub struct Window(MmapMut);

impl Window {
    /// Enough to hide the cost of a piece, and little enough to stay in the CPU's cache.
    pub const BYTES: usize = 4 << 20;

    /// A file for a window, which a child process inherits. Nobody can shrink it under a mapping.
    pub(crate) fn create_file() -> io::Result<File> {
        let check = |result| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
        // SAFETY: the name is a C string, and the new descriptor is nobody else's.
        let file = unsafe {
            let name = c"graphhash-gpu".as_ptr();
            File::from_raw_fd(check(libc::memfd_create(name, libc::MFD_ALLOW_SEALING))?)
        };
        file.set_len(Self::BYTES as u64)?;
        // SAFETY: the call takes no pointer.
        check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) })?;
        Ok(file)
    }

    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the file is sealed, and the two processes take turns with it. One that broke its
        // turn could change only numbers, of which none is used as a size or an address.
        unsafe { MmapOptions::new().len(Self::BYTES).populate().map_mut(file).map(Self) }
    }
}

impl Deref for Window {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Window {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
