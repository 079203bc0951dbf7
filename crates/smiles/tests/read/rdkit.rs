//! What RDKit 2026.09 makes of each text. These results must never change: see `lib.rs`.

use crate::{GRAPHS, read, rows};

/// The graph as the table has it, such as `C C O\t0-1 1=2`.
fn graph(text: &str) -> String {
    let mut molecule = read(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    molecule.bonds.sort_unstable();
    let bonds = molecule.bonds.iter().map(|(a, b, label)| format!("{a}{label}{b}"));
    format!("{}\t{}", molecule.atoms.join(" "), bonds.collect::<Vec<_>>().join(" "))
}

#[test]
fn graphs_are_rdkits() {
    assert!(rows(GRAPHS).count() > 500);
    for row in rows(GRAPHS) {
        let (text, expected) = row.split_once('\t').unwrap_or((row, ""));
        assert_eq!(graph(text).trim_end(), expected, "{text}");
    }
}

#[test]
fn what_rdkit_refuses_is_refused() {
    let table = include_str!("../data/refused.txt");
    assert!(rows(table).count() > 100);
    for text in rows(table) {
        assert!(read(text).is_err_and(|error| !error.is_limit()), "{text}");
    }
}

#[test]
fn each_ion_takes_as_many_bonds_as_rdkit_allows() {
    let table = include_str!("../data/valences.tsv");
    assert_eq!(rows(table).count(), 118);
    for row in rows(table) {
        let (element, limits) = row.split_once('\t').unwrap();
        for (charge, limit) in (-3..=3).zip(limits.split('\t')) {
            for bonds in 0..=9 {
                let text = format!("[{element}{charge:+}]{}", "(F)".repeat(bonds as usize));
                assert_eq!(read(&text).is_ok(), bonds <= limit.parse().unwrap(), "{text}");
            }
        }
    }
}

#[test]
fn spellings_of_one_molecule_give_one_graph() {
    for [a, b] in [
        ["ClC1=C(F)C=CC=C1", "ClC1C(F)=CC=CC=1"],
        ["ClC1=C(F)C=CC=C1", "Clc1c(F)cccc1"],
        ["N(CC)1CC1", "N1(CC)CC1"],
        ["C%12CC%12", "C1CC1"],
        ["C1.O1", "CO"],
        ["C=1CCC1", "C1CCC=1"],
        ["CN(=O)=O", "C[N+]([O-])=O"],
        [" \tCCO\r\n", "CCO"],
    ] {
        assert_eq!(graph(a), graph(b), "{a} and {b}");
    }
}
