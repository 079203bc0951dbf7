//! Input and output, as text and in binary.

use std::ffi::CStr;
use std::slice;

use nodematrix::{binary, text};
use pgrx::pg_sys::{Datum, Oid, StringInfoData};

use super::width::nodematrix_check_width;
use super::{Builder, Matrix};
use crate::pg::bytes::Bytes;
use crate::pg::fmgr::{Argument, Arguments, export};

export!(nodematrix_in, nodematrix_out, nodematrix_recv, nodematrix_send);

fn nodematrix_in(input: &CStr, _type: Oid, typmod: i32) -> Datum {
    let matrix = Builder::collect(|emit| text::read(input.to_bytes(), emit));
    nodematrix_check_width(matrix, typmod)
}

pub fn nodematrix_out(matrix: Matrix) -> Datum {
    let mut output = Bytes::new();
    text::write(matrix.shape(), matrix.values(), |piece| output.append(piece));
    output.into_cstring()
}

/// All that is unread of the buffer that a receive function gets. It holds exactly one value.
struct Message<'a>(&'a [u8]);

impl Argument for Message<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `StringInfo`, with `len` bytes that outlive the call.
        unsafe {
            let buffer = &mut *arguments.datum().cast_mut_ptr::<StringInfoData>();
            let bytes = slice::from_raw_parts(buffer.data.cast(), buffer.len as usize);
            let unread = &bytes[buffer.cursor as usize..];
            buffer.cursor = buffer.len;
            Self(unread)
        }
    }
}

fn nodematrix_recv(Message(input): Message, _type: Oid, typmod: i32) -> Datum {
    let matrix = Builder::collect(|emit| binary::read(input, emit));
    nodematrix_check_width(matrix, typmod)
}

fn nodematrix_send(matrix: Matrix) -> Datum {
    let mut output = Bytes::varlena();
    binary::write(matrix.shape(), matrix.values(), |piece| output.append(piece));
    output.into_varlena()
}
