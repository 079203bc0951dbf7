//! Temporary files that obey `temp_tablespaces` and `temp_file_limit`.

use std::io::{self, Read, Seek, SeekFrom, Write};

use pgrx::pg_sys;

/// A `BufFile`. Its failures are SQL errors, and an abort removes it.
pub struct TemporaryFile(*mut pg_sys::BufFile);

impl TemporaryFile {
    /// # Safety
    ///
    /// The result must not outlive the current memory context or resource owner.
    pub unsafe fn new() -> Self {
        // SAFETY: the caller keeps the file within the transaction.
        Self(unsafe { pg_sys::BufFileCreateTemp(false) })
    }
}

impl Read for TemporaryFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the file is open, and the pointer and length are a slice's.
        Ok(unsafe { pg_sys::BufFileRead(self.0, bytes.as_mut_ptr().cast(), bytes.len()) })
    }
}

impl Write for TemporaryFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: as for `read`. The bytes are only read.
        unsafe { pg_sys::BufFileWrite(self.0, bytes.as_ptr() as _, bytes.len()) };
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for TemporaryFile {
    /// Only rewinds.
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        // SAFETY: the file is open.
        let rewound = to == SeekFrom::Start(0)
            && unsafe { pg_sys::BufFileSeek(self.0, 0, 0, libc::SEEK_SET) } == 0;
        if rewound { Ok(0) } else { Err(io::ErrorKind::Unsupported.into()) }
    }
}

impl Drop for TemporaryFile {
    fn drop(&mut self) {
        // Closing writes, which could raise a second error during the first.
        if !std::thread::panicking() {
            // SAFETY: the file is open, and is not used again.
            unsafe { pg_sys::BufFileClose(self.0) };
        }
    }
}
