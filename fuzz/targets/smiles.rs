//! Any SMILES is either refused with a message, or is a simple graph that reads the same when doubled.

#![no_main]

use std::collections::HashSet;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let molecule = match smiles::read(input, &|| ()) {
        Ok(molecule) => molecule,
        Err(error) => return assert!(input.contains('\0') || !error.to_string().contains('\0')),
    };
    let (count, mut pairs) = (molecule.atoms.len() as u16, HashSet::new());
    assert!(molecule.bonds.iter().all(|&(a, b, _)| a < b && b < count && pairs.insert((a, b))));

    // The parts of a mixture have no effect on each other, though together they may be too much.
    if let Ok(mut twice) = smiles::read(&format!("{0}.{0}", input.trim()), &|| ()) {
        let second = molecule.bonds.iter().map(|&(a, b, label)| (a + count, b + count, label));
        let mut bonds = Vec::from_iter(molecule.bonds.iter().copied().chain(second));
        bonds.sort_unstable();
        twice.bonds.sort_unstable();
        assert_eq!((twice.atoms, twice.bonds), (molecule.atoms.repeat(2), bonds));
    }
});
