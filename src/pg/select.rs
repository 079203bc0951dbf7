//! Running a query and handling its rows as they come, with none of them stored.

use std::{ptr, slice};

use pgrx::PgSqlErrorCode::ERRCODE_DATATYPE_MISMATCH;
use pgrx::PgTupleDesc;
use pgrx::pg_sys::{self, Datum, DestReceiver, Oid, TupleDesc, TupleTableSlot};

use super::error::Error;
use super::guard::guard;
use super::{context, encoding};

/// Calls `visit` with the `N` columns of each row, `None` where NULL.
///
/// The columns must have `types`, or domains over them. The query's text cannot ensure that: a
/// schema may have been renamed since its names were looked up.
///
/// The query is read-only, and has the rights and the snapshot of the calling statement. The
/// datums, and whatever `visit` allocates in the current memory context, last until it returns.
pub fn for_each_row<const N: usize>(
    query: &str,
    types: [Oid; N],
    mut visit: impl FnMut([Option<Datum>; N]),
) {
    for_each_row_of(query, &types, |column| visit(std::array::from_fn(column)));
}

/// The same for any number of columns, which `visit` asks for by number.
pub fn for_each_row_of(
    query: &str,
    types: &[Oid],
    mut visit: impl FnMut(&dyn Fn(usize) -> Option<Datum>),
) {
    let query = encoding::to_server(query);
    let memory = context::child(c"graphhash row");
    let mut receiver = Receiver {
        base: DestReceiver {
            receiveSlot: Some(receive),
            rStartup: Some(start),
            rShutdown: Some(finish),
            rDestroy: Some(finish),
            mydest: pg_sys::CommandDest::DestNone,
        },
        memory,
        types,
        visit: &mut |values, nulls| visit(&|i| (!nulls[i]).then_some(values[i])),
    };
    let options = pg_sys::SPIExecuteOptions {
        read_only: true,
        dest: ptr::from_mut(&mut receiver).cast(),
        ..Default::default()
    };
    // SAFETY: the receiver outlives the query. After an error, the abort closes the connection.
    unsafe {
        pg_sys::SPI_connect();
        let status = pg_sys::SPI_execute_extended(query.as_ptr(), &options);
        assert!(status >= 0, "SPI_execute_extended returned {status}");
        pg_sys::SPI_finish();
        pg_sys::MemoryContextDelete(memory);
    }
}

#[repr(C)]
struct Receiver<'a> {
    base: DestReceiver,
    memory: pg_sys::MemoryContext,
    types: &'a [Oid],
    visit: &'a mut dyn FnMut(&[Datum], &[bool]),
}

unsafe extern "C-unwind" fn receive(
    slot: *mut TupleTableSlot,
    receiver: *mut DestReceiver,
) -> bool {
    // SAFETY: the executor passes back our `Receiver`, and a slot whose arrays, once filled, have
    // an entry for each column.
    unsafe {
        guard(|| {
            let receiver = &mut *receiver.cast::<Receiver>();
            let columns = (*(*slot).tts_tupleDescriptor).natts;
            if i32::from((*slot).tts_nvalid) < columns {
                pg_sys::slot_getsomeattrs_int(slot, columns);
            }
            let values = slice::from_raw_parts((*slot).tts_values, columns as usize);
            let nulls = slice::from_raw_parts((*slot).tts_isnull, columns as usize);
            let executor_memory = pg_sys::MemoryContextSwitchTo(receiver.memory);
            (receiver.visit)(values, nulls);
            pg_sys::MemoryContextSwitchTo(executor_memory);
            pg_sys::MemoryContextReset(receiver.memory);
        })
    }
    true
}

unsafe extern "C-unwind" fn start(
    receiver: *mut DestReceiver,
    _operation: i32,
    columns: TupleDesc,
) {
    // SAFETY: the executor passes back our `Receiver`, and the description of the rows to come.
    unsafe {
        guard(|| {
            let columns = PgTupleDesc::from_pg_unchecked(columns);
            let types = columns.iter().map(|column| pg_sys::getBaseType(column.atttypid));
            if !types.eq((*receiver.cast::<Receiver>()).types.iter().copied()) {
                let message = "a table was replaced by one with other column types";
                Error::new(ERRCODE_DATATYPE_MISMATCH, message)
                    .hint("Run the statement again.")
                    .raise();
            }
        })
    }
}

extern "C-unwind" fn finish(_: *mut DestReceiver) {}
