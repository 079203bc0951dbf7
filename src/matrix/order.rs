//! Comparison and hashing: by width, then node count, then values row by row. -0 equals 0.

use std::cmp::Ordering;

use super::Matrix;
use crate::pg::fmgr::export;

export!(
    nodematrix_cmp,
    nodematrix_eq,
    nodematrix_ne,
    nodematrix_lt,
    nodematrix_le,
    nodematrix_gt,
    nodematrix_ge,
    nodematrix_hash,
    nodematrix_hash_extended,
);

fn compare(a: &Matrix, b: &Matrix) -> Ordering {
    (a.shape(), a.values())
        .partial_cmp(&(b.shape(), b.values()))
        .expect("a nodematrix holds no NaN")
}

fn nodematrix_cmp(a: Matrix, b: Matrix) -> i32 {
    compare(&a, &b) as i32
}

fn nodematrix_eq(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_eq()
}

fn nodematrix_ne(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_ne()
}

fn nodematrix_lt(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_lt()
}

fn nodematrix_le(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_le()
}

fn nodematrix_gt(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_gt()
}

fn nodematrix_ge(a: Matrix, b: Matrix) -> bool {
    compare(&a, &b).is_ge()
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

fn hash_bytes(bytes: &[u8], seed: u64) -> u64 {
    // From common/hashfn.h, which pgrx does not bind.
    unsafe extern "C" {
        fn hash_bytes_extended(key: *const u8, len: i32, seed: u64) -> u64;
    }
    // SAFETY: it reads `len` bytes, and never raises an error.
    unsafe { hash_bytes_extended(bytes.as_ptr(), bytes.len() as i32, seed) }
}
