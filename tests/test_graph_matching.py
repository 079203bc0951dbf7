"""Containment, isomorphism and fingerprints, without an index."""

from itertools import product

import pytest
from graphs import all_matches, clique, create_table, cycle, graph, path, random_graphs, unpack
from queries import failure, scalar, seconds_to_cancel


def contains(db, text, query):
    return scalar(db, "SELECT %s::labelgraph @> %s::labelgraph", text, query)


def matches(db, text, query, induced=False, most=None):
    statement = "SELECT * FROM subgraph_matches(%s, %s, %s, %s)"
    return sorted(image for (image,) in db.execute(statement, [text, query, induced, most]))


def test_the_operators_agree_with_brute_force(db):
    graphs = random_graphs(120, 1, most_nodes=4)
    create_table(db, graphs)
    found = db.execute("""
        SELECT a.g @> b.g, b.g <@ a.g, a.g ~= b.g, graph_fingerprint(a.g) = graph_fingerprint(b.g),
               ARRAY(SELECT m::text FROM subgraph_matches(a.g, b.g) AS m ORDER BY m::text),
               (SELECT count(*) FROM subgraph_matches(a.g, b.g, induced => true))
        FROM t AS a, t AS b ORDER BY a.id, b.id""")
    for (a, b), row in zip(product(graphs, repeat=2), found, strict=True):
        every, induced = all_matches(a, b), all_matches(a, b, induced=True)
        is_same = bool(induced) and len(unpack(a)[0]) == len(unpack(b)[0])
        arrays = ["{" + ",".join(map(str, image)) + "}" for image in every]
        assert row == (bool(every), bool(every), is_same, is_same, arrays, len(induced)), (a, b)


@pytest.mark.parametrize(
    "spellings",
    [
        ["ClC1=C(F)C=CC=C1", "ClC1C(F)=CC=CC=1", "Clc1ccccc1F"],
        ["N(CC)1CC1", "CCN1CC1"],
        ["C%12CC%12", "C1CC1"],
        ["C1.O1", "CO"],
        ["C=1CCC1", "C1C=CC1"],
        ["CN(=O)=O", "C[N+]([O-])=O"],
    ],
)
def test_spellings_of_a_molecule_have_one_fingerprint(db, spellings):
    create_table(db, spellings)
    assert scalar(db, "SELECT count(DISTINCT graph_fingerprint(g)) FROM t") == 1
    assert scalar(db, "SELECT bool_and(g ~= %s) FROM t", spellings[0])


@pytest.mark.parametrize(
    ("text", "query", "expected"),
    [
        ("Clc1ccccc1F", "C1=CC=CC=C1", True),
        ("ClC1C(F)=CC=CC=1", "C1CCCCC1", False),
        ("C(F)(F)" * 6 + "C", "F.F.F.F.F.F.F.CN", False),
        ("CCO", "O.O", False),
        ("OCCO", "O.O", True),
        ("CCO", "CO.C", True),
        ("CO", "CO.C", False),
    ],
)
def test_containment_of_molecules(db, text, query, expected):
    assert contains(db, text, query) == expected


def test_a_cycle_is_in_a_clique_but_not_induced(db):
    assert len(matches(db, clique(4), cycle(4))) == 24
    assert matches(db, clique(4), cycle(4), induced=True) == []


def test_graphs_that_colour_refinement_confuses_are_told_apart(db):
    two_cycles = graph(7, [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (5, 6), (6, 3)])
    create_table(db, [cycle(7), two_cycles])
    assert scalar(db, "SELECT count(DISTINCT graph_fingerprint(g)) FROM t") == 2
    assert scalar(db, "SELECT count(*) FROM t WHERE g ~= %s", cycle(7)) == 1


def test_max_matches_ends_a_search_that_would_not_end(db):
    assert [len(matches(db, clique(40), path(30), most=most)) for most in (0, 1, 7)] == [0, 1, 7]
    assert failure(db, "SELECT subgraph_matches('C', 'C', max_matches => -1)").sqlstate == "22023"
    assert db.execute("SELECT subgraph_matches('OCO', 'O')").fetchall() == [([1],), ([3],)]
    assert db.execute("SELECT subgraph_matches(NULL, 'O')").fetchall() == []


def test_the_longest_path_needs_no_stack(db):
    db.execute("SET max_stack_depth = '100kB'")
    assert contains(db, cycle(65_535), path(65_535))
    assert matches(db, path(65_535), path(65_535), most=1)[0][0] in (2**16 - 1, 1)
    assert not scalar(db, "SELECT %s::labelgraph ~= %s", cycle(65_535), path(65_535))


def test_a_hopeless_search_can_be_cancelled(db):
    # Twelve parts with no edge within one hold no clique of thirteen.
    edges = [(a, b) for a in range(120) for b in range(a) if a % 12 != b % 12]
    create_table(db, [graph(120, edges), clique(13)])
    pair = "FROM t AS a, t AS b WHERE a.id = 0 AND b.id = 1"
    assert seconds_to_cancel(db, f"SELECT a.g @> b.g {pair}") < 1.2
    assert seconds_to_cancel(db, f"SELECT subgraph_matches(b.g, b.g) {pair}") < 1.2
