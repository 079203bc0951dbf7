//! The row means of NSA, on a [`Grid`].

use alignment::{Grid, Pair};
use bytemuck::{Pod, Zeroable, cast_slice};
use serde::{Deserialize, Serialize};

use crate::{Job, Task};

/// The parameters of `nsa.cu`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, Pod, Zeroable)]
#[repr(C)]
pub struct Nsa {
    pub steps: [f64; 2],
    pub rows: u64,
    pub widths: [u32; 2],
}

impl Nsa {
    /// The points on a side of a block's tile.
    pub const TILE: u64 = 64;
    /// The coordinates that are multiplied at once.
    const SLAB: usize = 32;
    /// Four products of bytes for each coordinate must sum to less than 2³².
    const MAX_WIDTH: usize = 16_384;

    /// Whether the kernels take spaces of this shape. A row's total must fit 64 bits.
    pub fn fits(pair: Pair) -> bool {
        i32::try_from(pair.rows()).is_ok()
            && pair.clouds().iter().all(|cloud| cloud.width() <= Self::MAX_WIDTH)
    }

    /// The pair must fit. The job's output is for [`Grid::means`].
    pub fn job(pair: Pair, grid: Grid) -> Job {
        assert!(Self::fits(pair));
        let widths = pair.clouds().map(|cloud| cloud.width() as u32);
        let task = Task::Nsa(Self { steps: grid.steps, rows: pair.rows() as u64, widths });
        Job { task, input: pair.clouds().map(|cloud| cast_slice(cloud.values()).into()) }
    }

    pub(crate) fn input_words(self) -> usize {
        self.rows as usize * (self.widths[0] as usize + self.widths[1] as usize)
    }

    /// For each row a total and, in each space, a squared norm and the coordinates on the grid.
    pub(crate) fn working_bytes(self) -> usize {
        let [x, y] = self.widths.map(|width| (width as usize).next_multiple_of(Self::SLAB));
        let row = 3 * size_of::<u64>() + (x + y) * size_of::<u32>();
        self.rows.next_multiple_of(Self::TILE) as usize * row
    }
}
