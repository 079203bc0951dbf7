//! The PostgreSQL side of graphhash: SQL types, functions and the index access method.
//!
//! The algorithms are under `crates/`, and know nothing of PostgreSQL. The SQL declarations of what
//! is exported here are in `sql/`.

mod compare;
mod distance;
mod index;
mod matrix;
mod pg;
mod worker;

pgrx::pg_module_magic!();

/// Runs when the library is loaded.
#[pgrx::pg_guard]
pub extern "C-unwind" fn _PG_init() {
    pg::error::omit_backtraces_from_server_errors();
    pg::threads::define_setting();
    index::define_setting();
    index::define_options();
    compare::define_setting();
    worker::define();
    // SAFETY: the name is a static string. This makes a misspelt setting an error.
    unsafe {
        #[cfg(feature = "pg14")]
        pgrx::pg_sys::EmitWarningsOnPlaceholders(c"graphhash".as_ptr());
        #[cfg(not(feature = "pg14"))]
        pgrx::pg_sys::MarkGUCPrefixReserved(c"graphhash".as_ptr());
    }
}
