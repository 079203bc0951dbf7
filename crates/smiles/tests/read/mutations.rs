//! Seeded damage to valid texts.

use std::collections::HashSet;
use std::panic::catch_unwind;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{GRAPHS, read, rows};

const PIECES: &str = "C c c n N O o s P b Cl I H ( ) [ ] = # $ : - + . / \\ @ % 0 1 2 3 %10 %(7) \
                      -> <- (=O) [nH] [n+] [o+] [c-] [H] [2H] [H-] [Fe] [U] 127 * \t \u{e9}";

#[test]
fn a_damaged_text_gives_a_simple_graph_or_an_error() {
    const TRIALS: usize = 100_000;
    let texts: Vec<_> = rows(GRAPHS).map(|row| row.split('\t').next().unwrap()).collect();
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let rng = &mut SmallRng::seed_from_u64(1);
    let mut accepted = 0;
    for _ in 0..TRIALS {
        let mut characters: Vec<_> = texts.choose(rng).unwrap().chars().collect();
        for _ in 0..rng.random_range(1..=3) {
            let start = rng.random_range(0..=characters.len());
            let end = characters.len().min(start + rng.random_range(0..=2));
            let piece = match rng.random_range(0..8) {
                0 => "",
                1 => texts.choose(rng).unwrap(),
                _ => pieces.choose(rng).unwrap(),
            };
            characters.splice(start..end, piece.chars());
        }
        let text = String::from_iter(characters);
        match catch_unwind(|| read(&text)).unwrap_or_else(|_| panic!("{text:?} panics")) {
            Ok(molecule) => {
                let mut pairs = HashSet::new();
                for (a, b, _) in molecule.bonds {
                    assert!(a < b && usize::from(b) < molecule.atoms.len(), "{text}");
                    assert!(pairs.insert((a, b)), "{text}");
                }
                accepted += 1;
            }
            Err(error) => assert!(error.to_string().is_ascii(), "{text}"),
        }
    }
    assert!(accepted > TRIALS / 20, "only {accepted} texts got past the checks");
}
