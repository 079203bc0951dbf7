//! Input and output. As for `jsonb`, the binary form is a version and then the text, in UTF-8.

use std::ffi::CStr;

use labelgraph::{Graph, text};
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_BINARY_REPRESENTATION;
use pgrx::pg_sys::Datum;

use super::storage::write;
use crate::pg::bytes::Bytes;
use crate::pg::encoding::{from_utf8, to_utf8};
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{InputErrors, Message, export};
use crate::pg::guard::check_for_interrupts;
use crate::pg::toast::Detoasted;

export!(labelgraph_in, labelgraph_out, labelgraph_recv, labelgraph_send);
export!(graph_from_smiles, graph_input_error);

const BINARY_VERSION: u8 = 1;

fn labelgraph_in(input: &CStr, errors: InputErrors) -> Option<Datum> {
    let graph = text::read(to_utf8(input.to_bytes()), &check_for_interrupts);
    errors.report(graph.map(|graph| write(&graph)).map_err(Error::from))
}

fn labelgraph_out(graph: Graph) -> Datum {
    let mut output = Bytes::new();
    text::write(&graph, |piece| output.append(from_utf8(piece)));
    output.into_cstring()
}

fn labelgraph_recv(Message(input): Message) -> Datum {
    let Some(Ok(text)) = input.strip_prefix(&[BINARY_VERSION]).map(str::from_utf8) else {
        let message = "binary labelgraph must be the byte 1 and then its text form, in UTF-8";
        Error::new(ERRCODE_INVALID_BINARY_REPRESENTATION, message).raise()
    };
    write(&text::read(text, &check_for_interrupts).or_raise())
}

fn labelgraph_send(graph: Graph) -> Datum {
    let mut output = Bytes::varlena();
    output.append(&[BINARY_VERSION]);
    text::write(&graph, |piece| output.append(piece.as_bytes()));
    output.into_varlena()
}

fn graph_from_smiles(smiles: Detoasted) -> Datum {
    write(&text::read_smiles(to_utf8(smiles.data()), &check_for_interrupts).or_raise())
}

fn graph_input_error(input: Detoasted) -> Option<Datum> {
    let fault = text::read(to_utf8(input.data()), &check_for_interrupts).err()?;
    Some(Bytes::varlena_of(from_utf8(&fault.to_string())))
}
