//! The planner's hooks, for what an operator class cannot say.
//!
//! No preloading is needed. The planner loads the library when it opens one of our indexes or
//! simplifies a call of a distance, and calls the hooks after that. Every query of the session then
//! comes through them, so they do next to nothing for the others, and none is held to a reserve.

mod balls;
mod conditions;
mod distance;
mod hidden_rows;
mod indexes;
mod orders;

use std::sync::OnceLock;

use pgrx::pg_sys::{self, IndexOptInfo, Oid, PlannerInfo, RangeTblEntry, RelOptInfo};
use pgrx::{GucContext, GucRegistry, GucSetting};

pub use self::distance::is_rewritten;
pub use self::hidden_rows::may_hide_rows;
use crate::index;
use crate::pg::guard::guard_cleanup;
use crate::pg::list::pointers;
use crate::pg::setting;

static ENABLED: GucSetting<bool> = GucSetting::<bool>::new(true);
static EARLIER_TABLE: OnceLock<pg_sys::get_relation_info_hook_type> = OnceLock::new();
static EARLIER_PATHS: OnceLock<pg_sys::set_rel_pathlist_hook_type> = OnceLock::new();

pub fn install_hooks() {
    GucRegistry::define_bool_guc(
        c"graphhash.enable_hooks",
        c"Lets more spellings of a search use the index, and tests its filter before any distance.",
        c"",
        &ENABLED,
        GucContext::Userset,
        setting::EXPLAINED,
    );
    // SAFETY: only the main thread touches the variables.
    unsafe {
        EARLIER_TABLE
            .get_or_init(|| (&raw mut pg_sys::get_relation_info_hook).replace(Some(table)));
        EARLIER_PATHS.get_or_init(|| (&raw mut pg_sys::set_rel_pathlist_hook).replace(Some(paths)));
    }
}

pub fn hooks_are_enabled() -> bool {
    ENABLED.get()
}

/// # Safety
///
/// `table` must be the planner's, and its list of indexes must not change meanwhile.
unsafe fn our_indexes(table: *mut RelOptInfo) -> impl Iterator<Item = *mut IndexOptInfo> {
    // SAFETY: the caller makes the same promise.
    unsafe { pointers::<IndexOptInfo>((*table).indexlist).filter(|&info| index::is_ours(&*info)) }
}

/// The planner has looked a table up, and has not yet shared out the query's conditions.
unsafe extern "C-unwind" fn table(
    root: *mut PlannerInfo,
    oid: Oid,
    is_parent: bool,
    table: *mut RelOptInfo,
) {
    // SAFETY: the arguments are the planner's.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_TABLE.get() {
            earlier(root, oid, is_parent, table);
        }
        guard_cleanup(|| {
            hidden_rows::withhold_indexes(root, table);
            // An array of graphs is then left to bitmap scans, which can search for each in turn.
            our_indexes(table).for_each(|index| (*index).amsearcharray = false);
            if hooks_are_enabled() {
                balls::rewrite_conditions(root, table, oid);
            }
        });
    }
}

/// The planner has found its own ways to scan a table.
unsafe extern "C-unwind" fn paths(
    root: *mut PlannerInfo,
    table: *mut RelOptInfo,
    position: pg_sys::Index,
    entry: *mut RangeTblEntry,
) {
    // SAFETY: the arguments are the planner's.
    unsafe {
        if let Some(&Some(earlier)) = EARLIER_PATHS.get() {
            earlier(root, table, position, entry);
        }
        guard_cleanup(|| {
            let is_plain = !(*entry).inh && (*entry).tablesample.is_null();
            if hooks_are_enabled()
                && is_plain
                && our_indexes(table).next().is_some()
                && !pg_sys::is_dummy_rel(table)
            {
                orders::add_paths(root, table);
            }
        });
    }
}
