//! The cast to `jsonb`. The server's parser is given a row at a time.

use nodematrix::{Shape, text};
use pgrx::PgMemoryContexts;
use pgrx::PgSqlErrorCode::ERRCODE_PROGRAM_LIMIT_EXCEEDED;
use pgrx::pg_sys::{self, Datum};

use super::Matrix;
use crate::pg::context;
use crate::pg::error::Error;
use crate::pg::fmgr::export;
use crate::pg::jsonb::{Container, MOST_BYTES, WORD};
use crate::pg::toast::Detoasted;

export!(nodematrix_to_jsonb);

fn nodematrix_to_jsonb(matrix: Matrix) -> Datum {
    let shape = matrix.shape();
    check_size(shape, least_bytes(&matrix));
    let (mut rows, row_memory) =
        (Container::array(shape.nodes()), context::child(c"graphhash row"));
    // SAFETY: the context is ours, and holds nothing that is used after it is reset or deleted.
    unsafe {
        for row in matrix.values().chunks_exact(shape.dims()) {
            PgMemoryContexts::For(row_memory).switch_to(|_| rows.push_container(parse(row).data()));
            pg_sys::MemoryContextReset(row_memory);
        }
        pg_sys::MemoryContextDelete(row_memory);
    }
    rows.into_datum()
}

/// A row as a `jsonb` array, in the current memory context. Its text form is JSON.
fn parse<'a>(row: &[f32]) -> Detoasted<'a> {
    let mut json = Vec::new();
    text::write_row(row, &mut json);
    json.push(0);
    // SAFETY: `jsonb_in` takes one `cstring`, and returns a `jsonb`.
    unsafe {
        let arguments = [Some(json.as_ptr().into())];
        let parsed = pgrx::direct_function_call_as_datum(pg_sys::jsonb_in, &arguments);
        Detoasted::new(parsed.expect("the text is not NULL"))
    }
}

/// A quick lower bound on the size of the result. With its entry, a `numeric` takes three words,
/// or four if it has more than four digits. Only the last of a row may be half a word short.
fn least_bytes(matrix: &Matrix) -> usize {
    let shape = matrix.shape();
    let words = shape.nodes() + 3 * shape.values();
    if (words + shape.nodes() + shape.values()) * WORD <= MOST_BYTES {
        return words * WORD;
    }
    (words + text::count_long(matrix.values())) * WORD
}

fn check_size(shape: Shape, bytes: usize) {
    if bytes > MOST_BYTES {
        let (nodes, dims) = (shape.nodes(), shape.dims());
        let message = format!("nodematrix of {nodes} x {dims} is too large for jsonb");
        Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message)
            .detail(format!("A jsonb value holds {MOST_BYTES} bytes, and a number takes up to 16."))
            .hint("Cast it to real[] or text, or take its rows from node_rows.")
            .raise();
    }
}
