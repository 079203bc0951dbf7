//! What a user is told about a faulty text.

use smiles::Error;

use crate::read;

#[track_caller]
fn assert_refused(cases: &[(&str, usize)], fault: &str) {
    for (text, position) in cases {
        let error = read(text).expect_err(text);
        let expected = fault.replace('_', &format!("in SMILES at position {position}"));
        assert_eq!(error.to_string(), expected, "{text}");
        assert!(!error.is_limit(), "{text}");
    }
}

#[test]
fn a_misplaced_character_is_named_with_its_position() {
    for (text, found, position) in [
        ("C%1CC%1", "\"C\"", 4),
        ("C%01CC%01", "\"0\"", 3),
        ("C%(123456)", "\"6\"", 9),
        ("C)", "\")\"", 2),
        ("C()", "\")\"", 3),
        ("C((C))", "\"(\"", 3),
        ("(C)C", "\"(\"", 1),
        ("C(1CC1)", "\"1\"", 3),
        ("=C", "\"=\"", 1),
        ("C==C", "\"=\"", 3),
        ("C=(C)C", "\"(\"", 3),
        ("C..C", "\".\"", 3),
        ("  CX", "\"X\"", 4),
        ("Na", "\"a\"", 2),
        ("[]", "\"]\"", 2),
        ("[C+-]", "\"-\"", 4),
        ("[CH4:]", "\"]\"", 6),
        ("CC>>CO", "\">\"", 3),
        ("C=", "end", 3),
        ("C.", "end", 3),
        ("[C", "end", 3),
        ("C\u{2261}N", "character U+2261", 2),
        ("C\0", "character U+0000", 2),
    ] {
        assert_refused(&[(text, position)], &format!("unexpected {found} _"));
    }
}

#[test]
fn what_is_left_open_is_shown_where_it_opens() {
    assert_refused(&[("C(C", 2), ("CC(C(C)C", 3)], "branch _ is never closed");
    assert_refused(&[("C1CC", 2), ("C1CC1C1", 7), ("C1CC0", 2)], "ring bond 1 _ is never closed");
    assert_refused(&[("CC%12", 3)], "ring bond 12 _ is never closed");
}

#[test]
fn loops_and_repeated_bonds_are_refused() {
    assert_refused(&[("C11", 3)], "ring bond _ joins an atom to itself");
    assert_refused(
        &[("C1C1", 4), ("C12CC12", 7), ("C1(C1)", 5), ("C1[H]1", 6)],
        "ring bond _ joins atoms that are already bonded",
    );
}

#[test]
fn unknown_elements_and_absurd_numbers_are_refused() {
    assert_refused(&[("[Xx]", 2), ("C[13cl]", 5), ("[Uux]", 2)], "unknown element _");
    assert_refused(
        &[("[C+128]", 4), ("[UH128]", 4), ("[99999999999C]", 2), ("[C@TH3]", 6)],
        "number _ is out of range",
    );
}

#[test]
fn impossible_chemistry_is_refused_at_its_atom() {
    assert_refused(&[("CC(C)(C)(C)C", 2), ("[CH5]", 1)], "valence 5 is too high for C _");
    assert_refused(&[("CN(C)(C)C", 2)], "valence 4 is too high for N _");
    assert_refused(&[("C=F", 3)], "valence 2 is too high for F _");
    assert_refused(&[("c", 1), ("c1ccccc1c", 9)], "aromatic atom _ is not in a ring");
    assert_refused(
        &[("c1cccc1", 1), ("c1ccnc1", 1), ("Cn1ccccc1", 2), ("c1ccccc1Cc1cccn1", 10)],
        "cannot kekulize the aromatic rings _",
    );
}

/// RDKit reads `*` and a few of the others. Refusing them leaves them free for a later meaning.
#[test]
fn wildcards_and_smarts_are_refused() {
    assert_refused(
        &[("C*", 2), ("[*]", 2), ("[1*]", 3), ("[#6]", 2), ("C~C", 2), ("[C,N]", 3), ("[CX4]", 3)],
        "wildcard or SMARTS syntax _ is not supported",
    );
}

/// RDKit reads an empty molecule, a name and an extension.
#[test]
fn the_text_is_exactly_one_smiles() {
    assert_eq!(read(""), Err(Error::Empty));
    assert_eq!(read(" \n"), Err(Error::Empty));
    assert_eq!(read("CCO ethanol"), Err(Error::TrailingText { position: 5 }));
    assert_eq!(read("[CH3] |^1:0|"), Err(Error::TrailingText { position: 7 }));
}

#[test]
fn a_hint_gives_the_usual_cure() {
    for (text, cure) in
        [("c1ccnc1", "[nH]"), ("CN(C)(C)C", "[N+]"), ("Na", "brackets"), ("C>>C", "reaction")]
    {
        assert!(read(text).unwrap_err().hint().unwrap().contains(cure), "{text}");
    }
}
