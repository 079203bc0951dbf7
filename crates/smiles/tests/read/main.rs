//! The reader, against RDKit's graphs, and on faulty, huge and mutated texts.

mod errors;
mod mutations;
mod rdkit;
mod sizes;

use smiles::{Error, Molecule};

/// A SMILES, its atoms and its bonds on each line. `../data/README.md` says where they come from.
const GRAPHS: &str = include_str!("../data/graphs.tsv");

fn read(text: &str) -> Result<Molecule, Error> {
    smiles::read(text, &|| ())
}

/// The lines of a table, without its headings.
fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
