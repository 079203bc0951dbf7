//! Paired rows, gathered in the server's memory.

use alignment::{BYTES_PER_ROW, Cloud, Pair};
use pgrx::PgSqlErrorCode::ERRCODE_DATA_EXCEPTION;

use super::budget;
use super::embedding::Embedding;
use crate::pg::error::{Error, OrRaise};
use crate::pg::huge_vec::HugeVec;

/// The width of each side, which its first embedding fixes.
#[derive(Default)]
pub struct Widths(Option<[usize; 2]>);

impl Widths {
    /// Checks that two embeddings pair up, and fit those before them.
    pub fn check(&mut self, [x, y]: &[Embedding; 2]) -> Result<(), Error> {
        if x.shape.nodes() != y.shape.nodes() {
            let (x, y) = (x.shape.nodes(), y.shape.nodes());
            let message = format!("node counts differ: {x} in the first space, {y} in the second");
            return Err(Error::new(ERRCODE_DATA_EXCEPTION, message)
                .hint("Both sides need the same nodes, in the same order."));
        }
        self.check_widths([x.shape.dims(), y.shape.dims()])
    }

    pub fn check_widths(&mut self, widths: [usize; 2]) -> Result<(), Error> {
        let expected = *self.0.get_or_insert(widths);
        for (side, name) in ["first", "second"].into_iter().enumerate() {
            let (found, expected) = (widths[side], expected[side]);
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

/// Rows of both spaces. They stay in the memory context where they began.
pub struct Pairs {
    values: [HugeVec<f32>; 2],
    rows: usize,
    /// What else the caller keeps, which counts against the limit too.
    pub extra_bytes: usize,
    advice: &'static str,
}

impl Pairs {
    /// `advice` is what to tell a user whose rows exceed the memory limit.
    pub fn new(advice: &'static str) -> Self {
        Self { values: [HugeVec::new(), HugeVec::new()], rows: 0, extra_bytes: 0, advice }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The floats of each side.
    pub fn bytes(&self) -> [&[u8]; 2] {
        self.values.each_ref().map(|v| bytemuck::cast_slice(v))
    }

    /// Adds `rows` rows, whose widths the caller has checked, from the bytes of their floats.
    pub fn append(&mut self, rows: usize, added: [&[u8]; 2]) {
        let floats: usize = self.bytes().iter().chain(&added).map(|b| b.len()).sum();
        let rows = self.rows + rows;
        budget::check(rows, floats + rows * BYTES_PER_ROW + self.extra_bytes, self.advice);
        for (values, added) in self.values.iter_mut().zip(added) {
            values.extend_from_bytes(added);
        }
        self.rows = rows;
    }

    pub fn push(&mut self, pair: &[Embedding; 2]) {
        let bytes = pair.each_ref().map(|e| bytemuck::cast_slice(e.values()));
        self.append(pair[0].shape.nodes(), bytes);
    }

    /// Replaces a row, or adds it if it is the next.
    pub fn set(&mut self, row: usize, pair: [&[f32]; 2]) {
        if row == self.rows {
            return self.append(1, pair.map(bytemuck::cast_slice));
        }
        for (values, new) in self.values.iter_mut().zip(pair) {
            values[row * new.len()..][..new.len()].copy_from_slice(new);
        }
    }

    /// The rows, unless there are none.
    pub fn get(&self) -> Option<Pair<'_>> {
        let [x, y] = &self.values;
        let cloud = |values| Some(Cloud::new(values, <[f32]>::len(values).checked_div(self.rows)?));
        Some(Pair::new(cloud(x)?, cloud(y)?).or_raise())
    }
}
