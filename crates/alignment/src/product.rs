//! Products of float64 matrices, formed in blocks so that they are threaded and can be cancelled.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, s};

use crate::error::poll;
use crate::sweep::{in_order, pieces};
use crate::{Result, Stop};

/// The side of the blocks.
const SIDE: usize = 256;

/// Some rows and some columns.
pub(crate) type Block = [Range<usize>; 2];

/// A matrix that can be read a block at a time.
pub(crate) trait Matrix: Sync {
    fn size(&self) -> [usize; 2];
    fn block(&self, block: Block) -> Array2<f64>;
}

impl Matrix for Array2<f64> {
    fn size(&self) -> [usize; 2] {
        self.dim().into()
    }

    fn block(&self, [rows, columns]: Block) -> Array2<f64> {
        self.slice(s![rows, columns]).to_owned()
    }
}

pub(crate) struct Transposed<'a>(pub &'a dyn Matrix);

impl Matrix for Transposed<'_> {
    fn size(&self) -> [usize; 2] {
        let [rows, columns] = self.0.size();
        [columns, rows]
    }

    fn block(&self, [rows, columns]: Block) -> Array2<f64> {
        self.0.block([columns, rows]).reversed_axes()
    }
}

/// A matrix of zeros, stored row by row.
pub(crate) fn zeros([rows, columns]: [usize; 2], stop: Stop) -> Result<Array2<f64>> {
    let mut values = memory::with_capacity(rows * columns);
    for piece in pieces(0..rows * columns, 1 << 20) {
        poll(stop)?;
        values.resize(piece.end, 0.0);
    }
    Ok(Array2::from_shape_vec([rows, columns], values).expect("the values fill the matrix"))
}

/// Runs `work` on the blocks that tile a matrix of the given size, and merges in a fixed order.
pub(crate) fn for_each_block<Output: Send>(
    [rows, columns]: [usize; 2],
    work: impl Fn(&Block) -> Result<Output> + Sync,
    mut merge: impl FnMut(Block, Output),
) -> Result<()> {
    let blocks =
        pieces(0..rows, SIDE).flat_map(|a| pieces(0..columns, SIDE).map(move |b| [a.clone(), b]));
    let work = |(): &mut (), block| Ok((work(&block)?, block));
    in_order(blocks, 32, || (), work, |(output, block)| merge(block, output))
}

/// One block of AᵀB.
pub(crate) fn product_block(
    a: &dyn Matrix,
    b: &dyn Matrix,
    [left, right]: &Block,
    stop: Stop,
) -> Result<Array2<f64>> {
    let mut product = zeros([left.len(), right.len()], stop)?;
    for rows in pieces(0..a.size()[0], SIDE) {
        poll(stop)?;
        let (a, b) = (a.block([rows.clone(), left.clone()]), b.block([rows, right.clone()]));
        general_mat_mul(1.0, &a.t(), &b, 1.0, &mut product);
    }
    Ok(product)
}

/// AᵀB.
pub(crate) fn product(a: &dyn Matrix, b: &dyn Matrix, stop: Stop) -> Result<Array2<f64>> {
    let mut whole = zeros([a.size()[1], b.size()[1]], stop)?;
    for_each_block(
        whole.size(),
        |block| product_block(a, b, block, stop),
        |[rows, columns], part| whole.slice_mut(s![rows, columns]).assign(&part),
    )?;
    Ok(whole)
}
