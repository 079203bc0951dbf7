//! The type modifier, which is the width: `nodematrix(16)`.

use std::ffi::CString;
use std::slice;

use nodematrix::MAX_DIMS;
use pgrx::PgSqlErrorCode::{ERRCODE_DATA_EXCEPTION, ERRCODE_INVALID_PARAMETER_VALUE};
use pgrx::pg_sys::{self, Datum};

use super::Unread;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::toast::Detoasted;

export!(nodematrix_typmod_in, nodematrix_typmod_out, nodematrix_check_width);

/// The integers in parentheses after the type's name.
struct Modifiers<'a>(&'a [i32]);

impl Argument for Modifiers<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        let mut count = 0;
        // SAFETY: the argument is a `cstring[]`, from which the server makes `count` integers.
        unsafe {
            let array = Detoasted::new(arguments.datum());
            let first = pg_sys::ArrayGetIntegerTypmods(array.datum().cast_mut_ptr(), &mut count);
            Self(slice::from_raw_parts(first, count as usize))
        }
    }
}

fn nodematrix_typmod_in(Modifiers(modifiers): Modifiers) -> i32 {
    let message = match *modifiers {
        [width] if (1..=MAX_DIMS as i32).contains(&width) => return width,
        [width] => format!("nodematrix width must be between 1 and {MAX_DIMS}, not {width}"),
        _ => "type nodematrix takes one modifier, the width of a node's embedding".to_owned(),
    };
    Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise()
}

fn nodematrix_typmod_out(width: i32) -> CString {
    CString::new(format!("({width})")).expect("a number has no zero byte")
}

fn nodematrix_check_width(matrix: Unread, typmod: i32) -> Datum {
    with_width(matrix, typmod).or_raise()
}

/// Passes on a matrix that has the declared width. A negative `typmod` declares none.
pub fn with_width(matrix: Unread, typmod: i32) -> Result<Datum, Error> {
    let dims = matrix.shape.dims();
    if usize::try_from(typmod).is_ok_and(|width| width != dims) {
        let message = format!("nodematrix has width {dims}, but width {typmod} is required");
        return Err(Error::new(ERRCODE_DATA_EXCEPTION, message));
    }
    Ok(matrix.datum)
}
