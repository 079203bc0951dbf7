//! Room for the costs of every cell that there could be, so that a look-up needs no check.

use std::cell::RefCell;

use bytemuck::Zeroable;

use super::Codebook;
use crate::bytes::Block;

/// A cell's costs, within one cache line.
#[derive(Clone, Copy, Zeroable)]
#[repr(align(32))]
pub(super) struct Row(pub Block);

pub(super) type Rows = [Row; Codebook::MAX_CELLS];

/// Clearing two megabytes would take a tenth of a quick search, so some are kept for the next.
const KEPT: usize = 4;

thread_local! {
    static SPARE: RefCell<Vec<Box<Rows>>> = const { RefCell::new(Vec::new()) };
}

/// Rows that may still hold another query's costs.
pub(super) fn take() -> Box<Rows> {
    SPARE.with_borrow_mut(Vec::pop).unwrap_or_else(bytemuck::zeroed_box)
}

pub(super) fn give_back(rows: &mut Vec<Box<Rows>>) {
    // This fails only while the thread is ending.
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        spare.append(rows);
        spare.truncate(KEPT);
    });
}
