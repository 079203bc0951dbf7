//! `graphhash.compare_memory`, the most that one comparison may hold.

use pgrx::PgSqlErrorCode::ERRCODE_CONFIGURATION_LIMIT_EXCEEDED;
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};

use crate::pg::error::Error;
use crate::pg::setting;

static KILOBYTES: GucSetting<i32> = GucSetting::<i32>::new(1024 * 1024);

/// The other way out of [`check`] for an exact NSA.
pub const ESTIMATE: &str = "use nsa_tables_estimate, which keeps only a sample";

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.compare_memory",
        c"Sets the maximum memory for one comparison of embedding spaces.",
        c"It counts both spaces and the working memory, and applies to each group of nsa_agg.",
        &KILOBYTES,
        64,
        i32::MAX,
        GucContext::Userset,
        setting::EARLY | GucFlags::UNIT_KB,
    );
}

/// Refuses to go on if `rows` rows need more than the limit. `advice` is the other way out.
pub fn check(rows: usize, bytes: usize, advice: &str) {
    let (needed, limit) = (bytes.div_ceil(1024), KILOBYTES.get() as usize);
    if needed > limit {
        let message = format!("comparison exceeds graphhash.compare_memory ({limit} kB)");
        Error::new(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, message)
            .detail(format!("{rows} rows need {needed} kB."))
            .hint(format!("Raise graphhash.compare_memory, or {advice}."))
            .raise();
    }
}
