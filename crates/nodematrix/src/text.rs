//! The text form, `[[1,2],[3,4.5]]`.
//!
//! Input may also use braces, as a PostgreSQL array does, or leave out the commas, as numpy does.

use crate::{Error, Rows, Shape};

/// How much of an unexpected token an error quotes.
const QUOTED_BYTES: usize = 32;

/// Reads a matrix, passing each row to `emit`.
pub fn read(input: &[u8], emit: impl FnMut(&[f32])) -> Result<Shape, Error> {
    let mut parser = Parser { rest: input, commas: None, rows: Rows::new(emit) };
    parser.matrix()?;
    parser.rows.finish()
}

/// Writes the row-major `values` of a matrix to `emit`, a piece at a time, each in the shortest
/// digits that read back to the same bits.
pub fn write(shape: Shape, values: &[f32], mut emit: impl FnMut(&[u8])) {
    let mut piece = vec![b'['];
    for row in values.chunks_exact(shape.dims()) {
        write_row(row, &mut piece);
        emit(&piece);
        piece.clear();
        piece.push(b',');
    }
    emit(b"]");
}

/// Appends one row, with its brackets.
pub fn write_row(row: &[f32], text: &mut Vec<u8>) {
    let (mut printer, mut separator) = (ryu::Buffer::new(), b'[');
    for &value in row {
        let digits = printer.format(value);
        text.push(separator);
        text.extend(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
        separator = b',';
    }
    text.push(b']');
}

/// How many of `values` are sure to be written with more than four significant digits. It is much
/// quicker than writing them, and misses only some of those with five.
pub fn count_long(values: &[f32]) -> usize {
    // For each binary exponent, the power of ten that puts four or five digits before the point.
    let shifts: [f64; 256] = std::array::from_fn(|exponent| {
        10_f64.powf(3.0 - ((exponent as f64 - 127.0) * std::f64::consts::LOG10_2).floor())
    });
    let is_long = |value: &&f32| {
        let shifted = f64::from(value.abs()) * shifts[usize::from((value.to_bits() >> 23) as u8)];
        let nearest = f64::from((shifted + 0.5) as u32);
        value.is_normal() && (shifted - nearest).abs() > shifted * f64::from(f32::EPSILON)
    };
    values.iter().filter(is_long).count()
}

struct Parser<'a, F> {
    rest: &'a [u8],
    /// Whether commas separate the values. The first separator decides for all, so that decimal
    /// commas, as in `[[1,5 2,5]]`, are not read as twice as many columns.
    commas: Option<bool>,
    rows: Rows<F>,
}

impl<'a, F: FnMut(&[f32])> Parser<'a, F> {
    fn matrix(&mut self) -> Result<(), Error> {
        let close = self.open()?;
        if self.eat(close) {
            return Err(Error::Empty);
        }
        loop {
            self.row()?;
            if self.eat(close) {
                break;
            }
            if !self.eat(b',') && !matches!(self.token(), b"[" | b"{") {
                return Err(self.unexpected("another row or the end of the matrix"));
            }
        }
        match self.token() {
            [] => Ok(()),
            _ => Err(self.unexpected("nothing after the matrix")),
        }
    }

    fn row(&mut self) -> Result<(), Error> {
        let close = self.open()?;
        if !self.eat(close) {
            self.value()?;
            while !self.eat(close) {
                self.separator()?;
                self.value()?;
            }
        }
        self.rows.end_row()
    }

    fn separator(&mut self) -> Result<(), Error> {
        let comma = self.rest.starts_with(b",");
        match (*self.commas.get_or_insert(comma), comma) {
            (true, true) => self.rest = &self.rest[1..],
            (true, false) => return Err(self.unexpected("a comma or the end of the row")),
            // A stray comma is reported as the next value.
            (false, _) => {}
        }
        Ok(())
    }

    fn value(&mut self) -> Result<(), Error> {
        let token = self.token();
        match self.rows.push_decimal(token) {
            Err(Error::NotNumber(place)) if is_null(token) => Err(Error::Null(place)),
            Err(Error::NotNumber(_)) => Err(self.unexpected("a number")),
            pushed => {
                self.rest = &self.rest[token.len()..];
                pushed
            }
        }
    }

    /// Consumes an opening bracket, and returns the one that closes it.
    fn open(&mut self) -> Result<u8, Error> {
        if self.eat(b'[') {
            Ok(b']')
        } else if self.eat(b'{') {
            Ok(b'}')
        } else {
            Err(self.unexpected("\"[\""))
        }
    }

    /// Skips white space, then consumes `byte` if it comes next.
    fn eat(&mut self, byte: u8) -> bool {
        self.skip_space();
        let rest = self.rest.strip_prefix(&[byte]);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Skips white space, then looks at the next word or punctuation mark; empty at the end.
    fn token(&mut self) -> &'a [u8] {
        self.skip_space();
        let ends_word = |&byte| is_space(byte) || matches!(byte, b',' | b'[' | b']' | b'{' | b'}');
        match self.rest.iter().position(ends_word) {
            Some(end) => &self.rest[..end.max(1)],
            None => self.rest,
        }
    }

    fn skip_space(&mut self) {
        let spaces = self.rest.iter().take_while(|&&byte| is_space(byte)).count();
        self.rest = &self.rest[spaces..];
    }

    #[cold]
    fn unexpected(&mut self, expected: &'static str) -> Error {
        let token = self.token();
        let quoted = &token[..token.len().min(QUOTED_BYTES)];
        Error::Syntax {
            place: self.rows.place(),
            expected,
            found: match quoted {
                [] => "the end of the input".to_owned(),
                // Escaped, because the input may be in any encoding.
                _ => format!("\"{}\"", quoted.escape_ascii()),
            },
            hint: hint_for(quoted),
        }
    }
}

/// Recognises what Python prints where a list of numbers was meant.
fn hint_for(token: &[u8]) -> &'static str {
    if token.starts_with(b"...") {
        "The printout was truncated with \"...\", so values are missing. Export x.tolist() instead."
    } else if token.starts_with(b"np.") {
        "The values were printed as numpy scalars. Export x.tolist() instead of list(x)."
    } else if token.ends_with(b"(") && token.len() > 1 {
        "The matrix is wrapped in tensor(...) or array(...). Export x.tolist() instead."
    } else {
        "A nodematrix is written as [[1,2],[3,4]], with one inner list for each node."
    }
}

fn is_null(token: &[u8]) -> bool {
    token.eq_ignore_ascii_case(b"null") || token == b"None"
}

/// C's `isspace`, which unlike Rust's takes in the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
