"""Edit distance between labelgraphs, without an index."""

import json
import math

import pytest
from graphs import clique, cycle, edit_distance, graph, path, random_graphs, unpack
from queries import failure, scalar, seconds_to_cancel

COSTS = [(1, 1, 1), (0, 1, 1), (2, 0.5, 0.25), (1, 1, 3), (0.1, 0.7, 0.3)]
PAIRS = list(
    zip(random_graphs(150, 0, most_nodes=4), random_graphs(150, 1, most_nodes=4), strict=True)
)
HOPELESS = [
    graph(90, [(n, (n + by) % 90) for n in range(90) for by in (1, far)]) for far in (7, 11)
]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (graph(2, [(0, 0), (1, 1)]), graph(1), 3),
        (graph(2, [(0, 0), (1, 1)]), graph(0), 4),
        (graph(1, [(0, 0)]), path(2), 3),
        ("C1CCCCCC1", "C1CC1.C1CCC1", 4),
        ("CC(=O)Oc1ccccc1C(=O)O", "Oc1ccccc1C(=O)O", 6),
        (graph(1, directed=True), graph(1), math.inf),
    ],
)
def test_known_distances(db, a, b, expected):
    statement = "SELECT ged(%(a)s, %(b)s), %(b)s::labelgraph <-> %(a)s"
    assert db.execute(statement, {"a": a, "b": b}).fetchone() == (expected, expected)


@pytest.mark.parametrize("costs", COSTS)
def test_every_form_agrees_with_brute_force(db, costs):
    prices = ", ".join(map(str, costs))
    statement = f"""
        SELECT d, g <-> ged_query(q, {prices}), lower, upper,
               g <@ ged_ball(q, d, {prices}), g <@ ged_ball(q, least(d, 99) - 1e-9, {prices})
        FROM unnest(%s::labelgraph[], %s::labelgraph[]) AS pairs (g, q),
             ged(g, q, {prices}) AS d, ged_bounds(g, q, {prices})"""
    rows = db.execute(statement, [list(side) for side in zip(*PAIRS, strict=True)])
    for (a, b), (distance, *others) in zip(PAIRS, rows, strict=True):
        assert distance == pytest.approx(edit_distance(a, b, *costs), abs=1e-12)
        assert others == [distance] * 3 + [True, False]


def apply(query, edits):
    """The graph that the rows of `ged_path` make of the query, numbered as they say."""
    labels, edges, directed = unpack(query)
    nodes = {("q", number): label for number, label in enumerate(labels, 1)}
    edges = {(("q", a + 1), ("q", b + 1)): label for (a, b), label in edges.items()}
    numbers = {}
    for operation, ours, theirs, old, new, _ in edits:
        names = tuple(("q", q) if q else ("g", g) for g, q in zip(ours, theirs, strict=True))
        parts, keys = (
            (nodes, names)
            if "node" in operation
            else (edges, {names, names if directed else names[::-1]})
        )
        for key in keys:
            assert parts.pop(key, None) == old
            parts |= {} if new is None else {key: new}
        numbers |= zip(names, ours, strict=True)
    renumbered = {(numbers[a] - 1, numbers[b] - 1): label for (a, b), label in edges.items()}
    return [nodes[name] for name in sorted(nodes, key=numbers.get)], renumbered, directed


@pytest.mark.parametrize("costs", COSTS)
def test_a_path_turns_the_query_into_the_graph(db, costs):
    for a, b in [(a, b) for a, b in PAIRS if unpack(a)[2] == unpack(b)[2]]:
        edits = db.execute("SELECT * FROM ged_path(%s, %s, %s, %s, %s)", [a, b, *costs]).fetchall()
        assert apply(b, edits) == unpack(a)
        assert sum(cost for *_, cost in edits) == pytest.approx(
            edit_distance(a, b, *costs), abs=1e-12
        )


def test_free_insertion_counts_the_edits_from_containing(db):
    statement = "SELECT ged('Cc1ccccc1', q, insert_cost => 0) FROM unnest(%s::labelgraph[]) AS q"
    assert db.execute(statement, [["c1ccccc1", "c1ccncc1"]]).fetchall() == [(0,), (1,)]


def test_bounds_narrow_with_effort_and_can_be_repeated(db):
    statement = "SELECT * FROM ged_bounds(%s, %s, effort => %s)"
    wide, narrow, again = (db.execute(statement, [*HOPELESS, e]).fetchone() for e in (0, 50, 50))
    assert wide[0] <= narrow[0] < narrow[1] <= wide[1] and narrow == again


def test_graphs_too_large_for_a_search_have_bounds(db):
    star = graph(20_000, [(0, n) for n in range(1, 20_000)])
    error = failure(db, "SELECT ged(%s, %s)", path(20_000), star)
    assert error.sqlstate == "54000" and "ged_bounds" in error.message_hint
    # A path shares at most two edges with a star.
    lower, upper = db.execute("SELECT * FROM ged_bounds(%s, %s)", [path(20_000), star]).fetchone()
    assert lower <= 2 * (19_999 - 2) <= upper
    assert scalar(db, "SELECT ged(%s, %s)", cycle(65_535), path(65_535)) == 1


@pytest.mark.parametrize(
    "call",
    [
        "ged('{0}', '{1}')",
        "ged_path('{0}', '{1}')",
        "ged_bounds('{0}', '{1}', effort => 2000000000)",
        "'{0}' <@ ged_ball('{1}', 60)",
        "ged_bounds('{2}', '{3}', effort => 2000000000)",
    ],
)
def test_a_hopeless_pair_does_not_hold_up_a_cancel(db, call):
    dense = json.loads(clique(200))
    dense = graph(220, dense["edges"][::2] + [[n, 219] for n in range(219)])
    assert seconds_to_cancel(db, "SELECT " + call.format(*HOPELESS, dense, cycle(300))) < 1.2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ged('C', 'N', -1)", "insert_cost must be"),
        ("ged_query('C', delete_cost => 'inf')", "delete_cost must be"),
        ("'C' <-> ROW('N', 1, 1, 'NaN')::ged_query", "relabel_cost must be"),
        ("ged_ball('C', 'NaN')", "radius must not be NaN"),
        ("ged_bounds('C', 'N', effort => -1)", "effort must not be negative"),
        (f"ged_path('C', '{graph(1, directed=True)}')", "a directed graph and an undirected"),
    ],
)
def test_bad_arguments_are_named(db, call, message):
    error = failure(db, f"SELECT {call}")
    assert error.sqlstate == "22023" and message in error.message_primary


def test_a_null_field_makes_a_null(db):
    statement = (
        "SELECT 'C' <-> ROW('N', 1, NULL, 1)::ged_query, 'C' <@ ROW(NULL, 1, 1, 1, 1)::ged_ball"
    )
    assert db.execute(statement).fetchone() == (None, None)
