//! The cast from `jsonb`.

use nodematrix::{Error as Fault, Rows, Shape};
use pgrx::PgSqlErrorCode::ERRCODE_INVALID_PARAMETER_VALUE;
use pgrx::pg_sys::JsonbIteratorToken::{WJB_BEGIN_ARRAY, WJB_DONE, WJB_ELEM, WJB_END_ARRAY};
use pgrx::pg_sys::{self, Datum, jbvType};

use super::Builder;
use super::array::round_numeric;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::toast::Detoasted;

export!(nodematrix_from_jsonb);

fn nodematrix_from_jsonb(tokens: Tokens) -> Datum {
    Builder::collect(|emit| read(tokens, emit)).or_raise().datum
}

/// Reads an array of rows, or one row alone.
fn read(mut tokens: Tokens, emit: impl FnMut(&[f32])) -> Result<Shape, Fault> {
    let mut rows = Rows::new(emit);
    if tokens.next() != Token::Open {
        not_rows("The value is not an array.".to_owned());
    }
    let mut token = tokens.next();
    if token != Token::Open {
        read_row(token, &mut tokens, &mut rows)?;
        return rows.finish();
    }
    while token != Token::Close {
        if token != Token::Open {
            not_rows(format!("Row {} is not an array.", rows.place().row));
        }
        read_row(tokens.next(), &mut tokens, &mut rows)?;
        token = tokens.next();
    }
    rows.finish()
}

/// Reads from `token`, which follows an opening bracket, through the closing bracket.
fn read_row(
    mut token: Token,
    tokens: &mut Tokens,
    rows: &mut Rows<impl FnMut(&[f32])>,
) -> Result<(), Fault> {
    loop {
        match token {
            // SAFETY: the number lies within the value that `tokens` holds.
            Token::Number(number) => rows.push(unsafe { round_numeric(number, rows.place()) }?)?,
            Token::Close => return rows.end_row(),
            Token::Null => return Err(Fault::Null(rows.place())),
            Token::Open | Token::Other => return Err(Fault::NotNumber(rows.place())),
        }
        token = tokens.next();
    }
}

fn not_rows(detail: String) -> ! {
    let message = "jsonb must be an array of rows to be cast to nodematrix";
    Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).detail(detail).raise()
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Open,
    Close,
    Number(Datum),
    Null,
    Other,
}

/// A walk through a `jsonb` argument.
struct Tokens<'a> {
    iterator: *mut pg_sys::JsonbIterator,
    /// What `iterator` points into.
    _value: Detoasted<'a>,
}

impl Argument for Tokens<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is a `jsonb`, which is kept for as long as the iterator.
        unsafe {
            let value = Detoasted::new(arguments.datum());
            let jsonb = value.datum().cast_mut_ptr::<pg_sys::Jsonb>();
            Self { iterator: pg_sys::JsonbIteratorInit(&raw mut (*jsonb).root), _value: value }
        }
    }
}

impl Tokens<'_> {
    fn next(&mut self) -> Token {
        let mut value = pg_sys::JsonbValue::default();
        // SAFETY: the iterator is valid, and the token and type say which of the union is set.
        unsafe {
            let token = pg_sys::JsonbIteratorNext(&mut self.iterator, &mut value, false);
            match (token, value.type_) {
                (WJB_BEGIN_ARRAY, _) if !value.val.array.rawScalar => Token::Open,
                (WJB_END_ARRAY | WJB_DONE, _) => Token::Close,
                (WJB_ELEM, jbvType::jbvNumeric) => Token::Number(value.val.numeric.into()),
                (WJB_ELEM, jbvType::jbvNull) => Token::Null,
                _ => Token::Other,
            }
        }
    }
}
