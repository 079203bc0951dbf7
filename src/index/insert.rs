//! INSERT, UPDATE and COPY.

use std::any::Any;
use std::cell::RefCell;
use std::mem::ManuallyDrop;

use pgrx::pg_sys::{self, Datum, IndexInfo, ItemPointer, Relation};

use super::support;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::guard::guard;
use crate::pg::heap::{index_values, row_id};
use crate::pg::relation::{File, file_of};

/// The most writers that a backend remembers, and the memory for all but the latest.
const REMEMBERED: usize = 256;
const MEMORY: usize = 64 << 20;

/// What an index's class remembers between inserts, and its size.
type Writer = (Box<dyn Any>, usize);

thread_local! {
    /// The most recently used comes last. Each belongs to a file rather than to an index, since
    /// SET TABLESPACE makes a copy that a rollback may discard.
    static WRITERS: ManuallyDrop<RefCell<Vec<(File, Writer)>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

#[allow(clippy::too_many_arguments, reason = "the server's signature")]
pub unsafe extern "C-unwind" fn insert(
    relation: Relation,
    values: *mut Datum,
    are_null: *mut bool,
    row: ItemPointer,
    _table: Relation,
    _check_unique: pg_sys::IndexUniqueCheck::Type,
    _unchanged: bool,
    _info: *mut IndexInfo,
) -> bool {
    // SAFETY: the server holds the index open, and passes a row and its values.
    unsafe {
        guard(|| {
            let index = support::open(Buffers::new(relation, Purpose::Query));
            let (row, values) = (row_id(*row), index_values(relation, values, are_null));
            with_writer(file_of(relation), |writer| index.insert(writer, row, &values));
        })
    }
    false
}

/// Lends out a file's writer, which is forgotten if `write` fails.
fn with_writer(file: File, write: impl FnOnce(&mut Box<dyn Any>) -> usize) {
    let (mut writer, before) = WRITERS.with(|writers| {
        let mut writers = writers.borrow_mut();
        let position = writers.iter().rposition(|&(held, _)| held == file);
        position.map_or_else(|| (Box::new(()) as _, 0), |position| writers.remove(position).1)
    });
    let bytes = write(&mut writer);
    WRITERS.with(|writers| {
        let mut writers = writers.borrow_mut();
        if bytes > before {
            let mut total = 0;
            let too_many = writers.iter().rposition(|&(_, (_, bytes))| {
                total += bytes.max(MEMORY / REMEMBERED);
                total > MEMORY
            });
            writers.drain(..too_many.map_or(0, |last| last + 1));
        }
        writers.push((file, (writer, bytes)));
    });
}
