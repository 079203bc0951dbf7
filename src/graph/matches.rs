//! Containment and isomorphism, without an index.

use std::borrow::Cow;
use std::ops::ControlFlow;

use labelgraph::{Graph, stored};
use matching::{Matcher, Pattern};
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::{self, Datum};

use super::parts::number;
use super::storage::read;
use crate::pg::array::number_array;
use crate::pg::bytes::Bytes;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::guard::check_for_interrupts;
use crate::pg::record::ResultSet;
use crate::pg::toast::Detoasted;
use crate::pg::toast_cache::identity;

export!(graph_contains, graph_contained_in, graph_isomorphic, graph_fingerprint, subgraph_matches);

/// What one call of a containment operator leaves for the next, which most often has the same query.
#[derive(Default)]
struct Kept {
    pattern: Option<(Vec<u8>, Pattern<'static>)>,
    graph: Graph,
    matcher: Matcher,
}

/// Both operands.
struct Operands<'a>([Datum; 2], &'a mut Kept);

impl Argument for Operands<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: a function that takes this takes nothing else.
        Self([arguments.datum(), arguments.datum()], unsafe { arguments.state() })
    }
}

fn graph_contains(Operands([graph, query], kept): Operands) -> bool {
    let pause = &check_for_interrupts;
    // SAFETY: both are `labelgraph`s, and outlive the call.
    unsafe {
        let identity = identity(query);
        kept.pattern.take_if(|(last, _)| identity != Some(last));
        let (_, pattern) = kept.pattern.get_or_insert_with(|| {
            let pattern = Pattern::new(Cow::Owned(read(query)), pause);
            (memory::copied(identity.unwrap_or_default()), pattern)
        });
        stored::read_into(&mut kept.graph, Detoasted::new(graph).data()).or_raise();
        kept.matcher.contains(&kept.graph, pattern, pause)
    }
}

fn graph_contained_in(Operands([query, graph], kept): Operands) -> bool {
    graph_contains(Operands([graph, query], kept))
}

fn graph_isomorphic(a: Graph, b: Graph) -> bool {
    matching::are_isomorphic(&a, &b, &check_for_interrupts)
}

fn graph_fingerprint(graph: Graph) -> Datum {
    Bytes::varlena_of(&matching::fingerprint(&graph, &check_for_interrupts))
}

fn subgraph_matches(
    mut rows: ResultSet,
    graph: Option<Graph>,
    query: Option<Graph>,
    is_induced: Option<bool>,
    max_matches: Option<i32>,
) {
    let Ok(mut left) = max_matches.map_or(Ok(u64::MAX), u64::try_from) else {
        Error::new(ERRCODE_INVALID_PARAMETER_VALUE, "max_matches must not be negative").raise()
    };
    let (Some(graph), Some(query), Some(is_induced), 1..) = (graph, query, is_induced, left) else {
        return;
    };
    let pause = &check_for_interrupts;
    let pattern = Pattern::new(Cow::Owned(query), pause);
    Matcher::default().matches((&graph, &pattern), is_induced, pause, |images| {
        let numbers = memory::collect(images.iter().map(|&node| number(node)));
        let array = number_array(&[numbers.len()], &numbers);
        // SAFETY: the column is `integer[]`, and the set takes a copy.
        unsafe {
            rows.push([Some(array)]);
            pg_sys::pfree(array.cast_mut_ptr());
        }
        left -= 1;
        if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
}
