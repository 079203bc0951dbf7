//! Finding an index's operator class.

use pgrx::pg_sys::{self, Oid};
use pgrx::{FromDatum, IntoDatum, Spi};

use super::class::{AnyIndex, Support};
use super::columns::Scalar;
use super::error::InIndex;
use super::matrices;
use crate::pg::buffer::Buffers;
use crate::pg::guard::guard;
use crate::pg::relation::Open;

/// The number of the only support function.
pub const SUPPORT_FUNCTION: u16 = 1;

/// This asks the catalog, since an index's own list of functions outlives a rolled-back change.
pub fn find(family: Oid, input: Oid) -> &'static Support {
    // SAFETY: only a superuser can name a support function, and it must return a static `Support`.
    unsafe {
        match pg_sys::get_opfamily_proc(family, input, input, SUPPORT_FUNCTION as i16) {
            // The class of 0.1.0 has none, and is served until the extension is updated.
            Oid::INVALID => &matrices::SUPPORT,
            found => &*pg_sys::OidFunctionCall1Coll(found, Oid::INVALID, 0.into()).cast_mut_ptr(),
        }
    }
}

pub fn of(index: Open) -> &'static Support {
    // SAFETY: the index is open, and has a column.
    unsafe { find(*(*index.raw()).rd_opfamily, *(*index.raw()).rd_opcintype) }
}

/// Checks an index's metapage.
pub fn open(pages: Buffers) -> Box<dyn AnyIndex> {
    let index = pages.index();
    (of(index).open)(pages).in_index(index)
}

/// Whether an operator class has the operators that its code expects, under their numbers.
pub unsafe extern "C-unwind" fn validate(class: Oid) -> bool {
    let members = "SELECT pg_catalog.string_agg(pg_catalog.concat_ws(' ', amopstrategy, amoppurpose, oprname, typname),
                                                ', ' ORDER BY amopstrategy)
                   FROM pg_catalog.pg_opclass
                   JOIN pg_catalog.pg_amop ON amopfamily OPERATOR(pg_catalog.=) opcfamily
                   JOIN pg_catalog.pg_operator ON pg_operator.oid OPERATOR(pg_catalog.=) amopopr
                   JOIN pg_catalog.pg_type ON pg_type.oid OPERATOR(pg_catalog.=) oprright
                   WHERE pg_opclass.oid OPERATOR(pg_catalog.=) $1";
    // Those of a filter column must each be a btree's, under the same number.
    let as_in_btrees = "SELECT pg_catalog.bool_and(EXISTS (
                            SELECT FROM pg_catalog.pg_amop AS btree
                            WHERE btree.amopmethod OPERATOR(pg_catalog.=) 403
                              AND btree.amopopr OPERATOR(pg_catalog.=) own.amopopr
                              AND btree.amopstrategy OPERATOR(pg_catalog.=) own.amopstrategy))
                        FROM pg_catalog.pg_opclass
                        JOIN pg_catalog.pg_amop AS own ON amopfamily OPERATOR(pg_catalog.=) opcfamily
                        WHERE pg_opclass.oid OPERATOR(pg_catalog.=) $1";
    // SAFETY: the server is the caller, and the rest only reads the catalog.
    unsafe {
        guard(|| {
            let input = pg_sys::get_opclass_input_type(class);
            if Scalar::of(input).is_some() {
                return ask(as_in_btrees, class) == Some(true);
            }
            let support = find(pg_sys::get_opclass_family(class), input);
            ask(members, class) == Some(support.operators.to_owned())
        })
    }
}

/// The one value that a read-only query gives for an operator class.
fn ask<T: FromDatum + IntoDatum>(query: &str, class: Oid) -> Option<T> {
    Spi::connect(|spi| spi.select(query, None, &[class.into()])?.first().get_one()).ok()?
}
