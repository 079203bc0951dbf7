//! A place in the text.

use std::ops::RangeInclusive;

use crate::Error;
use crate::work::Work;

/// It moves only over ASCII, so its offset counts both bytes and characters.
pub struct Cursor<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0 }
    }

    pub fn position(&self) -> usize {
        self.offset + 1
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    pub fn advance(&mut self, bytes: usize) {
        self.offset += bytes;
    }

    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.advance(found.into());
        found
    }

    pub fn at_space(&self) -> bool {
        matches!(self.peek(), Some(b' ' | b'\t'..=b'\r'))
    }

    pub fn skip_spaces(&mut self, work: &Work) {
        while self.at_space() {
            work.tick(1);
            self.advance(1);
        }
    }

    pub fn digit(&mut self) -> Option<u8> {
        let digit = self.peek().filter(u8::is_ascii_digit)?;
        self.advance(1);
        Some(digit - b'0')
    }

    /// The number that is here, if there is one. Nothing follows a leading zero.
    pub fn number(&mut self, range: RangeInclusive<i32>) -> Result<Option<i32>, Error> {
        let out_of_range = Error::OutOfRange { position: self.position() };
        let Some(mut number) = self.digit().map(i64::from) else { return Ok(None) };
        while (1..=i64::from(*range.end())).contains(&number)
            && let Some(digit) = self.digit()
        {
            number = 10 * number + i64::from(digit);
        }
        i32::try_from(number).ok().filter(|n| range.contains(n)).map(Some).ok_or(out_of_range)
    }

    /// The error for what is here. `hint` is used unless the character itself suggests a cause.
    #[cold]
    pub fn unexpected(&self, hint: &'static str) -> Error {
        let position = self.position();
        let hint = match self.peek() {
            Some(b'*' | b'~' | b'!' | b'&' | b',' | b';' | b'?') => {
                return Error::Pattern { position };
            }
            Some(b'>') => "A reaction is not a molecule. Give its parts one at a time.",
            Some(0x80..) => "SMILES has only ASCII characters.",
            _ => hint,
        };
        Error::Syntax { position, found: self.text[self.offset..].chars().next(), hint }
    }
}
