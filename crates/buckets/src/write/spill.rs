//! Entries in a temporary file.

use std::io::{Read, Seek, Write};

use bytemuck::{Zeroable, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use crate::store::{Entries, Entry, Geometry, Header, Rank, Word};

const INFALLIBLE: &str = "a temporary file unwinds on failure";

/// The memory that entries take. A growing vector, or they and a sample, may be twice their size.
pub fn weight(entries: usize, bytes: usize) -> usize {
    2 * (bytes + Entries::OVERHEAD * entries)
}

pub struct Spill<F> {
    file: F,
    geometry: Geometry,
    pub len: usize,
    pub bytes: usize,
}

impl<F: Read + Write + Seek> Spill<F> {
    pub fn new(file: F, geometry: Geometry) -> Self {
        Self { file, geometry, len: 0, bytes: 0 }
    }

    pub fn push(&mut self, entry: Entry) {
        let Entry { header, key, words, ranks } = entry;
        for part in [bytes_of(header), cast_slice(ranks), cast_slice(words), key] {
            self.file.write_all(part).expect(INFALLIBLE);
        }
        self.len += 1;
        self.bytes += self.geometry.entry_bytes(words.len());
    }

    pub fn read(&mut self, pause: &dyn Fn(), mut visit: impl FnMut(usize, Entry)) {
        self.file.rewind().expect(INFALLIBLE);
        let (mut header, mut words, mut key) =
            (Header::zeroed(), vec![], vec![0; self.geometry.key_bytes]);
        let mut ranks = vec![Rank::zeroed(); self.geometry.columns];
        for number in 0..self.len {
            pause();
            self.file.read_exact(bytes_of_mut(&mut header)).expect(INFALLIBLE);
            self.file.read_exact(cast_slice_mut(&mut ranks)).expect(INFALLIBLE);
            words.resize(header.words.into(), Word::zeroed());
            self.file.read_exact(cast_slice_mut(&mut words)).expect(INFALLIBLE);
            self.file.read_exact(&mut key).expect(INFALLIBLE);
            visit(number, Entry { header: &header, key: &key, words: &words, ranks: &ranks });
        }
    }
}
