//! A random sample of a column's matrices, which ANALYZE keeps for the planner.
//!
//! The standard statistics leave out values over 1 kB, and their order says nothing of distances.

use pgrx::pg_sys::VacAttrStats;

use crate::pg::fmgr::export;
use crate::pg::statistics::{self, Summary};

export!(nodematrix_analyze);

/// Each estimate reads the whole sample, so these limits bound the time to plan.
const MAX_MATRICES: usize = 64;
const MAX_BYTES: usize = 256 << 10;

static SAMPLE: Summary = Summary {
    // SAFETY: the values are matrices.
    make: |values| unsafe { statistics::within(MAX_BYTES, values.take(MAX_MATRICES)) }.collect(),
    value_type: None,
};

fn nodematrix_analyze(stats: *mut VacAttrStats) -> bool {
    // SAFETY: the argument is ANALYZE's.
    unsafe { statistics::analyze(stats, &SAMPLE) }
}
