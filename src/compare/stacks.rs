//! The rows of N spaces, gathered side by side in the server's memory.

use std::array;

use alignment::Cloud;
use pgrx::PgSqlErrorCode::ERRCODE_DATA_EXCEPTION;

use super::budget::Needs;
use super::embedding::Embedding;
use crate::pg::error::Error;
use crate::pg::huge_vec::HugeVec;

const ORDINALS: [&str; 3] = ["first", "second", "third"];

/// Checks that each space has as many nodes as the first.
pub fn check_nodes<const N: usize>(nodes: [usize; N]) -> Result<(), Error> {
    let Some(side) = nodes.iter().position(|&count| count != nodes[0]) else { return Ok(()) };
    let (first, other, name) = (nodes[0], nodes[side], ORDINALS[side]);
    let message = format!("node counts differ: {first} in the first space, {other} in the {name}");
    Err(Error::new(ERRCODE_DATA_EXCEPTION, message)
        .hint("Both sides need the same nodes, in the same order."))
}

/// The width of each space, which its first embedding fixes.
#[derive(Default)]
pub struct Widths<const N: usize>(Option<[usize; N]>);

impl<const N: usize> Widths<N> {
    /// Checks that embeddings pair up, and fit those before them.
    pub fn check(&mut self, embeddings: &[Embedding; N]) -> Result<(), Error> {
        check_nodes(embeddings.each_ref().map(|e| e.nodes))?;
        self.check_widths(embeddings.each_ref().map(|e| e.width))
    }

    pub fn check_widths(&mut self, widths: [usize; N]) -> Result<(), Error> {
        let expected = *self.0.get_or_insert(widths);
        for ((found, expected), name) in widths.into_iter().zip(expected).zip(ORDINALS) {
            if found != expected {
                let message =
                    format!("the {name} space has embeddings of widths {expected} and {found}");
                return Err(Error::new(ERRCODE_DATA_EXCEPTION, message)
                    .hint("The two spaces may differ in width, but each needs a single one."));
            }
        }
        Ok(())
    }
}

/// The rows stay in the memory context where they began.
pub struct Stacks<const N: usize> {
    values: [HugeVec<f32>; N],
    rows: usize,
}

impl<const N: usize> Stacks<N> {
    pub fn new() -> Self {
        Self { values: array::from_fn(|_| HugeVec::new()), rows: 0 }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The floats of each space.
    pub fn bytes(&self) -> [&[u8]; N] {
        self.values.each_ref().map(|v| bytemuck::cast_slice(v))
    }

    /// Adds `rows` rows, whose widths the caller has checked, from the bytes of their floats.
    #[inline]
    pub fn append(&mut self, rows: usize, added: [&[u8]; N], needs: Needs) {
        needs.check(self.rows + rows, added.map(|bytes| bytes.len() / size_of::<f32>() / rows));
        for (values, added) in self.values.iter_mut().zip(added) {
            values.extend_from_bytes(added);
        }
        self.rows += rows;
    }

    #[inline]
    pub fn push(&mut self, embeddings: &[Embedding; N], needs: Needs) {
        let bytes = embeddings.each_ref().map(|e| bytemuck::cast_slice(e.values()));
        self.append(embeddings[0].nodes, bytes, needs);
    }

    /// Replaces a row, or adds it if it is the next.
    pub fn set(&mut self, row: usize, new: [&[f32]; N], needs: Needs) {
        if row == self.rows {
            return self.append(1, new.map(bytemuck::cast_slice), needs);
        }
        for (values, new) in self.values.iter_mut().zip(new) {
            values[row * new.len()..][..new.len()].copy_from_slice(new);
        }
    }

    /// The rows, unless there are none.
    pub fn get(&self) -> Option<[Cloud<'_>; N]> {
        (self.rows > 0).then(|| self.values.each_ref().map(|v| Cloud::new(v, v.len() / self.rows)))
    }
}
