//! SMILES, read as a graph of heavy atoms.
//!
//! The graph is the one that RDKit 2026.09 makes with its default settings. Every spelling is first
//! brought to a Kekulé structure, and aromaticity is then perceived afresh, so that `c1ccccc1` and
//! `C1=CC=CC=C1` give one graph. [`read`] lists the steps, and each has a module.
//!
//! An immutable SQL function returns this graph, so a change to the result for any text that is
//! accepted today would corrupt users' indexes. That is why no rule comes from a library, and why
//! the rules stay as they are when RDKit's change.

mod aromaticity;
mod cleanup;
mod element;
mod error;
mod kekulize;
mod rings;
mod structure;
mod syntax;
mod valence;
mod work;

pub use error::Error;

use element::Element;
use structure::{Order, Structure};
use work::Work;

/// The most heavy atoms in a molecule.
pub const MAX_ATOMS: usize = 65_535;
/// The most bonds in a text, with those to hydrogens that are written as atoms.
pub const MAX_BONDS: usize = 1_000_000;
/// The most hydrogens that a text may write as atoms of their own, as in `[H]O[H]`.
pub const MAX_HYDROGENS: usize = 1_000_000;

/// A molecule without its hydrogens, charges, isotopes and stereochemistry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Molecule {
    /// The symbols of the elements, in order of appearance. There are none for `[H][H]`.
    pub atoms: Vec<&'static str>,
    /// Two indexes into `atoms`, the lower first, and one of `-`, `=`, `#` and `:`. A dative bond
    /// is `-`, and a quadruple bond is `#`. No pair of atoms comes twice.
    pub bonds: Vec<(u16, u16, &'static str)>,
}

/// Reads one SMILES. `pause` is called now and then during long work, and may cancel by unwinding.
///
/// ```
/// let furan = smiles::read("C1=COC=C1", &|| {})?;
/// assert_eq!(furan.atoms, ["C", "C", "O", "C", "C"]);
/// assert!(furan.bonds.iter().all(|&(_, _, label)| label == ":"));
/// # Ok::<(), smiles::Error>(())
/// ```
pub fn read(text: &str, pause: &dyn Fn()) -> Result<Molecule, Error> {
    let work = &Work::new(pause);
    let (atoms, bonds) = syntax::parse(text, work)?;
    let mut structure = Structure::new(atoms, bonds, work)?;
    cleanup::separate_charges(&mut structure, work);
    cleanup::make_dative_bonds(&mut structure, work);
    valence::assign(&mut structure, work)?;
    rings::mark_ring_bonds(&mut structure, work);
    kekulize::kekulize(&mut structure, work)?;
    valence::confirm(&structure, work)?;
    aromaticity::perceive(&mut structure, work)?;
    Ok(heavy_atom_graph(&structure, work))
}

fn heavy_atom_graph(structure: &Structure, work: &Work) -> Molecule {
    let mut atoms = memory::with_capacity(structure.atoms.len().min(MAX_ATOMS));
    let nodes = memory::collect(structure.atoms.iter().map(|atom| {
        work.tick(1);
        (atom.element != Element::HYDROGEN).then(|| {
            atoms.push(atom.element.symbol());
            (atoms.len() - 1) as u16
        })
    }));
    let mut bonds = memory::with_capacity(structure.bonds.len());
    for bond in &structure.bonds {
        work.tick(1);
        if let [Some(a), Some(b)] = bond.ends.map(|end| nodes[end as usize]) {
            let label = match bond.order {
                Order::Single | Order::Dative => "-",
                Order::Double => "=",
                Order::Triple | Order::Quadruple => "#",
                Order::Aromatic => ":",
            };
            bonds.push((a.min(b), a.max(b), label));
        }
    }
    Molecule { atoms, bonds }
}
