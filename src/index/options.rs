//! The index's `WITH (...)` options.

use std::ptr;
use std::sync::OnceLock;

use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, relopt_enum_elt_def, relopt_kind, relopt_parse_elt};

/// The values of `hash`.
const SORTED: i32 = 0;

static KIND: OnceLock<relopt_kind::Type> = OnceLock::new();

#[repr(C)]
struct Options {
    length_word: i32,
    hash: i32,
}

/// Registers the options, once in a process.
pub fn define_options() {
    KIND.get_or_init(|| {
        let member = |string_val, symbol_val| relopt_enum_elt_def {
            string_val,
            symbol_val,
        };
        let hashes = Box::leak(Box::new([
            member(c"sorted".as_ptr(), SORTED),
            member(ptr::null(), 0),
        ]));
        // SAFETY: the strings and the list, which the server keeps, are never freed.
        unsafe {
            let kind = pg_sys::add_reloption_kind();
            pg_sys::add_enum_reloption(
                kind,
                c"hash".as_ptr(),
                c"How graphs are divided among buckets".as_ptr(),
                hashes.as_mut_ptr(),
                SORTED,
                c"The valid value is \"sorted\".".as_ptr(),
                pg_sys::AccessExclusiveLock as pg_sys::LOCKMODE,
            );
            kind
        }
    });
}

#[pg_guard]
pub unsafe extern "C-unwind" fn parse(options: Datum, validate: bool) -> *mut pg_sys::bytea {
    let mut hash = relopt_parse_elt::default();
    hash.optname = c"hash".as_ptr();
    hash.opttype = pg_sys::relopt_type::RELOPT_TYPE_ENUM;
    hash.offset = std::mem::offset_of!(Options, hash) as i32;
    let kind = *KIND
        .get()
        .expect("options are defined when the library loads");
    // SAFETY: the one element describes a field of `Options`.
    unsafe {
        pg_sys::build_reloptions(options, validate, kind, size_of::<Options>(), &hash, 1).cast()
    }
}
