//! Why a text is not a molecule.

use crate::{MAX_ATOMS, MAX_BONDS, MAX_HYDROGENS};

/// A fault in the input. It displays as a PostgreSQL primary message, in ASCII. A position counts
/// characters from 1, with any white space at the start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("empty string is not valid SMILES")]
    Empty,
    #[error("unexpected {} in SMILES at position {position}", describe(*.found))]
    Syntax { position: usize, found: Option<char>, hint: &'static str },
    #[error("unexpected text after SMILES at position {position}")]
    TrailingText { position: usize },
    #[error("wildcard or SMARTS syntax in SMILES at position {position} is not supported")]
    Pattern { position: usize },
    #[error("unknown element in SMILES at position {position}")]
    UnknownElement { position: usize },
    #[error("number in SMILES at position {position} is out of range")]
    OutOfRange { position: usize },
    #[error("branch in SMILES at position {position} is never closed")]
    UnclosedBranch { position: usize },
    #[error("ring bond {number} in SMILES at position {position} is never closed")]
    UnclosedRing { position: usize, number: usize },
    #[error("ring bond in SMILES at position {position} joins an atom to itself")]
    Loop { position: usize },
    #[error("ring bond in SMILES at position {position} joins atoms that are already bonded")]
    DuplicateBond { position: usize },
    #[error("valence {valence} is too high for {element} in SMILES at position {position}")]
    Valence { position: usize, element: &'static str, valence: i32 },
    #[error("aromatic atom in SMILES at position {position} is not in a ring")]
    AromaticOutsideRing { position: usize },
    #[error("cannot kekulize the aromatic rings in SMILES at position {position}")]
    NoKekuleStructure { position: usize },
    #[error("too many heavy atoms in SMILES at position {position}: the limit is {MAX_ATOMS}")]
    TooManyAtoms { position: usize },
    #[error("too many hydrogens in SMILES at position {position}: the limit is {MAX_HYDROGENS}")]
    TooManyHydrogens { position: usize },
    #[error("too many bonds in SMILES at position {position}: the limit is {MAX_BONDS}")]
    TooManyBonds { position: usize },
    #[error("ring system in SMILES at position {position} is too complex to perceive aromaticity")]
    TooComplex { position: usize },
}

fn describe(found: Option<char>) -> String {
    match found {
        Some(found) if found.is_ascii_graphic() => format!("\"{found}\""),
        Some(found) => format!("character U+{:04X}", u32::from(found)),
        None => "end".into(),
    }
}

impl Error {
    /// What to do about the fault, as a sentence.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Self::Empty => "Use NULL for a missing molecule.",
            Self::Syntax { hint, .. } => hint,
            Self::TrailingText { .. } => {
                "A SMILES ends at white space. Remove the name or CXSMILES extension after it."
            }
            Self::Pattern { .. } => {
                "Give each atom an element and each bond an order. To let any group be attached \
                 in a substructure query, leave that group out."
            }
            Self::UnknownElement { .. } => {
                "Write a symbol of the periodic table, as in [Na+] or [2H]. Only b, c, n, o, p, \
                 s, si, as, se and te can be in lower case."
            }
            Self::UnclosedBranch { .. } => "Each \"(\" needs a \")\".",
            Self::UnclosedRing { .. } | Self::Loop { .. } | Self::DuplicateBond { .. } => {
                "A ring bond's number comes after each of the two atoms that it joins, as in C1CC1."
            }
            Self::Valence { .. } => {
                "Check the atom's bonds and hydrogens. If it has a charge, write that, as in \
                 C[N+](C)(C)C."
            }
            Self::AromaticOutsideRing { .. } => {
                "Lower case is for the atoms of aromatic rings. Write the whole ring, or use upper \
                 case."
            }
            Self::NoKekuleStructure { .. } => {
                "An aromatic atom may lack its hydrogen or charge: pyrrole is c1cc[nH]c1, and \
                 N-methylpyridinium is C[n+]1ccccc1."
            }
            Self::TooManyHydrogens { .. } => "Leave the hydrogens implicit.",
            Self::TooComplex { .. } => {
                "Perceive the bonds with another tool, and give the graph as JSON."
            }
            Self::OutOfRange { .. } | Self::TooManyAtoms { .. } | Self::TooManyBonds { .. } => {
                return None;
            }
        })
    }

    /// Whether the text is refused for its size or complexity, and may well be valid SMILES.
    pub fn is_limit(&self) -> bool {
        matches!(
            self,
            Self::TooManyAtoms { .. }
                | Self::TooManyHydrogens { .. }
                | Self::TooManyBonds { .. }
                | Self::TooComplex { .. }
        )
    }
}
