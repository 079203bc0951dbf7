//! The checks that every way of making a matrix goes through.

use crate::{Error, MAX_DIMS, Place, Shape};

/// The checks of one value, whose errors name this place.
impl Place {
    #[inline]
    pub fn finite(self, value: f32) -> Result<f32, Error> {
        if value.is_nan() {
            Err(Error::NaN(self))
        } else if value.is_infinite() {
            Err(Error::Infinite(self))
        } else {
            Ok(value)
        }
    }

    /// The nearest `f32`.
    #[inline]
    pub fn round(self, value: f64) -> Result<f32, Error> {
        let rounded = value as f32;
        if rounded.is_infinite() && value.is_finite() {
            return Err(Error::Overflow(self));
        }
        self.finite(rounded)
    }

    /// The nearest `f32` to a decimal number. Going through `f64` would round twice.
    #[inline]
    pub fn parse(self, digits: &[u8]) -> Result<f32, Error> {
        let value: f32 = str::from_utf8(digits)
            .ok()
            .and_then(|digits| digits.parse().ok())
            .ok_or(Error::NotNumber(self))?;
        if value.is_infinite() && digits.iter().any(u8::is_ascii_digit) {
            return Err(Error::Overflow(self));
        }
        self.finite(value)
    }
}

/// Gathers values into rows, and passes each valid row to a function.
pub struct Rows<F> {
    emit: F,
    row: Vec<f32>,
    /// The rows passed on so far.
    done: Option<Shape>,
}

impl<F: FnMut(&[f32])> Rows<F> {
    /// Starts a matrix whose rows go to `emit`.
    pub fn new(emit: F) -> Self {
        Self { emit, row: Vec::new(), done: None }
    }

    /// Where the next value goes.
    pub fn place(&self) -> Place {
        Place { row: self.done.map_or(0, Shape::nodes) + 1, column: self.row.len() + 1 }
    }

    /// Adds a value to the current row.
    pub fn push(&mut self, value: f32) -> Result<(), Error> {
        let value = self.place().finite(value)?;
        if self.row.len() == MAX_DIMS {
            return Err(Error::TooWide);
        }
        self.row.push(value);
        Ok(())
    }

    /// Adds the nearest `f32` to a decimal number.
    pub fn push_decimal(&mut self, digits: &[u8]) -> Result<(), Error> {
        self.push(self.place().parse(digits)?)
    }

    /// Checks the current row, passes it on, and starts the next.
    pub fn end_row(&mut self) -> Result<(), Error> {
        let (row, found) = (self.place().row, self.row.len());
        let expected = self.done.map_or(found, Shape::dims);
        if found != expected {
            return Err(Error::Ragged { row, found, expected });
        }
        self.done = Some(Shape::new(row, found)?);
        (self.emit)(&self.row);
        self.row.clear();
        Ok(())
    }

    /// The shape of the rows that were ended.
    pub fn finish(self) -> Result<Shape, Error> {
        self.done.ok_or(Error::Empty)
    }
}
