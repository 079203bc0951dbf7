//! Huge and tangled molecules. Work is measured in pauses, which do not depend on the machine.

use std::cell::Cell;
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use smiles::{Error, MAX_ATOMS, MAX_BONDS, MAX_HYDROGENS};

use crate::read;

type Bonds = Vec<(usize, usize)>;

/// Writes any graph, as separate atoms that ring bonds join.
fn spell(atom: &str, bonds: &[(usize, usize)]) -> String {
    let atoms = bonds.iter().map(|&(a, b)| a.max(b) + 1).max().unwrap();
    let mut texts = vec![atom.to_owned(); atoms];
    for (number, &(a, b)) in bonds.iter().enumerate() {
        for end in [a, b] {
            write!(texts[end], "%({number})").unwrap();
        }
    }
    texts.join(".")
}

/// A sheet of hexagons, laid like bricks, or a tube if each row is closed.
fn honeycomb(rows: usize, width: usize, is_tube: bool) -> Bonds {
    let mut bonds = Vec::new();
    for (row, column) in (0..rows).flat_map(|row| (0..width).map(move |column| (row, column))) {
        let atom = row * width + column;
        if is_tube || column + 1 < width {
            bonds.push((atom, row * width + (column + 1) % width));
        }
        if row + 1 < rows && (row + column) % 2 == 0 {
            bonds.push((atom, atom + width));
        }
    }
    bonds
}

fn shuffled(atoms: usize) -> Vec<usize> {
    let mut order: Vec<_> = (0..atoms).collect();
    order.shuffle(&mut SmallRng::seed_from_u64(1));
    order
}

/// A ring of benzenes, joined para. Each one doubles the number of shortest ways round.
fn cycloparaphenylene(benzenes: usize) -> String {
    format!("c1cc2ccc1{}c1ccc2cc1", "c1ccc(cc1)".repeat(benzenes - 2))
}

/// The numbers of atoms, bonds and aromatic bonds. The stack is too small for any recursion.
fn counts(text: &str, most_pauses: usize) -> [usize; 3] {
    let count = || {
        let pauses = Cell::new(0);
        let molecule = smiles::read(text, &|| pauses.set(pauses.get() + 1)).unwrap();
        assert!((10..=most_pauses).contains(&pauses.get()), "{} pauses", pauses.get());
        let aromatic = molecule.bonds.iter().filter(|bond| bond.2 == ":").count();
        [molecule.atoms.len(), molecule.bonds.len(), aromatic]
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10);
    std::thread::scope(|scope| thread.spawn_scoped(scope, count).unwrap().join().unwrap())
}

#[test]
fn the_largest_trees_are_read_without_recursion() {
    let rest = MAX_ATOMS - 1;
    for text in [
        "C".repeat(MAX_ATOMS),
        format!("{}C{}", "C(".repeat(rest), ")".repeat(rest)),
        format!("[U]{}", "(C)".repeat(rest)),
    ] {
        assert_eq!(counts(&text, 200), [MAX_ATOMS, rest, 0]);
    }
}

#[test]
fn the_largest_rings_obey_huckels_rule() {
    for (atoms, aromatic) in [(65_534, 65_534), (65_532, 0)] {
        let text = format!("c1{}1", "c".repeat(atoms - 1));
        assert_eq!(counts(&text, 200), [atoms, atoms, aromatic]);
    }
}

#[test]
fn many_ring_systems_take_linear_work() {
    assert_eq!(counts(&"c1ccc(cc1)".repeat(10_000), 200), [60_000, 69_999, 60_000]);
    assert_eq!(counts(&["c1cc2cccccc2c1"; 6_000].join("."), 400), [60_000, 66_000, 60_000]);
}

#[test]
fn the_largest_sheets_and_tubes_are_aromatic_throughout() {
    let sheet = honeycomb(254, 255, false);
    let order = shuffled(254 * 255);
    let scattered = sheet.iter().map(|&(a, b)| (order[a], order[b])).collect();
    for bonds in [honeycomb(2, 32_767, false), honeycomb(3_000, 20, true), sheet, scattered] {
        let [_, total, aromatic] = counts(&spell("c", &bonds), 2_000);
        assert_eq!([total, aromatic], [bonds.len(); 2]);
    }
}

#[test]
fn a_text_past_a_limit_is_refused_where_it_passes() {
    let error = read(&"C".repeat(2 * MAX_ATOMS)).unwrap_err();
    assert_eq!(error, Error::TooManyAtoms { position: MAX_ATOMS + 1 });
    assert!(error.is_limit() && error.to_string().ends_with("the limit is 65535"));

    let error = read(&"[H].".repeat(MAX_HYDROGENS + 1)).unwrap_err();
    assert_eq!(error, Error::TooManyHydrogens { position: 4 * MAX_HYDROGENS + 1 });
    assert!(error.is_limit());

    let error = read(&format!("C{}", "1[H]1[H]".repeat(MAX_BONDS / 3 + 1))).unwrap_err();
    assert!(matches!(error, Error::TooManyBonds { .. }) && error.is_limit());
}

#[test]
fn a_hopeless_ring_system_is_refused() {
    let error = read(&format!("CC{}", cycloparaphenylene(1_000)));
    assert_eq!(error, Err(Error::TooComplex { position: 3 }));
    assert!(error.unwrap_err().is_limit());
}

#[test]
fn a_pause_can_cancel() {
    let text = spell("c", &honeycomb(100, 101, false));
    let cancel = || resume_unwind(Box::new("cancelled"));
    let cause = catch_unwind(AssertUnwindSafe(|| smiles::read(&text, &cancel))).unwrap_err();
    assert_eq!(cause.downcast_ref(), Some(&"cancelled"));
}
