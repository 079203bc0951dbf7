//! Entries in a temporary file.

use std::io::{Read, Seek, Write};

use bytemuck::{Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use transport::cells::NodeCell;

use crate::entries::{Entry, Header};
use crate::hash::Hash;

const INFALLIBLE: &str = "a temporary file unwinds on failure";

pub(crate) struct Spill<F> {
    file: F,
    pub len: usize,
    /// The sum of [`Entry::bytes`].
    pub bytes: usize,
}

impl<F: Read + Write + Seek> Spill<F> {
    pub fn new(file: F) -> Self {
        Self { file, len: 0, bytes: 0 }
    }

    pub fn push(&mut self, entry: Entry) {
        for part in [bytes_of(entry.header), cast_slice(entry.cells), entry.codes] {
            self.file.write_all(part).expect(INFALLIBLE);
        }
        self.len += 1;
        self.bytes += entry.bytes();
    }

    pub fn read(&mut self, hash: &Hash, pause: &dyn Fn(), mut visit: impl FnMut(usize, Entry)) {
        self.file.rewind().expect(INFALLIBLE);
        let (mut header, mut cells, mut codes) = (Header::zeroed(), vec![], vec![0; hash.bytes()]);
        for number in 0..self.len {
            pause();
            self.file.read_exact(bytes_of_mut(&mut header)).expect(INFALLIBLE);
            cells.resize(header.cells.into(), NodeCell::zeroed());
            self.file.read_exact(cast_slice_mut(&mut cells)).expect(INFALLIBLE);
            self.file.read_exact(&mut codes).expect(INFALLIBLE);
            visit(number, Entry { header: &header, cells: &cells, codes: &codes });
        }
    }
}
