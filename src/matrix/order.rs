//! Comparison and hashing: by width, then node count, then values row by row. -0 equals 0.

use std::cmp::Ordering;

use super::Matrix;
use crate::pg::fmgr::export;
use crate::pg::order::{export_comparisons, hash_bytes};

export!(nodematrix_hash, nodematrix_hash_extended);
export_comparisons!(Matrix, compare: nodematrix_cmp,
    nodematrix_eq = is_eq, nodematrix_lt = is_lt, nodematrix_le = is_le,
    nodematrix_ne = is_ne, nodematrix_gt = is_gt, nodematrix_ge = is_ge,
);

fn compare(a: &Matrix, b: &Matrix) -> Ordering {
    (a.shape(), a.values())
        .partial_cmp(&(b.shape(), b.values()))
        .expect("a nodematrix holds no NaN")
}

/// The server requires this to be the low half of the extended hash with seed 0.
fn nodematrix_hash(matrix: Matrix) -> i32 {
    nodematrix_hash_extended(matrix, 0) as i32
}

/// Hash indexes and hash partitions store the result, so it can never change.
fn nodematrix_hash_extended(matrix: Matrix, seed: i64) -> i64 {
    const BLOCK: usize = 256;

    let mut hash = hash_bytes(&(matrix.shape().dims() as u32).to_ne_bytes(), seed as u64);
    let mut block = [0.0_f32; BLOCK];
    for values in matrix.values().chunks(BLOCK) {
        let block = &mut block[..values.len()];
        for (canonical, value) in block.iter_mut().zip(values) {
            // Adding 0 turns -0 into 0, and changes nothing else.
            *canonical = value + 0.0;
        }
        hash = hash_bytes(bytemuck::cast_slice(block), hash);
    }
    hash as i64
}
