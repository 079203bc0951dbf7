//! The PostgreSQL side of graphhash: SQL types, functions and the index access method.
//!
//! The algorithms are under `crates/`, and know nothing of PostgreSQL. The SQL declarations of what
//! is exported here are in `sql/`.

mod compare;
mod distance;
mod embed;
mod graph;
mod index;
mod matrix;
mod pg;
mod planner;
#[cfg_attr(not(feature = "gpu"), path = "worker/absent.rs")]
mod worker;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pgrx::pg_module_magic!();

/// Runs when the library is loaded.
#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn _PG_init() {
    // SAFETY: the server is the caller.
    unsafe { pg::guard::guard_cleanup(initialize) }
}

/// If a step runs out of memory, the server calls again when the library is next needed. It would
/// refuse a setting that is defined twice, so that call goes on from the same step.
fn initialize() {
    const STEPS: &[fn()] = &[
        pg::guard::omit_backtraces_from_errors,
        pg::caught::set_memory_aside,
        pg::allocator::show_in_contexts,
        pg::allocator::keep_freed_memory,
        pg::threads::define_setting,
        pg::threads::define_cap,
        index::define_setting,
        index::define_options,
        planner::install_hooks,
        index::install_filter_hook,
        compare::define_setting,
        worker::define,
    ];
    static DONE: AtomicUsize = AtomicUsize::new(0);
    for step in &STEPS[DONE.load(Relaxed)..] {
        step();
        DONE.fetch_add(1, Relaxed);
    }
    // SAFETY: the name is a static string. This makes a misspelt setting an error.
    unsafe {
        #[cfg(feature = "pg14")]
        pgrx::pg_sys::EmitWarningsOnPlaceholders(c"graphhash".as_ptr());
        #[cfg(not(feature = "pg14"))]
        pgrx::pg_sys::MarkGUCPrefixReserved(c"graphhash".as_ptr());
    }
}
