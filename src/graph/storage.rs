//! Graphs as datums: a length word, and then the stored form.

use labelgraph::{Graph, stored};
use pgrx::pg_sys::Datum;

use crate::pg::bytes::Bytes;
use crate::pg::encoding::from_utf8;
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments};
use crate::pg::guard::check_for_interrupts;
use crate::pg::toast::Detoasted;

/// # Safety
///
/// `datum` must be a varlena.
pub unsafe fn read(datum: Datum) -> Graph {
    // SAFETY: the caller makes the same promise.
    stored::read(unsafe { Detoasted::new(datum) }.data()).or_raise()
}

/// A value in the current memory context.
pub fn write(graph: &Graph) -> Datum {
    // An escape in JSON can name a character that this database could not write out again.
    for label in graph.labels().filter(|label| !label.is_ascii()) {
        check_for_interrupts();
        from_utf8(label);
    }
    Bytes::varlena_of(&stored::write(graph))
}

impl Argument for Graph {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `labelgraph`.
        unsafe { read(arguments.datum()) }
    }
}

/// Of a value out of line, this reads one TOAST chunk.
impl Argument for stored::Counts {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `labelgraph`.
        let start = unsafe { Detoasted::prefix(arguments.datum(), stored::HEADER_BYTES) };
        stored::counts(start.data()).or_raise()
    }
}
