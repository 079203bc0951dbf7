//! Raising SQL errors, and writing notices and the log.
//!
//! An error is raised through the server, and so is like any of its own: it unwinds the Rust stack,
//! running destructors, and is thrown again by the [guard](super::guard) through which the server
//! called in.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use pgrx::PgLogLevel;
use pgrx::PgSqlErrorCode::{self, ERRCODE_SUCCESSFUL_COMPLETION};
use pgrx::pg_sys::{Node, ffi::pg_guard_ffi_boundary};

use super::encoding::to_server;

// pgrx does not bind the parts of `ereport` and `errsave`.
unsafe extern "C-unwind" {
    fn errstart(level: c_int, domain: *const c_char) -> bool;
    fn errcode(code: c_int) -> c_int;
    fn errmsg_internal(format: *const c_char, ...) -> c_int;
    fn errdetail_internal(format: *const c_char, ...) -> c_int;
    fn errhint(format: *const c_char, ...) -> c_int;
    fn errfinish(file: *const c_char, line: c_int, function: *const c_char);
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    fn errsave_start(context: *mut Node, domain: *const c_char) -> bool;
    #[cfg(not(any(feature = "pg14", feature = "pg15")))]
    fn errsave_finish(context: *mut Node, file: *const c_char, line: c_int, name: *const c_char);
}

/// Where the server says that a report comes from, in place of a file and a function.
const SOURCE: *const c_char = c"graphhash".as_ptr();

/// An SQL error, worded as the server's message style guide asks.
#[must_use = "an error does nothing until it is raised"]
pub struct Error(Box<Report>);

struct Report {
    code: PgSqlErrorCode,
    message: String,
    detail: Option<String>,
    hint: Option<String>,
}

impl Error {
    /// An error with an SQLSTATE and a primary message.
    #[cold]
    pub fn new(code: PgSqlErrorCode, message: impl Into<String>) -> Self {
        Self(Box::new(Report { code, message: message.into(), detail: None, hint: None }))
    }

    /// Adds a sentence of facts.
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    /// Adds a sentence on what to do next.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Aborts the statement with this error.
    #[cold]
    pub fn raise(self) -> ! {
        self.report_at(PgLogLevel::ERROR);
        unreachable!("an error does not return")
    }

    /// Hands the error to a caller that asks for it, as `pg_input_is_valid` does from PostgreSQL
    /// 16 on. For any other it is raised.
    ///
    /// # Safety
    ///
    /// `context` must be that of a call in progress.
    #[cold]
    pub unsafe fn save(self, context: *mut Node) {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        {
            let _ = context;
            self.raise()
        }
        // SAFETY: the caller vouches for the context, and the calls are paired.
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        unsafe {
            self.report(
                || errsave_start(context, ptr::null()),
                || errsave_finish(context, SOURCE, 0, SOURCE),
            );
        }
    }

    fn report_at(self, level: PgLogLevel) {
        // SAFETY: the calls are paired.
        unsafe {
            self.report(|| errstart(level as c_int, ptr::null()), || errfinish(SOURCE, 0, SOURCE));
        }
    }

    /// # Safety
    ///
    /// `finish` must end the report that `start` begins if it returns true.
    unsafe fn report(self, start: impl FnOnce() -> bool + Copy, finish: impl FnOnce() + Copy) {
        let Report { code, message, detail, hint } = *self.0;
        let texts = [Some(message), detail, hint].map(|text| text.as_deref().map(to_server));
        let [message, detail, hint] =
            texts.each_ref().map(|text| text.as_ref().map(CString::as_c_str));
        let format = c"%s".as_ptr();
        // SAFETY: the texts outlive the report, and the closure has nothing for a jump to skip.
        unsafe {
            pg_guard_ffi_boundary(|| {
                if start() {
                    errcode(code as c_int);
                    message.map(|text| errmsg_internal(format, text.as_ptr()));
                    detail.map(|text| errdetail_internal(format, text.as_ptr()));
                    hint.map(|text| errhint(format, text.as_ptr()));
                    finish();
                }
            });
        }
    }
}

/// Tells the client something.
pub fn notice(message: String) {
    Error::new(ERRCODE_SUCCESSFUL_COMPLETION, message).report_at(PgLogLevel::NOTICE);
}

/// Writes a line to the server's log.
#[cfg(feature = "gpu")]
pub fn log(message: String) {
    Error::new(ERRCODE_SUCCESSFUL_COMPLETION, message).report_at(PgLogLevel::LOG);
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
