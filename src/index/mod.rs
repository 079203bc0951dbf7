//! The `graphhash` access method: the server's callbacks, over the `buckets` crate.

mod build;
mod cost;
mod counters;
mod error;
mod insert;
mod inspect;
mod keys;
mod options;
mod ownership;
mod recall;
mod rerank;
mod scan;
mod screen;
mod vacuum;

use buckets::Index;
use pgrx::pg_sys::{self, Datum, IndexAmRoutine, Relation};
use pgrx::{AllocatedByRust, PgBox};

use self::error::InIndex;
pub use self::options::define_options;
pub use self::recall::define_setting;
use crate::pg::buffer::{Buffers, Purpose};
use crate::pg::fmgr::{NoArguments, export};

export!(graphhash_handler);

fn graphhash_handler(_: NoArguments) -> Datum {
    // SAFETY: the node is zeroed, which turns off every feature and callback that is not set here.
    let mut am = unsafe {
        PgBox::<IndexAmRoutine, AllocatedByRust>::alloc_node(pg_sys::NodeTag::T_IndexAmRoutine)
    };
    am.amstrategies = keys::STRATEGIES;
    am.amcanorderbyop = true;
    am.amoptionalkey = true;
    am.amparallelvacuumoptions = pg_sys::VACUUM_OPTION_PARALLEL_BULKDEL as u8;

    am.amoptions = Some(options::parse);
    am.amvalidate = Some(keys::validate_operator_class);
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
    am.amendscan = Some(scan::end);
    am.into_pg().into()
}

/// Checks an index's metapage.
///
/// # Safety
///
/// As for [`Buffers::new`].
unsafe fn open(relation: Relation, purpose: Purpose) -> Index<Buffers> {
    // SAFETY: the caller makes the same promise.
    unsafe { Index::open(Buffers::new(relation, purpose)).in_index(relation) }
}
