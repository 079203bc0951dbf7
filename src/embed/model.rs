//! The `graphmodel` type: its input, output and casts, and what it says of itself.

use std::ffi::CStr;

use embed::{Model, stored};
use pgrx::IntoDatum;
use pgrx::pg_sys::Datum;

use crate::pg::bytes::Bytes;
use crate::pg::encoding::from_utf8;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, InputErrors, Message, export};
use crate::pg::record::ResultSet;
use crate::pg::toast::Detoasted;

export!(graphmodel_in, graphmodel_out, graphmodel_recv, graphmodel_send);
export!(graphmodel_from_bytea, graphmodel_info, graphmodel_labels);

fn graphmodel_in(input: &CStr, errors: InputErrors) -> Option<Datum> {
    let value = stored::from_text(input.to_bytes()).and_then(|file| stored::write(&file));
    errors.report(value.map(|value| Bytes::varlena_of(&value)).map_err(Error::from))
}

fn graphmodel_out(model: Detoasted) -> Datum {
    let mut output = Bytes::new();
    output.append(&stored::to_text(stored::file(model.data()).or_raise()));
    output.into_cstring()
}

fn graphmodel_recv(Message(file): Message) -> Datum {
    Bytes::varlena_of(&stored::write(file).or_raise())
}

/// Also the cast to `bytea`.
fn graphmodel_send(model: Detoasted) -> Datum {
    Bytes::varlena_of(stored::file(model.data()).or_raise())
}

/// The stored form that the cast last made, since a parameter or a subquery is cast for every row.
struct Last<'a>(&'a mut Vec<u8>);

impl Argument for Last<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the cast keeps nothing else.
        Self(unsafe { arguments.state() })
    }
}

fn graphmodel_from_bytea(Last(last): Last, file: Detoasted) -> Datum {
    if stored::file(last) != Ok(file.data()) {
        *last = stored::write(file.data()).or_raise();
    }
    Bytes::varlena_of(last)
}

pub fn read(value: &Detoasted) -> Model {
    stored::file(value.data()).and_then(Model::read).or_raise()
}

fn graphmodel_info(mut rows: ResultSet, value: Detoasted) {
    let model = read(&value);
    let [width, hidden, depth] =
        [model.width(), model.hidden(), model.depth()].map(|size| (size as i32).into_datum());
    // SAFETY: the columns are one of `text` and three of `integer`.
    unsafe { rows.push([model.task().name().into_datum(), width, hidden, depth]) };
}

fn graphmodel_labels(mut rows: ResultSet, value: Detoasted) {
    let model = read(&value);
    let nodes = model.node_labels().map(|label| ("node", label));
    for (kind, label) in nodes.chain(model.edge_labels().map(|label| ("edge", label))) {
        // SAFETY: both columns are `text`.
        unsafe { rows.push([kind.into_datum(), Some(Bytes::varlena_of(from_utf8(label)))]) };
    }
}
