//! The share of rows that a containment operator keeps, from the census that ANALYZE takes.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use matching::census::{self, Census};
use pgrx::pg_sys::{self, VacAttrStats};

use super::storage::read;
use crate::pg::bytes::Bytes;
use crate::pg::fmgr::export;
use crate::pg::statistics::{self, Restriction, Statistics, Summary, Version};
use crate::pg::toast::Detoasted;

export!(labelgraph_analyze, graph_contains_selectivity, graph_contained_selectivity);

/// The graphs that ANALYZE reads for one column, in bytes.
const MAX_BYTES: usize = 16 << 20;
/// The censuses that a backend remembers. Unpacking one takes longer than many searches do.
const REMEMBERED: usize = 64;

static CENSUS: Summary = Summary {
    make: |values| {
        // SAFETY: the values are graphs.
        let graphs = unsafe { statistics::within(MAX_BYTES, values).map(|value| read(value)) };
        vec![Bytes::varlena_of(&census::take(graphs))]
    },
    value_type: Some(pg_sys::BYTEAOID),
};

type Remembered = Vec<(Version, Rc<Vec<u8>>)>;

thread_local! {
    /// The oldest comes first.
    static CENSUSES: ManuallyDrop<RefCell<Remembered>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn labelgraph_analyze(stats: *mut VacAttrStats) -> bool {
    // SAFETY: the argument is ANALYZE's.
    unsafe { statistics::analyze(stats, &CENSUS) }
}

fn graph_contains_selectivity(restriction: Restriction) -> f64 {
    estimate(restriction, true)
}

fn graph_contained_selectivity(restriction: Restriction) -> f64 {
    estimate(restriction, false)
}

fn estimate(restriction: Restriction, left_contains_right: bool) -> f64 {
    restriction.estimate(|statistics, column_is_left, query| {
        // SAFETY: both operands are graphs.
        let (bytes, query) = (unpack(statistics)?, unsafe { read(query) });
        Census::new(&bytes).map(|census| match column_is_left == left_contains_right {
            true => census.share_containing(&query),
            false => census.share_contained_in(&query),
        })
    })
}

fn unpack(statistics: &Statistics) -> Option<Rc<Vec<u8>>> {
    let version = statistics.version();
    let find =
        |all: &Remembered| all.iter().find(|(held, _)| *held == version).map(|c| c.1.clone());
    CENSUSES.with(|all| find(&all.borrow())).or_else(|| {
        let bytes = statistics.with_summary(|values| {
            // SAFETY: a summary's values are varlenas.
            Some(Rc::new(memory::copied(unsafe { Detoasted::new(*values.first()?) }.data())))
        })?;
        CENSUSES.with(|all| {
            let mut all = all.borrow_mut();
            if all.len() == REMEMBERED {
                all.remove(0);
            }
            all.push((version, bytes.clone()));
        });
        Some(bytes)
    })
}
