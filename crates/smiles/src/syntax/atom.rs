//! The syntax of one atom.

use super::cursor::Cursor;
use crate::Error;
use crate::element::Element;
use crate::structure::Atom;

const EXPECTED_ATOM: &str = "Expected an atom, such as C or [Na+].";
const NEEDS_BRACKETS: &str =
    "An element other than B, C, N, O, P, S, F, Cl, Br and I goes in brackets, as in [Na+] or [H].";
const BRACKET_FORM: &str = "Brackets hold an isotope, an element, chirality, hydrogens, a charge \
                            and an atom map, in that order, as in [13C@H+:1].";

/// The highest charge, and the most hydrogens, that an atom may be given.
const MAX_COUNT: i32 = 127;

#[inline]
pub fn parse(cursor: &mut Cursor) -> Result<Atom, Error> {
    let position = cursor.position();
    if cursor.eat(b'[') {
        return parse_brackets(cursor, position);
    }
    let Some((element, length)) = organic_subset(cursor.rest()) else {
        let is_letter = cursor.peek().is_some_and(|byte| byte.is_ascii_alphabetic());
        return Err(cursor.unexpected(if is_letter { NEEDS_BRACKETS } else { EXPECTED_ATOM }));
    };
    Ok(take_symbol(cursor, element, length, position))
}

/// Passes an element's symbol, and returns the atom that it would be by itself.
fn take_symbol(cursor: &mut Cursor, element: Element, length: usize, position: usize) -> Atom {
    let lower_case = cursor.rest()[0].is_ascii_lowercase();
    cursor.advance(length);
    Atom {
        position,
        element,
        charge: 0,
        explicit_hydrogens: 0,
        implicit_hydrogens: 0,
        valence: 0,
        bracketed: false,
        lower_case,
        has_isotope: false,
        in_ring: false,
    }
}

/// An element that needs no brackets, and the length of its symbol.
#[inline]
fn organic_subset(text: &[u8]) -> Option<(Element, usize)> {
    Some(match text {
        [b'C', b'l', ..] => (Element::CHLORINE, 2),
        [b'B', b'r', ..] => (Element::BROMINE, 2),
        [b'B' | b'b', ..] => (Element::BORON, 1),
        [b'C' | b'c', ..] => (Element::CARBON, 1),
        [b'N' | b'n', ..] => (Element::NITROGEN, 1),
        [b'O' | b'o', ..] => (Element::OXYGEN, 1),
        [b'P' | b'p', ..] => (Element::PHOSPHORUS, 1),
        [b'S' | b's', ..] => (Element::SULFUR, 1),
        [b'F', ..] => (Element::FLUORINE, 1),
        [b'I', ..] => (Element::IODINE, 1),
        _ => return None,
    })
}

/// An element in brackets, and the length of its symbol. Nothing that may follow a symbol there is
/// a lower-case letter, so the symbol takes them all.
fn any_element(text: &[u8]) -> Option<(Element, usize)> {
    let length = 1 + text.iter().skip(1).take(3).take_while(|b| b.is_ascii_lowercase()).count();
    let element = match text.get(..length)? {
        b"si" => Element::SILICON,
        b"as" => Element::ARSENIC,
        b"se" => Element::SELENIUM,
        b"te" => Element::TELLURIUM,
        symbol => match organic_subset(symbol) {
            Some((element, matched)) if matched == length => element,
            _ => Element::from_symbol(symbol)?,
        },
    };
    Some((element, length))
}

fn parse_brackets(cursor: &mut Cursor, start: usize) -> Result<Atom, Error> {
    let has_isotope = cursor.number(0..=i32::MAX)?.is_some_and(|mass| mass > 0);

    let position = cursor.position();
    let Some((element, length)) = any_element(cursor.rest()) else {
        return Err(match cursor.rest() {
            [b'#' | b'$', ..] | [b'A' | b'a' | b'R', b']' | b';' | b'0'..=b'9', ..] => {
                Error::Pattern { position }
            }
            [letter, ..] if letter.is_ascii_alphabetic() => Error::UnknownElement { position },
            _ => cursor.unexpected(BRACKET_FORM),
        });
    };
    let mut atom =
        Atom { bracketed: true, has_isotope, ..take_symbol(cursor, element, length, start) };

    skip_chirality(cursor)?;
    if cursor.eat(b'H') {
        atom.explicit_hydrogens = cursor.number(0..=MAX_COUNT)?.unwrap_or(1);
    }
    if let Some(sign @ (b'+' | b'-')) = cursor.peek() {
        cursor.advance(1);
        let size = if cursor.eat(sign) { 2 } else { cursor.number(0..=MAX_COUNT)?.unwrap_or(1) };
        atom.charge = if sign == b'+' { size } else { -size };
    }
    if cursor.eat(b':') && cursor.number(0..=i32::MAX)?.is_none() {
        return Err(cursor.unexpected(BRACKET_FORM));
    }
    match cursor.peek() {
        Some(b']') => cursor.advance(1),
        // SMARTS's tests of degree, rings and valence, as in [CX4].
        Some(b'D' | b'R' | b'X') => return Err(Error::Pattern { position: cursor.position() }),
        _ => return Err(cursor.unexpected(BRACKET_FORM)),
    }
    Ok(atom)
}

fn skip_chirality(cursor: &mut Cursor) -> Result<(), Error> {
    if cursor.eat(b'@') && !cursor.eat(b'@') {
        let permutations = match cursor.rest().get(..2) {
            Some(b"TH" | b"AL") => 2,
            Some(b"SP") => 3,
            Some(b"TB") => 20,
            Some(b"OH") => 30,
            _ => return Ok(()),
        };
        cursor.advance(2);
        cursor.number(1..=permutations)?;
    }
    Ok(())
}
