//! Going on after an error, as PL/pgSQL's `EXCEPTION WHEN OTHERS` does.

use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use pgrx::PgSqlErrorCode::ERRCODE_QUERY_CANCELED;
use pgrx::pg_sys;

use super::caught;
use super::encoding::from_server;
use super::guard::server_error;

/// Runs `work` in a subtransaction. If it raises an error, that is rolled back and its message is
/// returned. A cancel is not caught, and nor is anything in a parallel query, where a
/// subtransaction cannot always begin or end.
pub fn attempt<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    // SAFETY: a statement is running. The subtransaction ends on each path, and the context and the
    // owner that it displaced are put back.
    unsafe {
        if pg_sys::IsInParallelMode() {
            return Ok(work());
        }
        let outer = (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner);
        pg_sys::BeginInternalSubTransaction(ptr::null());
        pg_sys::CurrentMemoryContext = outer.0;
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        match outcome {
            Ok(_) => pg_sys::ReleaseCurrentSubTransaction(),
            Err(_) => pg_sys::RollbackAndReleaseCurrentSubTransaction(),
        }
        (pg_sys::CurrentMemoryContext, pg_sys::CurrentResourceOwner) = outer;
        outcome.map_err(|payload| match server_error(&*payload) {
            None | Some(ERRCODE_QUERY_CANCELED) => panic::resume_unwind(payload),
            Some(_) => from_server(caught::message()),
        })
    }
}
