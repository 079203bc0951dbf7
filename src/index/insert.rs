//! INSERT, UPDATE and COPY.

use std::cell::RefCell;

use buckets::Writer;
use pgrx::pg_guard;
use pgrx::pg_sys::{self, Datum, IndexInfo, ItemPointer, Oid, Relation};

use super::error::InIndex;
use crate::matrix::Matrix;
use crate::pg::buffer::Purpose;
use crate::pg::heap::row_id;

/// The indexes whose directories a backend remembers. Each takes under a byte for each row.
const REMEMBERED: usize = 64;

thread_local! {
    /// The most recently used comes last. A writer finds out for itself when it is out of date.
    static WRITERS: RefCell<Vec<(Oid, Writer)>> = const { RefCell::new(Vec::new()) };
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
        with_writer((*relation).rd_id, |writer| {
            writer
                .insert(&index, row_id(*row), graph.as_ref().map(Matrix::view))
                .in_index(relation);
        });
    }
    false
}

/// Lends out an index's writer, which is forgotten if `write` fails.
fn with_writer(index: Oid, write: impl FnOnce(&mut Writer)) {
    let mut writer = WRITERS.with_borrow_mut(|writers| {
        let position = writers.iter().rposition(|&(oid, _)| oid == index);
        position.map(|position| writers.remove(position).1).unwrap_or_default()
    });
    write(&mut writer);
    WRITERS.with_borrow_mut(|writers| {
        if writers.len() == REMEMBERED {
            writers.remove(0);
        }
        writers.push((index, writer));
    });
}
