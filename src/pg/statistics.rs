//! Adding to what ANALYZE keeps of a column, and reading that for the planner.

use std::ffi::c_void;
use std::{ptr, slice};

use buckets::RowId;
use pgrx::pg_sys::{
    self, AnalyzeAttrComputeStatsFunc, AnalyzeAttrFetchFunc, Datum, HeapTuple, List, Oid,
    PlannerInfo, VacAttrStats, VariableStatData,
};
use pgrx::{PgBox, PgMemoryContexts};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

use super::fmgr::{Argument, Arguments};
use super::guard::{check_for_interrupts, guard};
use super::heap::row_id;

/// The kind of our slot in `pg_statistic`, from the range for private use.
const KIND: i16 = 26472;

/// What a type keeps in the slot.
pub struct Summary {
    /// Makes varlenas from the column's values, which are in random order and may be TOASTed.
    pub make: unsafe fn(&mut dyn Iterator<Item = Datum>) -> Vec<Datum>,
    /// Their type, if it is not the column's. It must be aligned as that is.
    pub value_type: Option<Oid>,
}

/// The standard analysis, and ours.
struct State {
    compute: AnalyzeAttrComputeStatsFunc,
    state: *mut c_void,
    summary: &'static Summary,
}

/// The body of a type's ANALYZE function.
///
/// # Safety
///
/// `stats` must be that function's argument, for a varlena type that `summary` suits.
pub unsafe fn analyze(stats: *mut VacAttrStats, summary: &'static Summary) -> bool {
    // SAFETY: the current memory context lasts as long as the analysis does.
    unsafe {
        if !pg_sys::std_typanalyze(stats) {
            return false;
        }
        let (compute, state) = ((*stats).compute_stats.replace(compute), (*stats).extra_data);
        let ours = PgBox::<State>::alloc().into_pg();
        ours.write(State { compute, state, summary });
        (*stats).extra_data = ours.cast();
    }
    true
}

unsafe extern "C-unwind" fn compute(
    stats: *mut VacAttrStats,
    fetch: AnalyzeAttrFetchFunc,
    rows: i32,
    total_rows: f64,
) {
    // SAFETY: the arguments are ANALYZE's, with the state from `analyze`. A slot's values must be
    // in `anl_context`.
    unsafe {
        guard(|| {
            let ours = (*stats).extra_data;
            let State { compute, state, summary } = *ours.cast();
            let compute_standard = compute.expect("std_typanalyze chooses one");
            (*stats).extra_data = state;
            pg_sys::ffi::pg_guard_ffi_boundary(|| compute_standard(stats, fetch, rows, total_rows));
            (*stats).extra_data = ours;

            let kept = (summary.make)(&mut shuffled(stats, fetch, rows));
            let stats = &mut *stats;
            let vacant = stats.stakind.iter().position(|&kind| kind == 0);
            if let Some(slot) = vacant.filter(|_| !kept.is_empty()) {
                stats.stakind[slot] = KIND;
                stats.statypid[slot] = summary.value_type.unwrap_or(stats.statypid[slot]);
                stats.numvalues[slot] = kept.len() as i32;
                stats.stavalues[slot] =
                    PgMemoryContexts::For(stats.anl_context).switch_to(|memory| {
                        let values = memory.palloc0_slice::<Datum>(kept.len());
                        for (value, kept) in values.iter_mut().zip(&kept) {
                            *value = pg_sys::pg_detoast_datum_copy(kept.cast_mut_ptr()).into();
                        }
                        values.as_mut_ptr()
                    });
            }
        })
    }
}

/// The values of ANALYZE's own sample, which is in the table's order, less the NULLs.
///
/// # Safety
///
/// The arguments must be those of `compute`.
unsafe fn shuffled(
    stats: *mut VacAttrStats,
    fetch: AnalyzeAttrFetchFunc,
    rows: i32,
) -> impl Iterator<Item = Datum> {
    let fetch = fetch.expect("the server passes a function");
    let mut order = memory::collect(0..rows);
    order.shuffle(&mut SmallRng::seed_from_u64(0));
    order.into_iter().filter_map(move |row| {
        check_for_interrupts();
        let mut is_null = false;
        // SAFETY: the row is one of those that the caller was given.
        let value =
            unsafe { pg_sys::ffi::pg_guard_ffi_boundary(|| fetch(stats, row, &mut is_null)) };
        (!is_null).then_some(value)
    })
}

/// Those of the `values` that fit in `room` bytes together.
///
/// # Safety
///
/// They must be varlenas.
pub unsafe fn within(
    mut room: usize,
    values: impl Iterator<Item = Datum>,
) -> impl Iterator<Item = Datum> {
    values.filter(move |&value| {
        // SAFETY: the caller makes the same promise.
        let bytes = unsafe { pg_sys::toast_raw_datum_size(value) };
        room.checked_sub(bytes).map(|left| room = left).is_some()
    })
}

pub type Version = (Oid, i16, RowId, pg_sys::TransactionId, u32);

/// A column's row in `pg_statistic`.
pub struct Statistics(HeapTuple);

impl Statistics {
    /// Differs, most likely, between columns, and after each ANALYZE.
    pub fn version(&self) -> Version {
        // SAFETY: the row is held for as long as `self` is.
        unsafe {
            let (tuple, row) = (&*self.0, self.row());
            let (place, xmin) = (tuple.t_self, (*tuple.t_data).t_choice.t_heap.t_xmin);
            (row.starelid, row.staattnum, row_id(place), xmin, tuple.t_len)
        }
    }

    fn row(&self) -> &pg_sys::FormData_pg_statistic {
        // SAFETY: the row is held for as long as `self` is.
        unsafe { &*pg_sys::GETSTRUCT(self.0).cast() }
    }

    /// Passes the varlenas of the type's [`Summary`], if there is one, to `read`.
    pub fn with_summary<T>(&self, read: impl FnOnce(&[Datum]) -> Option<T>) -> Option<T> {
        let mut slot = pg_sys::AttStatsSlot::default();
        let (any_operator, values) = (Oid::INVALID, pg_sys::ATTSTATSSLOT_VALUES as i32);
        // SAFETY: the slot's values are not freed until `read` has returned.
        unsafe {
            if !pg_sys::get_attstatsslot(&mut slot, self.0, KIND.into(), any_operator, values) {
                return None;
            }
            let result = read(slice::from_raw_parts(slot.values, slot.nvalues as usize));
            pg_sys::free_attstatsslot(&mut slot);
            result
        }
    }
}

/// The four arguments of an operator's RESTRICT function.
pub struct Restriction {
    root: *mut PlannerInfo,
    operator: Oid,
    operands: *mut List,
    relation: i32,
}

impl Argument for Restriction {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the caller vouches for the types.
        unsafe {
            let (root, operator) = (Argument::take(arguments), Argument::take(arguments));
            Self {
                root,
                operator,
                operands: Argument::take(arguments),
                relation: i32::take(arguments),
            }
        }
    }
}

impl Restriction {
    /// For want of a constant or of statistics. The server's own containment operators use the same.
    const DEFAULT: f64 = 0.001;

    /// The share of rows that the operator keeps. `share` is given a column's statistics, whether
    /// it is the left operand, and the other operand. Its answer is of the values that are not NULL.
    pub fn estimate(self, share: impl FnOnce(&Statistics, bool, Datum) -> Option<f64>) -> f64 {
        let Self { root, operator, operands, relation } = self;
        let (mut column, mut other, mut is_left) =
            (VariableStatData::default(), ptr::null_mut(), false);
        // SAFETY: the arguments are the planner's. The statistics are released last, or by an abort.
        unsafe {
            let (other_out, is_left_out) = (&mut other, &mut is_left);
            if !pg_sys::get_restriction_variable(
                root,
                operands,
                relation,
                &mut column,
                other_out,
                is_left_out,
            ) {
                return Self::DEFAULT;
            }
            let statistics = Statistics(column.statsTuple);
            let constant = pgrx::is_a(other, pg_sys::NodeTag::T_Const)
                .then(|| &*other.cast::<pg_sys::Const>());
            let share = match constant {
                Some(constant) if constant.constisnull => Some(0.0),
                // They are for those who may read every row: estimates would give values away.
                Some(constant)
                    if !statistics.0.is_null()
                        && pg_sys::statistic_proc_security_check(
                            &mut column,
                            pg_sys::get_opcode(operator),
                        ) =>
                {
                    let not_null = 1.0 - f64::from(statistics.row().stanullfrac);
                    share(&statistics, is_left, constant.constvalue).map(|share| not_null * share)
                }
                _ => None,
            };
            if let Some(release) = column.freefunc.filter(|_| !statistics.0.is_null()) {
                pg_sys::ffi::pg_guard_ffi_boundary(|| release(statistics.0));
            }
            share.unwrap_or(Self::DEFAULT)
        }
    }
}
