//! Assembling a large `jsonb` value.
//!
//! The server's parser cannot be cancelled, and takes ten times the memory of its result. So
//! containers are laid out here as jsonb.h says: a count, an entry with the kind and the length of
//! each item, and the items.

use memory::MakeRoom;
use pgrx::PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED;
use pgrx::pg_sys::{self, Datum};

use super::bytes::Bytes;
use super::error::Error;
use super::guard::check_for_interrupts;
use super::toast::Detoasted;

pub const WORD: usize = size_of::<u32>();
pub const MOST_BYTES: usize = pg_sys::JENTRY_OFFLENMASK as usize;

/// An array or an object, which must be given just as many items as it was made for.
pub struct Container {
    bytes: Vec<u8>,
    first_item: usize,
    items: usize,
}

impl Container {
    pub fn array(length: usize) -> Self {
        Self::new(pg_sys::JB_FARRAY | length as u32, length)
    }

    /// It is to be given the values. Keys must be in order of length, and then of their bytes.
    pub fn object(keys: &[&str]) -> Self {
        let mut object = Self::new(pg_sys::JB_FOBJECT | keys.len() as u32, 2 * keys.len());
        keys.iter().for_each(|key| object.push_string(key.as_bytes()));
        object
    }

    fn new(header: u32, entries: usize) -> Self {
        let mut bytes = memory::filled(0, (1 + entries) * WORD);
        bytes[..WORD].copy_from_slice(&header.to_ne_bytes());
        Self { first_item: bytes.len(), bytes, items: 0 }
    }

    /// `text` is in the database's encoding.
    pub fn push_string(&mut self, text: &[u8]) {
        self.push(pg_sys::JENTRY_ISSTRING, 1, text);
    }

    pub fn push_true(&mut self) {
        self.push(pg_sys::JENTRY_ISBOOL_TRUE, 1, &[]);
    }

    pub fn push_integer(&mut self, number: i64) {
        // SAFETY: the result is a new `numeric`, which is freed once it has been copied.
        unsafe {
            let numeric = pg_sys::int64_to_numeric(number);
            self.push(pg_sys::JENTRY_ISNUMERIC, WORD, Detoasted::new(numeric.into()).whole());
            pg_sys::pfree(numeric.cast());
        }
    }

    /// `container` is the bytes of another, or those of a `jsonb` that is no scalar.
    pub fn push_container(&mut self, container: &[u8]) {
        self.push(pg_sys::JENTRY_ISCONTAINER, WORD, container);
    }

    fn push(&mut self, kind: u32, alignment: usize, item: &[u8]) {
        check_for_interrupts();
        // An item's length counts the padding before it.
        let (start, padded) = (self.bytes.len(), self.bytes.len().next_multiple_of(alignment));
        let end = padded + item.len();
        if end > MOST_BYTES {
            let message =
                format!("the value is too large for jsonb, which holds {MOST_BYTES} bytes");
            Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message).hint("Cast it to text.").raise();
        }
        self.bytes.make_room(end - start).resize(padded, 0);
        self.bytes.extend_from_slice(item);
        let place = match self.items % pg_sys::JB_OFFSET_STRIDE as usize {
            0 => (end - self.first_item) as u32 | pg_sys::JENTRY_HAS_OFF,
            _ => (end - start) as u32,
        };
        self.items += 1;
        self.bytes[..self.first_item][self.items * WORD..][..WORD]
            .copy_from_slice(&(kind | place).to_ne_bytes());
    }

    pub fn bytes(&self) -> &[u8] {
        assert_eq!((1 + self.items) * WORD, self.first_item);
        &self.bytes
    }

    pub fn into_datum(self) -> Datum {
        Bytes::varlena_of(self.bytes())
    }
}
