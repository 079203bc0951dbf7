//! The way into Rust from the server, and the checks that long work makes.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use memory::Exhausted;
use pgrx::PgSqlErrorCode::ERRCODE_OUT_OF_MEMORY;
use pgrx::pg_sys;
use pgrx::pg_sys::panic::CaughtError;

use super::caught;
use super::error::Error;

type Payload = Box<dyn Any + Send>;

/// Runs the body of a function that the server calls, and turns unwinding into an SQL error. It
/// takes the place of `#[pg_guard]`, which would lose most of a server error.
///
/// # Safety
///
/// The caller must have been called by the server, and have nothing with a destructor.
#[inline]
pub unsafe fn guard<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: the caller makes the same promise.
    unsafe {
        guard_cleanup(|| {
            check_memory();
            body()
        })
    }
}

/// The same for a body that must run even when memory is short, or that runs in the postmaster,
/// whose reserve every child would inherit. It must allocate next to nothing.
///
/// # Safety
///
/// As for [`guard`].
#[inline]
pub unsafe fn guard_cleanup<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: only the main thread touches the variables. If pgrx fails while it catches an error,
    // it leaves them pointing into frames that are gone.
    unsafe {
        let stacks = (pg_sys::PG_exception_stack, pg_sys::error_context_stack);
        match panic::catch_unwind(AssertUnwindSafe(body)) {
            Ok(result) => result,
            Err(payload) => {
                (pg_sys::PG_exception_stack, pg_sys::error_context_stack) = stacks;
                throw(payload)
            }
        }
    }
}

/// # Safety
///
/// As for [`guard`].
#[cold]
unsafe fn throw(mut payload: Payload) -> ! {
    if payload.is::<Exhausted>() {
        let Err(raised) = panic::catch_unwind(|| out_of_memory().raise());
        payload = raised;
    }
    // SAFETY: the payload is gone before either of these jumps.
    unsafe {
        if server_error(&*payload).is_some() {
            drop(payload);
            caught::rethrow()
        }
        pg_sys::panic::pgrx_extern_c_guard(|| panic::resume_unwind(payload))
    }
}

fn out_of_memory() -> Error {
    Error::new(ERRCODE_OUT_OF_MEMORY, "out of memory")
        .detail("The system refused graphhash the memory for its work.")
}

/// The SQLSTATE, if this is an error and not a panic. The error itself is with [`caught`].
pub fn server_error(payload: &(dyn Any + Send)) -> Option<pgrx::PgSqlErrorCode> {
    match payload.downcast_ref() {
        Some(CaughtError::PostgresError(error)) => Some(error.sql_error_code()),
        _ => None,
    }
}

/// Raises an error if the statement has been cancelled, or if memory has run out.
#[inline]
pub fn check_for_interrupts() {
    pgrx::check_for_interrupts!();
    check_memory();
}

#[inline]
fn check_memory() {
    if !memory::has_reserve(1) {
        Exhausted.unwind();
    }
}

/// Keeps pgrx's panic hook for Rust's own panics. Errors unwind as panics too, and under
/// RUST_BACKTRACE it would take a backtrace of each.
pub fn omit_backtraces_from_errors() {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if server_error(panic.payload()).is_none() {
            hook(panic);
        }
    }));
}
