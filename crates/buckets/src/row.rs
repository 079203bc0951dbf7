//! The name of a row.

use std::fmt;

use bytemuck::{Pod, Zeroable};

/// Where a row is in its table, laid out as PostgreSQL's `ItemPointerData`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct RowId(pub [u16; 3]);

impl fmt::Display for RowId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [high, low, offset] = self.0.map(u32::from);
        write!(out, "({},{offset})", high << 16 | low)
    }
}
