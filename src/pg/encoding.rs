//! Text between the database's encoding and Rust's.

use std::ffi::{CStr, CString, c_char};

use pgrx::PgSqlErrorCode::ERRCODE_CHARACTER_NOT_IN_REPERTOIRE;
use pgrx::pg_sys::{self, pg_enc};

use super::error::Error;

/// The most bytes of a user's value that a message quotes.
const QUOTED_BYTES: i32 = 1000;

/// A user's text of any length, exactly or with an error. A copy is in the current memory context.
pub fn to_utf8(text: &[u8]) -> &str {
    // SAFETY: the server converts, or in SQL_ASCII checks, so many bytes.
    let bytes = unsafe { convert(text, pg_sys::pg_server_to_any) };
    str::from_utf8(bytes).unwrap_or_else(|fault| {
        let message = format!("invalid UTF-8 at byte {}", fault.valid_up_to() + 1);
        Error::new(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE, message).raise()
    })
}

/// The converse of [`to_utf8`].
pub fn from_utf8(text: &str) -> &[u8] {
    // SAFETY: as in `to_utf8`.
    unsafe { convert(text.as_bytes(), pg_sys::pg_any_to_server) }
}

/// # Safety
///
/// `function` must return its input, or else a new terminated string.
unsafe fn convert(
    text: &[u8],
    function: unsafe fn(*const c_char, i32, i32) -> *mut c_char,
) -> &[u8] {
    if text.is_ascii() {
        return text;
    }
    // SAFETY: the caller vouches for the function, and no text has 1 GB.
    unsafe {
        let result = function(text.as_ptr().cast(), text.len() as i32, pg_enc::PG_UTF8 as i32);
        if result.cast_const() == text.as_ptr().cast() {
            text
        } else {
            CStr::from_ptr(result).to_bytes()
        }
    }
}

/// A name or a message, which is short, and which every encoding must be able to carry.
pub fn from_server(text: &CStr) -> String {
    decode(text.to_bytes())
}

/// The beginning of a text that may be of any length, for a message.
pub fn quote_from_server(text: &CStr) -> String {
    let bytes = text.to_bytes();
    // SAFETY: the length is the text's, which is under 1 GB.
    let length = unsafe { pg_sys::pg_mbcliplen(text.as_ptr(), bytes.len() as i32, QUOTED_BYTES) };
    let (quoted, rest) = bytes.split_at(length as usize);
    decode(quoted) + if rest.is_empty() { "" } else { "..." }
}

fn decode(bytes: &[u8]) -> String {
    if bytes.is_ascii() || is_plain_bytes() {
        return bytes.iter().copied().map(char::from).collect();
    }
    to_utf8(bytes).into()
}

/// The converse of [`from_server`].
pub fn to_server(text: &str) -> CString {
    let terminated = |bytes: Vec<u8>| CString::new(bytes).expect("SQL text has no zero byte");
    if text.is_ascii() || is_plain_bytes() {
        return terminated(text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect());
    }
    terminated(from_utf8(text).into())
}

/// Whether the encoding has no conversion to UTF-8. Each byte then stands as one character.
fn is_plain_bytes() -> bool {
    // SAFETY: the call only reads a variable.
    let encoding = unsafe { pg_sys::GetDatabaseEncoding() } as pg_enc::Type;
    matches!(encoding, pg_enc::PG_SQL_ASCII | pg_enc::PG_MULE_INTERNAL)
}
