//! The operator class of `labelgraph`.

mod keys;
mod stages;

use std::rc::Rc;

use buckets::scheme::Recipe;
use buckets::scheme::structure::{LabelGraph, Query};
use labelgraph::Graph;
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::{Datum, ScanKeyData};

use self::stages::{Graphs, Screen, Solve};
use super::class::{OperatorClass, Stages, Support};
use super::cost::Work;
use super::table::Table;
use crate::graph::read;
use crate::pg::error::Error;
use crate::pg::fmgr::{NoArguments, export};
use crate::pg::relation::Open;

export!(labelgraph_support);

static SUPPORT: Support = Support::of::<LabelGraph>();

fn labelgraph_support(_: NoArguments) -> Datum {
    (&raw const SUPPORT).into()
}

impl OperatorClass for LabelGraph {
    const TYPE: &str = "labelgraph";
    const OPERATORS: &str = keys::OPERATORS;
    const WORK: Work = Work::Screened;

    fn recipe(index: Open) -> Box<dyn Recipe<Graph>> {
        // SAFETY: the index is open.
        if !unsafe { (*index.raw()).rd_options }.is_null() {
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, "an index of labelgraph takes no options")
                .hint("Remove the WITH clause.")
                .raise();
        }
        Box::new(Self)
    }

    unsafe fn with_value<T>(_: Open, _: usize, datum: Datum, with: impl FnOnce(&Graph) -> T) -> T {
        // SAFETY: the caller makes the same promise.
        with(&unsafe { read(datum) })
    }

    unsafe fn query(
        _: Open,
        _: usize,
        [conditions, orders]: [&[ScanKeyData]; 2],
    ) -> Option<Rc<Query>> {
        // SAFETY: the caller makes the same promise.
        unsafe { keys::decode(conditions, orders) }.map(Rc::new)
    }

    fn verification(query: Rc<Rc<Query>>, table: Rc<Table>, _: usize) -> Stages {
        let screened = Graphs { query: Rc::clone(&query), table, admits: Table::sees };
        let solved = Graphs { admits: Table::wants, ..screened.clone() };
        vec![Box::new(Screen::new(screened)), Box::new(Solve(solved))]
    }
}
