//! The forms of a model in the database.
//!
//! The stored form is the byte 1, the SHA-256 of the file, and the file. The digest lets a caller
//! recognise a model by its first bytes. The text form is that of a `bytea` with the file, in hex.

use sha2::{Digest, Sha256};

use crate::error::Error;
use crate::model::{MAX_BYTES, Model};

const FORMAT: u8 = 1;

/// Two values that agree in this many bytes are the same model.
pub const HEADER_BYTES: usize = 33;

/// The stored form of a file, if that is a model.
pub fn write(file: &[u8]) -> Result<Vec<u8>, Error> {
    Model::read(file)?;
    let mut bytes = memory::with_capacity(HEADER_BYTES + file.len());
    bytes.push(FORMAT);
    bytes.extend_from_slice(&Sha256::digest(file));
    bytes.extend_from_slice(file);
    Ok(bytes)
}

/// The file in a stored value.
pub fn file(bytes: &[u8]) -> Result<&[u8], Error> {
    match bytes.split_at_checked(HEADER_BYTES) {
        Some(([FORMAT, ..], file)) => Ok(file),
        _ => Err(Error::Damaged),
    }
}

pub fn to_text(file: &[u8]) -> Vec<u8> {
    let digit = |value: u8| b"0123456789abcdef"[usize::from(value)];
    let mut text = memory::with_capacity(2 + 2 * file.len());
    text.extend_from_slice(b"\\x");
    text.extend(file.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
    text
}

/// The file that a text spells.
pub fn from_text(text: &[u8]) -> Result<Vec<u8>, Error> {
    let Some((pairs, [])) = text.trim_ascii().strip_prefix(b"\\x").map(<[u8]>::as_chunks) else {
        return Err(Error::Text);
    };
    if pairs.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let value = |digit: u8| char::from(digit).to_digit(16).ok_or(Error::Text);
    let mut file = memory::with_capacity(pairs.len());
    for &[high, low] in pairs {
        file.push((value(high)? << 4 | value(low)?) as u8);
    }
    Ok(file)
}
