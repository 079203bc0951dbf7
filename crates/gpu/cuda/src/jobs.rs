//! The jobs that are open on a device, and what each kind of piece does to one.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use offload::{Cause, Failure, Piece, Reply, Request, Result, Task};

use crate::{Device, Launch};

/// How long one job computes before another has its turn.
const TURN: Duration = Duration::from_millis(10);
const MOST_BLOCKS: u64 = 1 << 20;

pub struct Jobs<D: Device> {
    open: HashMap<u64, Job<D>>,
    device: D,
}

struct Job<D: Device> {
    /// Those that are not finished.
    launches: VecDeque<Launch>,
    input: D::Buffer,
    output: D::Buffer,
    blocks_done: u64,
    /// The blocks in a launch. It follows the clock, and so suits any card and any width.
    stride: u64,
}

impl<D: Device> Jobs<D> {
    pub fn new(device: D) -> Self {
        Self { open: HashMap::new(), device }
    }

    pub fn handle(&mut self, request: Request, window: &mut [u8]) -> Reply {
        self.try_handle(request, window).unwrap_or_else(Reply::Failed)
    }

    fn try_handle(&mut self, Request { job, piece }: Request, window: &mut [u8]) -> Result<Reply> {
        let device = &mut self.device;
        match (piece, self.open.get_mut(&job)) {
            (Piece::Open(task), _) => drop(self.open.insert(job, Job::new(device, task)?)),
            (Piece::Close, _) => drop(self.open.remove(&job)),
            (_, None) => {
                return Err(Failure::new(Cause::Helper, "the helper process was restarted"));
            }
            (Piece::Load { at, bytes }, Some(job)) => {
                device.write(&mut job.input, at, &window[..bytes])?;
            }
            (Piece::Run, Some(job)) => return job.take_turn(device),
            (Piece::Fetch { at, bytes }, Some(job)) => {
                device.read(&job.output, at, &mut window[..bytes])?;
            }
        }
        Ok(Reply::Done)
    }
}

impl<D: Device> Job<D> {
    fn new(device: &mut D, task: Task) -> Result<Self> {
        Ok(Self {
            launches: Launch::all(task).into(),
            input: device.zeros(task.input_bytes())?,
            output: device.zeros(task.working_bytes())?,
            blocks_done: 0,
            stride: device.least_blocks(),
        })
    }

    fn take_turn(&mut self, device: &mut D) -> Result<Reply> {
        let turn = Instant::now();
        while let Some(launch) = self.launches.front() {
            if turn.elapsed() >= TURN {
                return Ok(Reply::Unfinished);
            }
            let end = launch.blocks.min(self.blocks_done + self.stride);
            let start = Instant::now();
            device.launch(launch, self.blocks_done..end, &self.input, &mut self.output)?;
            self.blocks_done = end;
            if end == launch.blocks {
                self.launches.pop_front();
                (self.blocks_done, self.stride) = (0, device.least_blocks());
            } else if start.elapsed() < TURN / 4 {
                self.stride = MOST_BLOCKS.min(2 * self.stride);
            } else if start.elapsed() > TURN {
                self.stride = device.least_blocks().max(self.stride / 2);
            }
        }
        Ok(Reply::Done)
    }
}
