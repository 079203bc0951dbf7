//! Indexes of format 2, as release 0.1.0 built them: format 3 with no features, whose metapage
//! ends before the class and the roots. They are read and written as they are.

use super::meta::Meta;
use crate::page::records::Units;

/// That of `nodematrix`.
pub const CLASS: u32 = 1;

/// Fills in what format 2 left unsaid: it is for `nodematrix`, and its chains have fixed places.
pub fn complete(meta: Meta) -> Meta {
    if meta.version == 2 { Meta { class: CLASS, directory: 1, centroids: 2, ..meta } } else { meta }
}

/// A record was always a quantized matrix, and its size was the number of nodes.
pub fn record_units(meta: &Meta) -> Units {
    Units { first: 6, each: (meta.width as usize).next_multiple_of(8) }
}
