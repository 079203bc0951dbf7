//! The operator class of `nodematrix`.

mod batch;
mod exact;
#[cfg(feature = "gpu")]
mod gpu;
mod keys;
mod width;

use std::rc::Rc;

use buckets::scheme::matrix::{Matrix, Query};
use buckets::scheme::{NodeMatrix, Recipe};
use pgrx::pg_sys::{Datum, ScanKeyData};

use self::batch::Graphs;
pub use self::keys::goal;
use super::class::{OperatorClass, Stages, Support};
use super::cost::Work;
use super::options::fourier_options;
use super::table::Table;
use crate::pg::fmgr::{NoArguments, export};
use crate::pg::relation::Open;

export!(nodematrix_support);

pub static SUPPORT: Support = Support::of::<NodeMatrix>();

fn nodematrix_support(_: NoArguments) -> Datum {
    (&raw const SUPPORT).into()
}

impl OperatorClass for NodeMatrix {
    const TYPE: &str = "nodematrix";
    const OPERATORS: &str = keys::OPERATORS;
    const WORK: Work = Work::Bounded;

    fn recipe(index: Open) -> Box<dyn Recipe<Matrix>> {
        // SAFETY: the index is open, and ours.
        unsafe { Self::recipe(width::declared(index.raw()), fourier_options(index.raw())) }
    }

    unsafe fn with_value<T>(
        index: Open,
        width: usize,
        datum: Datum,
        read: impl FnOnce(&Matrix) -> T,
    ) -> T {
        // SAFETY: the caller makes the same promise.
        read(&unsafe { width::admit(index, width, datum) }.view())
    }

    unsafe fn query(
        index: Open,
        width: usize,
        [conditions, orders]: [&[ScanKeyData]; 2],
    ) -> Option<Query> {
        // SAFETY: the caller makes the same promise.
        unsafe { keys::decode(index, width, conditions, orders) }
    }

    unsafe fn can_search(width: usize, key: &ScanKeyData) -> bool {
        // SAFETY: the caller makes the same promise.
        unsafe { keys::shape(key) }
            .is_none_or(|shape| transport::check_pair((1, width), shape).is_ok())
    }

    fn verification(query: Rc<Query>, table: Rc<Table>, width: usize) -> Stages {
        let graphs = Rc::new(Graphs::new(query, table, width));
        vec![
            #[cfg(feature = "gpu")]
            Box::new(gpu::Gpu::new(graphs.clone())),
            Box::new(exact::Exact(graphs)),
        ]
    }
}
