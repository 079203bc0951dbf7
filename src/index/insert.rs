//! INSERT, UPDATE and COPY.

use std::cell::RefCell;

use buckets::Writer;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, IndexInfo, ItemPointer, Relation};

use super::error::InIndex;
use crate::matrix::Matrix;
use crate::pg::buffer::Purpose;
use crate::pg::heap::row_id;
use crate::pg::relation::{File, file_of};

/// The most writers that a backend remembers, and the memory for all but the latest.
const REMEMBERED: usize = 256;
const MEMORY: usize = 64 << 20;

thread_local! {
    /// The most recently used comes last. Each belongs to a file rather than to an index, since
    /// SET TABLESPACE makes a copy that a rollback may discard.
    static WRITERS: RefCell<Vec<(File, Writer)>> = const { RefCell::new(Vec::new()) };
}

#[pg_guard]
#[allow(clippy::too_many_arguments, reason = "the server's signature")]
pub unsafe extern "C-unwind" fn insert(
    relation: Relation,
    value: *mut Datum,
    is_null: *mut bool,
    row: ItemPointer,
    _table: Relation,
    _check_unique: pg_sys::IndexUniqueCheck::Type,
    _unchanged: bool,
    _info: *mut IndexInfo,
) -> bool {
    // SAFETY: the server holds the index open, and passes one `nodematrix` and its row.
    unsafe {
        let graph = (!*is_null).then(|| Matrix::from_datum(*value));
        let index = super::open(relation, Purpose::Query);
        with_writer(file_of(relation), |writer| {
            writer
                .insert(&index, row_id(*row), graph.as_ref().map(Matrix::view))
                .in_index(relation);
        });
    }
    false
}

/// Lends out a file's writer, which is forgotten if `write` fails.
fn with_writer(file: File, write: impl FnOnce(&mut Writer)) {
    let mut writer = WRITERS.with_borrow_mut(|writers| {
        let position = writers.iter().rposition(|&(held, _)| held == file);
        position.map(|position| writers.remove(position).1).unwrap_or_default()
    });
    let before = writer.bytes();
    write(&mut writer);
    WRITERS.with_borrow_mut(|writers| {
        if writer.bytes() > before {
            let mut total = 0;
            let too_many = writers.iter().rposition(|(_, writer)| {
                total += writer.bytes().max(MEMORY / REMEMBERED);
                total > MEMORY
            });
            writers.drain(..too_many.map_or(0, |last| last + 1));
        }
        writers.push((file, writer));
    });
}
