//! The grammar of SMILES: chains, branches and ring bonds. It knows no chemistry.
//!
//! Where dialects differ, this is RDKit's. A ring bond may follow a branch, its number may be
//! written `%(123)`, and `->` and `<-` are dative bonds.

mod atom;
mod cursor;

use memory::MakeRoom;

use crate::element::Element;
use crate::structure::{Atom, Bond, Order};
use crate::work::Work;
use crate::{Error, MAX_ATOMS, MAX_BONDS, MAX_HYDROGENS};
use cursor::Cursor;

const RING_NUMBER_FORM: &str =
    "A ring bond's number is one digit, or two as in %12, or up to five as in %(123).";

/// A bond as it is written, from the atom before it.
#[derive(Clone, Copy)]
enum Symbol {
    /// Nothing, `/` or `\`: aromatic between two aromatic atoms, and otherwise single.
    Implied,
    Forward(Order),
    /// `<-`
    BackwardDative,
}

/// An atom that waits for the `)` or the ring number that matches the one at `position`.
#[derive(Clone, Copy)]
struct Opening {
    atom: usize,
    position: usize,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    atoms: Vec<Atom>,
    bonds: Vec<Bond>,
    hydrogens: usize,
    /// The atom that the next bond starts from.
    current: usize,
    branches: Vec<Opening>,
    /// The open ring bonds, by number.
    rings: Vec<Option<(Opening, Symbol)>>,
}

pub fn parse(text: &str, work: &Work) -> Result<(Vec<Atom>, Vec<Bond>), Error> {
    let expected = text.len().min(256);
    let mut parser = Parser {
        cursor: Cursor::new(text),
        atoms: memory::with_capacity(expected),
        bonds: memory::with_capacity(expected),
        hydrogens: 0,
        current: 0,
        branches: Vec::new(),
        rings: Vec::new(),
    };
    parser.cursor.skip_spaces(work);
    if parser.cursor.peek().is_none() {
        return Err(Error::Empty);
    }
    parser.atom()?;
    while parser.cursor.peek().is_some() && !parser.cursor.at_space() {
        work.tick(4);
        parser.item()?;
    }
    parser.cursor.skip_spaces(work);
    parser.finish()
}

impl Parser<'_> {
    /// Reads one of the things that may follow an atom.
    fn item(&mut self) -> Result<(), Error> {
        let position = self.cursor.position();
        match self.cursor.peek() {
            Some(b'.') => {
                self.cursor.advance(1);
                self.atom()
            }
            Some(b'(') => {
                self.cursor.advance(1);
                self.branches.make_room(1).push(Opening { atom: self.current, position });
                let symbol = self.symbol();
                self.bonded_atom(symbol)
            }
            Some(b')') => {
                let Some(branch) = self.branches.pop() else {
                    return Err(self.cursor.unexpected("No branch is open here."));
                };
                self.cursor.advance(1);
                self.current = branch.atom;
                Ok(())
            }
            _ => {
                let symbol = self.symbol();
                match self.cursor.peek() {
                    Some(b'0'..=b'9' | b'%') => self.ring_bond(symbol),
                    _ => self.bonded_atom(symbol),
                }
            }
        }
    }

    fn symbol(&mut self) -> Symbol {
        let (symbol, length) = match self.cursor.rest() {
            [b'-', b'>', ..] => (Symbol::Forward(Order::Dative), 2),
            [b'<', b'-', ..] => (Symbol::BackwardDative, 2),
            [b'-', ..] => (Symbol::Forward(Order::Single), 1),
            [b'=', ..] => (Symbol::Forward(Order::Double), 1),
            [b'#', ..] => (Symbol::Forward(Order::Triple), 1),
            [b'$', ..] => (Symbol::Forward(Order::Quadruple), 1),
            [b':', ..] => (Symbol::Forward(Order::Aromatic), 1),
            // Files often have a backslash that was escaped once too often.
            [b'\\', b'\\', ..] => (Symbol::Implied, 2),
            [b'/' | b'\\', ..] => (Symbol::Implied, 1),
            _ => (Symbol::Implied, 0),
        };
        self.cursor.advance(length);
        symbol
    }

    fn atom(&mut self) -> Result<(), Error> {
        let atom = atom::parse(&mut self.cursor)?;
        self.current = self.atoms.len();
        self.atoms.make_room(1).push(atom);
        self.hydrogens += usize::from(atom.element == Element::HYDROGEN);
        if self.hydrogens > MAX_HYDROGENS {
            return Err(Error::TooManyHydrogens { position: atom.position });
        }
        if self.atoms.len() - self.hydrogens > MAX_ATOMS {
            return Err(Error::TooManyAtoms { position: atom.position });
        }
        Ok(())
    }

    fn bonded_atom(&mut self, symbol: Symbol) -> Result<(), Error> {
        let (from, position) = (self.current, self.cursor.position());
        self.atom()?;
        self.bond(from, symbol, self.current, position)
    }

    fn bond(
        &mut self,
        from: usize,
        symbol: Symbol,
        to: usize,
        position: usize,
    ) -> Result<(), Error> {
        if self.bonds.len() == MAX_BONDS {
            return Err(Error::TooManyBonds { position });
        }
        let (ends, order) = match symbol {
            Symbol::Implied if self.atoms[from].lower_case && self.atoms[to].lower_case => {
                ([from, to], Order::Aromatic)
            }
            Symbol::Implied => ([from, to], Order::Single),
            Symbol::Forward(order) => ([from, to], order),
            Symbol::BackwardDative => ([to, from], Order::Dative),
        };
        let ends = ends.map(|end| end as u32);
        self.bonds.make_room(1).push(Bond { position, ends, order, in_ring: false });
        Ok(())
    }

    fn ring_bond(&mut self, symbol: Symbol) -> Result<(), Error> {
        let (atom, position) = (self.current, self.cursor.position());
        let number = self.ring_number().ok_or_else(|| self.cursor.unexpected(RING_NUMBER_FORM))?;
        if number >= self.rings.len() {
            let more = number.max(9) + 1 - self.rings.len();
            self.rings.make_room(more).extend(std::iter::repeat_n(None, more));
        }
        match self.rings[number].take() {
            None => {
                self.rings[number] = Some((Opening { atom, position }, symbol));
                Ok(())
            }
            Some((opening, _)) if opening.atom == atom => Err(Error::Loop { position }),
            Some((opening, Symbol::Implied)) => self.bond(atom, symbol, opening.atom, position),
            // If the two ends disagree, RDKit believes the first.
            Some((opening, first)) => self.bond(opening.atom, first, atom, position),
        }
    }

    fn ring_number(&mut self) -> Option<usize> {
        let cursor = &mut self.cursor;
        if !cursor.eat(b'%') {
            return cursor.digit().map(usize::from);
        }
        if cursor.eat(b'(') {
            let digits = std::iter::from_fn(|| cursor.digit()).take(5).map(usize::from);
            let number = digits.reduce(|number, digit| 10 * number + digit)?;
            return cursor.eat(b')').then_some(number);
        }
        if cursor.peek() == Some(b'0') {
            return None;
        }
        Some(usize::from(10 * cursor.digit()? + cursor.digit()?))
    }

    fn finish(self) -> Result<(Vec<Atom>, Vec<Bond>), Error> {
        if self.cursor.peek().is_some() {
            return Err(Error::TrailingText { position: self.cursor.position() });
        }
        if let Some(branch) = self.branches.last() {
            return Err(Error::UnclosedBranch { position: branch.position });
        }
        let open = self.rings.iter().enumerate();
        match open.filter_map(|(number, ring)| Some(((*ring)?.0.position, number))).min() {
            Some((position, number)) => Err(Error::UnclosedRing { position, number }),
            None => Ok((self.atoms, self.bonds)),
        }
    }
}
