"""What the demo says of molecules, on tables small enough to work out by hand."""

import re

import pytest

from demo import database, structure
from demo.database import DRUGS

AMIDES = ["CC(=O)N1CCOCC1", "O1CCN(CC1)C(=O)c1ccccc1"]
# A thiomorpholine amide, a morpholine beside a ketone, and a morpholine with its C=O in the ring.
NEAR_MISSES = ["CC(=O)N1CCSCC1", "CC(=O)CN1CCOCC1", "CN1CCOCC1=O"]


def test_it_opens_with_smiles_in_and_a_true_answer_out(db, capsys):
    database.create(db, NEAR_MISSES + AMIDES * 2)
    structure.first_answer(db)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 10
    assert "7 SMILES" in lines[1] and "g @> 'O=CN1CCOCC1'" in lines[3]
    assert [line.split() for line in lines[-3:]] == [
        ["4", AMIDES[0]],
        ["5", AMIDES[1]],
        ["6", AMIDES[0]],
    ]


def test_each_fragment_is_counted(db, capsys):
    database.create(db, NEAR_MISSES + AMIDES + list(DRUGS.values()))
    structure.containment(db)
    counts = re.findall(r"(\d+) +\d+ +\d+$", capsys.readouterr().out, re.M)
    assert counts == ["2", "1", "0", "0"]


@pytest.mark.parametrize(
    ("molecule", "expected"),
    [
        ("NCO", []),
        ("SCN", ["relabel atom O3 as S"]),
        ("N=CO", ["relabel bond N1-C2 as N1=C2"]),
        ("NC", ["delete bond C2-O3", "delete atom O3"]),
        ("NCOF", ["insert atom F1'", "insert bond O3-F1'"]),
    ],
)
def test_edits_are_put_in_words(db, molecule, expected):
    database.create(db, [molecule])
    assert structure.edits(db, "NCO", 1) == expected


def test_each_neighbour_is_shown_with_as_many_edits_as_its_distance(db, capsys):
    bromide = DRUGS["moclobemide"].replace("Cl", "Br")
    database.create(db, [bromide, *list(DRUGS.values()) * 2, *database.read_smiles()[:2000]])
    structure.neighbours(db)
    shown = re.findall(r"(\d+) edits to (\S+), .*\n((?: {8}.*\n)*)", capsys.readouterr().out)
    assert len(shown) == 3 * len(DRUGS)
    assert all(int(distance) == edits.count("\n") for distance, _, edits in shown)
    assert ("1", bromide, " " * 8 + "relabel atom Cl16 as Br\n") in shown


def test_other_spellings_are_duplicates_and_an_isomer_is_not(db, capsys):
    database.create(db, database.read_smiles()[:10])
    structure.duplicates(db)
    assert re.findall(r"^ +(\d+)  \S+$", capsys.readouterr().out, re.M) == ["1", "11", "2", "12"]
    assert db.execute("SELECT count(*) FROM molecules").fetchone() == (10,)
