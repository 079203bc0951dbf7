//! Raising SQL errors.
//!
//! An error unwinds the Rust stack, running destructors, and becomes an `ereport(ERROR)` at the
//! guard through which the server called in.

use pgrx::PgSqlErrorCode;
use pgrx::pg_sys::panic::{CaughtError, ErrorReport};

/// An SQL error, worded as the server's message style guide asks.
#[must_use = "an error does nothing until it is raised"]
pub struct Error(Box<ErrorReport>);

impl Error {
    /// An error with an SQLSTATE and a primary message.
    #[cold]
    #[track_caller]
    pub fn new(code: PgSqlErrorCode, message: impl Into<String>) -> Self {
        let report = ErrorReport::new(code, message.into(), "graphhash");
        Self(Box::new(report))
    }

    /// Adds a sentence of facts.
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        *self.0 = self.0.set_detail(detail);
        self
    }

    /// Adds a sentence on what to do next.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        *self.0 = self.0.set_hint(hint);
        self
    }

    /// Aborts the statement with this error.
    #[cold]
    pub fn raise(self) -> ! {
        // Unlike a panic this skips the panic hook, so RUST_BACKTRACE cannot add to the detail.
        std::panic::resume_unwind(self.0)
    }
}

/// Keeps Rust backtraces for Rust panics. pgrx passes the server's own errors through Rust frames
/// as panics too, and under RUST_BACKTRACE would add a backtrace to the detail of each.
pub fn omit_backtraces_from_server_errors() {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.payload().is::<CaughtError>() {
            hook(panic);
        }
    }));
}

/// Raises the error of a `Result`.
pub trait OrRaise<T> {
    /// The value, if there is one; otherwise aborts the statement.
    fn or_raise(self) -> T;
}

impl<T, E: Into<Error>> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self) -> T {
        self.unwrap_or_else(|error| error.into().raise())
    }
}
