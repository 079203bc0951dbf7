//! Comparison and hashing, by the stored bytes: equal graphs have the same ones.

use std::cmp::Ordering;

use crate::pg::fmgr::export;
use crate::pg::order::{export_comparisons, hash_bytes};
use crate::pg::toast::Detoasted;

export!(labelgraph_hash, labelgraph_hash_extended);
export_comparisons!(Detoasted, compare: labelgraph_cmp,
    labelgraph_eq = is_eq, labelgraph_lt = is_lt, labelgraph_le = is_le,
    labelgraph_ne = is_ne, labelgraph_gt = is_gt, labelgraph_ge = is_ge,
);

fn compare(a: &Detoasted, b: &Detoasted) -> Ordering {
    a.data().cmp(b.data())
}

fn labelgraph_hash(graph: Detoasted) -> i32 {
    labelgraph_hash_extended(graph, 0) as i32
}

fn labelgraph_hash_extended(graph: Detoasted, seed: i64) -> i64 {
    hash_bytes(graph.data(), seed as u64) as i64
}
