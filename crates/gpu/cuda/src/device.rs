//! What runs kernels, and the shape of each launch.

use std::ffi::CStr;
use std::ops::Range;

use offload::{Assignments, Nsa, Result, Task};

/// Each call returns once the device has finished it.
pub trait Device {
    /// Dropping it frees it.
    type Buffer;

    /// Begins with `cuda` or `host`.
    fn name(&self) -> String;

    /// The fewest blocks that keep the device busy.
    fn least_blocks(&self) -> u64;

    fn zeros(&mut self, bytes: usize) -> Result<Self::Buffer>;

    fn write(&mut self, buffer: &mut Self::Buffer, at: usize, bytes: &[u8]) -> Result<()>;

    fn read(&mut self, buffer: &Self::Buffer, at: usize, bytes: &mut [u8]) -> Result<()>;

    /// Runs `kernel(input, output, blocks.start, parameters)` on fewer than 2³¹ blocks.
    fn launch(
        &mut self,
        launch: &Launch,
        blocks: Range<u64>,
        input: &Self::Buffer,
        output: &mut Self::Buffer,
    ) -> Result<()>;
}

/// A task as one of its kernels sees it. The sizes repeat constants of `kernels/`.
pub struct Launch {
    pub kernel: &'static CStr,
    pub parameters: Vec<u32>,
    pub blocks: u64,
    pub threads: u32,
    pub shared_bytes: u32,
}

impl Launch {
    /// The launches that do a task, in order.
    pub fn all(task: Task) -> Vec<Self> {
        match task {
            Task::Assignments(task) => {
                assert!(Assignments::fits((task.most_nodes as usize, task.width as usize)));
                vec![Self {
                    kernel: c"assignments",
                    parameters: bytemuck::cast_slice(&[task]).to_vec(),
                    blocks: task.graphs.into(),
                    threads: 32,
                    // The cells, and two numbers for each column.
                    shared_bytes: task.most_nodes * (task.most_nodes + 2) * size_of::<f32>() as u32,
                }]
            }
            Task::Nsa(task) => {
                let (tiles, square) = (task.rows.div_ceil(Nsa::TILE), 8);
                let side = tiles.div_ceil(square);
                let launch = |kernel, blocks| Self {
                    kernel,
                    parameters: bytemuck::cast_slice(&[task]).to_vec(),
                    blocks,
                    threads: 128,
                    shared_bytes: 0,
                };
                vec![
                    launch(c"snap", tiles),
                    launch(c"nsa", side * (side + 1) / 2 * square * square),
                ]
            }
        }
    }
}
