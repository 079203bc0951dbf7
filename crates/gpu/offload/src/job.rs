//! Cutting a job into pieces.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::{Assignments, Nsa, Piece, Reply, Result, Window};

/// A kind of job, and the parameters of its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Task {
    Assignments(Assignments),
    Nsa(Nsa),
}

impl Task {
    pub fn input_bytes(self) -> usize {
        let words = match self {
            Self::Assignments(task) => task.input_words(),
            Self::Nsa(task) => task.input_words(),
        };
        words * size_of::<f32>()
    }

    /// A number for each graph or row.
    pub fn output_bytes(self) -> usize {
        let count = match self {
            Self::Assignments(task) => task.graphs as usize,
            Self::Nsa(task) => task.rows as usize,
        };
        count * size_of::<u64>()
    }

    /// All that the kernels write, which begins with the output.
    pub fn working_bytes(self) -> usize {
        match self {
            Self::Assignments(_) => self.output_bytes(),
            Self::Nsa(task) => task.working_bytes(),
        }
    }
}

/// A way to the device, for one job.
pub trait Link {
    /// Memory that travels with each piece, of at least [`Job::window_bytes`].
    fn window(&mut self) -> &mut [u8];

    /// Has a piece done, and waits for it.
    fn exchange(&mut self, piece: Piece) -> Reply;
}

pub struct Job<'a> {
    pub task: Task,
    /// The kernel finds these end to end.
    pub input: [Cow<'a, [u8]>; 2],
}

impl Job<'_> {
    pub fn window_bytes(&self) -> usize {
        let [a, b] = &self.input;
        a.len().max(b.len()).max(self.task.output_bytes()).min(Window::BYTES)
    }

    /// Returns the kernel's output.
    pub fn run(&self, link: &mut impl Link) -> Result<Vec<u64>> {
        finish(link, Piece::Open(self.task))?;
        let mut at = 0;
        for part in self.input.iter().flat_map(|input| input.chunks(Window::BYTES)) {
            link.window()[..part.len()].copy_from_slice(part);
            finish(link, Piece::Load { at, bytes: part.len() })?;
            at += part.len();
        }
        finish(link, Piece::Run)?;

        let mut output = memory::filled(0, self.task.output_bytes() / size_of::<u64>());
        let parts = bytemuck::cast_slice_mut(&mut output).chunks_mut(Window::BYTES);
        for (number, part) in parts.enumerate() {
            finish(link, Piece::Fetch { at: number * Window::BYTES, bytes: part.len() })?;
            part.copy_from_slice(&link.window()[..part.len()]);
        }
        Ok(output)
    }
}

fn finish(link: &mut impl Link, piece: Piece) -> Result<()> {
    loop {
        match link.exchange(piece) {
            Reply::Unfinished => {}
            Reply::Failed(failure) => return Err(failure),
            Reply::Done | Reply::Ready(_) => return Ok(()),
        }
    }
}
