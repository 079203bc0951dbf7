//! `graphhash.compare_memory`, the most that one comparison may hold.

use alignment::{BYTES_PER_ROW, Measure, Size};
use pgrx::PgSqlErrorCode::ERRCODE_CONFIGURATION_LIMIT_EXCEEDED;
use pgrx::{GucContext, GucFlags, GucRegistry, GucSetting};

use crate::pg::error::Error;
use crate::pg::setting;

static KILOBYTES: GucSetting<i32> = GucSetting::<i32>::new(1024 * 1024);

pub fn define_setting() {
    GucRegistry::define_int_guc(
        c"graphhash.compare_memory",
        c"Sets the maximum memory for one comparison of embedding spaces.",
        c"It counts both spaces and the working memory, and applies to each group of an aggregate.",
        &KILOBYTES,
        64,
        i32::MAX,
        GucContext::Userset,
        setting::EARLY | GucFlags::UNIT_KB,
    );
}

/// What a comparison holds beside its rows and a few numbers for each.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    /// The working memory for the first space and one other.
    pub working: &'a dyn Fn(Size) -> usize,
    /// What else the caller keeps.
    pub kept: usize,
    /// The way out that is not to raise the limit.
    pub advice: &'static str,
}

impl<'a> Needs<'a> {
    pub fn new(working: &'a dyn Fn(Size) -> usize) -> Self {
        Self { working, kept: 0, advice: "compare fewer rows" }
    }

    /// The same, with advice that suits the plain value of a measure.
    pub fn of(measure: Measure, working: &'a dyn Fn(Size) -> usize) -> Self {
        let advice = match measure {
            Measure::Nsa(_) => "use nsa_tables_estimate, which keeps only a sample",
            Measure::GeodesicNsa { .. } | Measure::KnnOverlap { .. } => {
                "use fewer rows or neighbors"
            }
            Measure::Rtd { .. } => "use a smaller sample",
            _ => return Self::new(working),
        };
        Self { advice, ..Self::new(working) }
    }

    /// The kilobytes that spaces of this size need, if that is over the limit.
    #[inline]
    pub fn excess<const N: usize>(self, rows: usize, widths: [usize; N]) -> Option<usize> {
        let row = widths.iter().sum::<usize>() * size_of::<f32>() + BYTES_PER_ROW;
        let working = |&other: &usize| (self.working)(Size { rows, widths: [widths[0], other] });
        let bytes = rows * row + widths[1..].iter().map(working).fold(0, usize::max) + self.kept;
        Some(bytes.div_ceil(1024)).filter(|&needed| needed > KILOBYTES.get() as usize)
    }

    /// Refuses to go on if it is.
    pub fn check<const N: usize>(self, rows: usize, widths: [usize; N]) {
        if let Some(needed) = self.excess(rows, widths) {
            let limit = KILOBYTES.get();
            let message = format!("comparison exceeds graphhash.compare_memory ({limit} kB)");
            Error::new(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, message)
                .detail(format!("{rows} rows need {needed} kB."))
                .hint(format!("Raise graphhash.compare_memory, or {}.", self.advice))
                .raise();
        }
    }
}
