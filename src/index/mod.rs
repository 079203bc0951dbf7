//! The `graphhash` access method: the server's callbacks, over the `buckets` crate.

mod build;
mod class;
mod columns;
mod cost;
mod counters;
mod error;
mod filter;
mod graphs;
mod insert;
mod inspect;
mod known;
mod matrices;
mod options;
mod ownership;
mod prefilter;
mod recall;
mod scan;
mod support;
mod table;
mod vacuum;

use std::ffi::c_char;

use pgrx::pg_sys::{self, Datum, IndexAmRoutine};
use pgrx::{AllocatedByRust, PgBox};

pub use self::cost::is_ours;
pub use self::filter::install_hook as install_filter_hook;
pub use self::known::Known;
pub use self::options::define_options;
pub use self::scan::define_setting;
use crate::pg::fmgr::{NoArguments, export};

export!(graphhash_handler);

fn graphhash_handler(_: NoArguments) -> Datum {
    // SAFETY: the node is zeroed, which turns off every feature and callback that is not set here.
    let mut am = unsafe {
        PgBox::<IndexAmRoutine, AllocatedByRust>::alloc_node(pg_sys::NodeTag::T_IndexAmRoutine)
    };
    am.amsupport = support::SUPPORT_FUNCTION;
    am.amcanorderbyop = true;
    am.amcanmulticol = true;
    am.amoptionalkey = true;
    am.amsearcharray = true;
    am.amsearchnulls = true;
    am.amparallelvacuumoptions = pg_sys::VACUUM_OPTION_PARALLEL_BULKDEL as u8;

    am.amoptions = Some(options::parse);
    am.amproperty = Some(property);
    am.amvalidate = Some(support::validate);
    am.amcostestimate = Some(cost::estimate);
    am.ambuild = Some(build::build);
    am.ambuildempty = Some(build::build_empty);
    am.ambuildphasename = Some(build::phase_name);
    am.aminsert = Some(insert::insert);
    am.ambulkdelete = Some(vacuum::bulk_delete);
    am.amvacuumcleanup = Some(vacuum::clean_up);
    am.ambeginscan = Some(scan::begin);
    am.amrescan = Some(scan::rescan);
    am.amgettuple = Some(scan::next);
    am.amgetbitmap = Some(scan::fill_bitmap);
    am.amendscan = Some(scan::end);
    am.into_pg().into()
}

/// For `pg_index_column_has_property`. The server works out all the others by itself.
unsafe extern "C-unwind" fn property(
    _index: pg_sys::Oid,
    column: i32,
    property: pg_sys::IndexAMProperty::Type,
    _name: *const c_char,
    answer: *mut bool,
    _is_null: *mut bool,
) -> bool {
    let is_ours = column > 0 && property == pg_sys::IndexAMProperty::AMPROP_DISTANCE_ORDERABLE;
    if is_ours {
        // SAFETY: the server passes a place for the answer.
        unsafe { *answer = column == 1 };
    }
    is_ours
}
