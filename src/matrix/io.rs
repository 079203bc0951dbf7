//! Input and output, as text and in binary.

use std::ffi::CStr;

use nodematrix::{binary, text};
use pgrx::pg_sys::{Datum, Oid};

use super::width::with_width;
use super::{Builder, Matrix};
use crate::pg::bytes::Bytes;
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{InputErrors, Message, export};

export!(nodematrix_in, nodematrix_out, nodematrix_recv, nodematrix_send);

fn nodematrix_in(input: &CStr, _type: Oid, typmod: i32, errors: InputErrors) -> Option<Datum> {
    let matrix = Builder::collect(|emit| text::read(input.to_bytes(), emit));
    errors.report(matrix.and_then(|matrix| with_width(matrix, typmod)))
}

fn nodematrix_out(matrix: Matrix) -> Datum {
    let mut output = Bytes::new();
    text::write(matrix.shape(), matrix.values(), |piece| output.append(piece));
    output.into_cstring()
}

fn nodematrix_recv(Message(input): Message, _type: Oid, typmod: i32) -> Datum {
    let matrix = Builder::collect(|emit| binary::read(input, emit));
    matrix.and_then(|matrix| with_width(matrix, typmod)).or_raise()
}

fn nodematrix_send(matrix: Matrix) -> Datum {
    let mut output = Bytes::varlena();
    binary::write(matrix.shape(), matrix.values(), |piece| output.append(piece));
    output.into_varlena()
}
