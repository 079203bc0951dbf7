//! Text between the database's encoding and Rust's.

use std::ffi::{CStr, CString};

use pgrx::pg_sys::{self, pg_enc::PG_UTF8};

pub fn from_server(text: &CStr) -> String {
    let len = text.count_bytes() as i32;
    // SAFETY: the result is `text` itself or a new terminated string, and is copied at once.
    unsafe { CStr::from_ptr(pg_sys::pg_server_to_any(text.as_ptr(), len, PG_UTF8 as i32)) }
        .to_string_lossy()
        .into_owned()
}

pub fn to_server(text: &str) -> CString {
    let len = text.len() as i32;
    let text = CString::new(text).expect("SQL text has no zero byte");
    // SAFETY: as above.
    unsafe { CStr::from_ptr(pg_sys::pg_any_to_server(text.as_ptr(), len, PG_UTF8 as i32)) }.into()
}

/// Makes `text` fit for an error message, which is sent unconverted. Unless the database is in
/// UTF-8, what is not ASCII is escaped.
pub fn printable(text: &str) -> String {
    // SAFETY: the call only reads a variable.
    let is_utf8 = unsafe { pg_sys::GetDatabaseEncoding() } == PG_UTF8 as i32;
    let print = |c: char| {
        if is_utf8 || c.is_ascii() { c.to_string() } else { c.escape_unicode().to_string() }
    };
    text.chars().map(print).collect()
}
