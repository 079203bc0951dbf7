"""The distance functions and operators, against SciPy and brute force."""

import itertools

import numpy as np
import pytest
from queries import failure, scalar, seconds_to_cancel

from bench import reference
from graphhash import load
from graphhash._matrix import to_text

COSTS = [(1, 1), (0, 1), (1, 0), (0.3, 2.5)]
PAIRS = "FROM g AS a JOIN g AS b ON b.id = a.id + 1"


def store(db, matrices):
    db.execute("CREATE TABLE g (id bigint PRIMARY KEY, embedding nodematrix)")
    load(db, "g", matrices)
    return matrices


def random_graphs(count, width, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 40, count)
    return [rng.normal(size=(nodes, width)).astype(np.float32) for nodes in sizes]


@pytest.mark.parametrize("width", [1, 16, 300])
def test_distances_agree_with_the_reference(db, width):
    graphs = store(db, random_graphs(40, width, seed=width))
    for costs in COSTS:
        arguments = "a.embedding, b.embedding, {}, {}".format(*costs)
        select = f"SELECT a.id, graph_edit_distance({arguments}), coordinate_distances({arguments})"
        rows = db.execute(f"{select} {PAIRS}").fetchall()
        assert len(rows) == 39
        for i, distance, coordinates in rows:
            pair = graphs[i], graphs[i + 1]
            assert distance == pytest.approx(reference.edit_distance(*pair, *costs), rel=1e-5)
            assert coordinates == pytest.approx(reference.coordinate_distances(*pair, *costs))


def test_transport_distance_agrees_with_the_reference_and_with_its_released_name(db):
    graphs = store(db, random_graphs(10, 16, seed=2))
    for costs in [(), *COSTS]:
        arguments = ", ".join(["a.embedding", "b.embedding", *map(str, costs)])
        select = f"SELECT a.id, transport_distance({arguments}), graph_edit_distance({arguments})"
        rows = db.execute(f"{select} {PAIRS}").fetchall()
        assert len(rows) == 9
        for i, distance, released in rows:
            expected = reference.edit_distance(graphs[i], graphs[i + 1], *costs)
            assert distance == released == pytest.approx(expected, rel=reference.TOLERANCE)


def test_every_spelling_of_a_distance_gives_the_same_bits(db):
    store(db, random_graphs(60, 16, seed=1))
    for spellings in [
        ["graph_edit_distance(c, q)", "c <-> q", "q <-> c", "c <-> graph_query(q)"],
        ["graph_edit_distance(c, q, 0)", "subgraph_distance(c, q)", "c @-> q", "q <-@ c"],
        [
            "graph_edit_distance(query => q, graph => c, delete_cost => 2)",
            "c <-> graph_query(q, delete_cost => 2)",
            "c <-> ROW(q, 1, 2)::graph_query",
            "c <-> graph_query(q, 1, 2)::text::graph_query",
        ],
    ]:
        pairs = f"(SELECT a.embedding, b.embedding {PAIRS}) AS pairs (c, q)"
        rows = db.execute(f"SELECT {', '.join(spellings)} FROM {pairs}").fetchall()
        assert {len(set(row)) for row in rows} == {1}


def test_the_graph_comes_first_and_the_query_second(db):
    def costs(graph, query):
        statement = """
            SELECT subgraph_distance(c, q), c @-> q, q <-@ c, c <-> graph_query(q, 0, 1),
                (SELECT sum(cost) FROM graph_matching(c, q, 0, 1)),
                (SELECT sum(d) FROM unnest(coordinate_distances(c, q, 0, 1)) AS d)
            FROM (SELECT %s::nodematrix, %s::nodematrix) AS pair (c, q)
        """
        return set(db.execute(statement, [graph, query]).fetchone())

    assert costs("[[2,2]]", "[[1,1]]") == {0}
    assert costs("[[1,1]]", "[[2,2]]") == {2}
    assert costs("[[1,1],[-2,-3]]", "[[1,1]]") == {5}


def test_an_untyped_query_is_taken_for_a_matrix(db):
    store(db, [[[3, 5]]])
    select = "SELECT embedding <-> {0}, embedding @-> {0}, {0} <-@ embedding, {0} <-> embedding,"
    select += " embedding <-> graph_query({0}), embedding <@ graph_ball({0}, 4) FROM g"
    expected = [(4, 1, 1, 4, 4, True)]
    assert db.execute(select.format("'[[4,2]]'")).fetchall() == expected
    assert db.execute(select.format("%(q)s"), {"q": "[[4,2]]"}).fetchall() == expected
    assert (
        db.execute(select.format("%(q)s::nodematrix"), {"q": [[4.0, 2.0]]}).fetchall() == expected
    )


def test_a_ball_holds_the_graphs_up_to_and_at_its_radius(db):
    store(db, [[[value]] for value in range(6)])

    def inside(arguments):
        ball = f"graph_ball('[[2]]', {arguments})"
        return [row[0] for row in db.execute(f"SELECT id FROM g WHERE embedding <@ {ball}")]

    assert inside("0") == [2]
    assert inside("1") == [1, 2, 3]
    assert inside("2, delete_cost => 2") == [1, 2, 3, 4]
    assert inside("0, insert_cost => 0") == [2, 3, 4, 5]
    assert inside("-1") == []
    assert inside("'Infinity'") == [0, 1, 2, 3, 4, 5]


def test_a_matching_pairs_each_node_once_and_accounts_for_the_distance(db):
    graphs = random_graphs(20, 4, seed=2)
    for (graph, query), costs in zip(itertools.pairwise(graphs), itertools.cycle(COSTS)):
        select = "SELECT graph_node, query_node, cost FROM graph_matching(%s, %s, %s, %s)"
        rows = db.execute(select, [to_text(graph), to_text(query), *costs]).fetchall()
        assert len(rows) == max(len(graph), len(query))
        for side, matrix in enumerate([graph, query]):
            nodes = sorted(row[side] for row in rows if row[side] is not None)
            assert nodes == list(range(1, len(matrix) + 1))
        for graph_node, query_node, cost in rows:
            c = graph[graph_node - 1] if graph_node else 0
            q = query[query_node - 1] if query_node else 0
            assert cost == pytest.approx(reference.rho(np.float64(q) - c, *costs).sum(), rel=1e-5)
        distance = reference.edit_distance(graph, query, *costs)
        assert sum(row[2] for row in rows) == pytest.approx(distance, rel=1e-5)


def test_a_tied_matching_is_one_to_one_and_does_not_depend_on_earlier_calls(db, server):
    same = [to_text(np.ones((6, 3)))] * 2
    select = "SELECT graph_node, query_node FROM graph_matching(%s, %s)"
    with server.connect(db.info.dbname) as fresh:
        first = fresh.execute(select, same).fetchall()
    assert [sorted(side) for side in zip(*first, strict=True)] == [[1, 2, 3, 4, 5, 6]] * 2
    for graph, query in itertools.pairwise(random_graphs(5, 3, seed=3)):
        db.execute(select, [to_text(graph), to_text(query)])
        assert db.execute(select, same).fetchall() == first


def test_rows_that_repeat_or_differ_in_the_last_place_give_the_true_minimum(db):
    rng = np.random.default_rng(4)
    atoms = rng.normal(size=(2, 3)).astype(np.float32)

    def symmetric_molecule():
        rows = atoms[rng.integers(0, 2, rng.integers(1, 6))]
        return (rows.view(np.int32) + rng.integers(-1, 2, rows.shape, np.int32)).view(np.float32)

    graphs = store(db, [symmetric_molecule() for _ in range(10_001)])
    orders = {n: np.array(list(itertools.permutations(range(n)))) for n in range(1, 6)}
    db.execute("SET statement_timeout = '30s'")
    rows = db.execute(f"SELECT a.embedding <-> b.embedding {PAIRS} ORDER BY a.id").fetchall()
    pairs = itertools.starmap(reference.padded, itertools.pairwise(graphs))
    minima = [np.abs(c[orders[len(c)]] - q).sum((1, 2)).min() for c, q in pairs]
    np.testing.assert_allclose([row[0] for row in rows], minima, rtol=1e-5)


def test_extreme_values_give_a_number_or_an_error_and_never_nan(db):
    distance = "SELECT graph_edit_distance(%s, %s, %s, %s)"
    assert scalar(db, distance, "[[3e38]]", "[[-3e38]]", 1, 1) == pytest.approx(6e38)
    assert scalar(db, distance, "[[3e38]]", "[[-3e38]]", 0, 1) == 0
    assert scalar(db, distance, "[[0,0],[0,0]]", "[[0,-0]]", 1, 1) == 0
    assert scalar(db, distance, "[[1e-45]]", "[[0]]", 1, 1) == 2.0**-149
    for function in ["graph_edit_distance", "coordinate_distances", "graph_matching"]:
        assert failure(db, f"SELECT {function}('[[3e38]]', '[[0]]', 1e300)").sqlstate == "22003"


CALLS = [
    "graph_edit_distance(c, q, {costs})",
    "graph_matching(c, q, {costs})",
    "coordinate_distances(c, q, {costs})",
    "c <-> graph_query(q, {costs})",
    "c <-> ROW(q, {costs})::graph_query",
    "c <@ graph_ball(q, 1, {costs})",
    "c <@ ROW(q, 1, {costs})::graph_ball",
]
PAIR = "FROM (SELECT %s::nodematrix, %s::nodematrix) AS pair (c, q)"


def test_bad_costs_are_refused_even_without_a_constructor(db):
    for call in [*CALLS, "graph_query(q, {costs})", "graph_ball(q, 1, {costs})"]:
        for costs, message in [
            ("-1, 1", "insert_cost must be finite and at least 0, but is -1"),
            ("1, 'NaN'", "delete_cost must be finite and at least 0, but is NaN"),
            ("'Infinity', 1", "insert_cost must be finite"),
            ("0, 0", "insert_cost and delete_cost must not both be 0"),
        ]:
            error = failure(db, f"SELECT {call.format(costs=costs)} {PAIR}", "[[1]]", "[[2]]")
            assert error.sqlstate == "22023"
            assert error.message_primary.startswith(message)


def test_a_radius_of_nan_is_refused(db):
    for call in ["graph_ball(q, 'NaN')", "c <@ '([[1]],NaN,1,1)'"]:
        error = failure(db, f"SELECT {call} {PAIR}", "[[1]]", "[[2]]")
        assert (error.sqlstate, error.message_primary) == ("22023", "radius must not be NaN")


def test_mismatched_widths_and_too_many_nodes_are_refused_by_name(db):
    most, over = to_text(np.ones((8192, 1))), to_text(np.ones((8193, 1)))
    assert scalar(db, f"SELECT c <-> q {PAIR}", most, "[[1]]") == 8191
    for call in [*CALLS, "c <-> q", "c @-> q", "q <-@ c"]:
        for pair, sqlstate, message in [
            (("[[1,2]]", "[[1]]"), "22000", "the graph has width 2, but the query has width 1"),
            ((over, "[[1]]"), "54000", "the graph has 8193 nodes, but distances take at most 8192"),
            (("[[1]]", over), "54000", "the query has 8193 nodes, but distances take at most 8192"),
        ]:
            error = failure(db, f"SELECT {call.format(costs='1, 1')} {PAIR}", *pair)
            assert (error.sqlstate, error.message_primary) == (sqlstate, message)


def test_a_null_field_makes_the_result_null(db):
    for operator, kind, fields in [
        ("<->", "graph_query", ["'[[1]]'", "1", "1"]),
        ("<@", "graph_ball", ["'[[1]]'", "1", "1", "1"]),
    ]:
        for null in range(len(fields)):
            row = ", ".join("NULL" if i == null else field for i, field in enumerate(fields))
            for value in [f"{kind}({row})", f"ROW({row})::{kind}"]:
                assert scalar(db, f"SELECT '[[1]]'::nodematrix {operator} {value}") is None


@pytest.mark.parametrize("change", ["ADD ATTRIBUTE note text", "ALTER ATTRIBUTE query TYPE int"])
def test_an_altered_query_type_is_an_error(db, change):
    db.execute(f"ALTER TYPE graph_query {change}")
    nulls = "jsonb_populate_record(NULL::graph_query, '{}')"
    for expression in ["graph_query('[[1]]')", f"'[[1]]'::nodematrix <-> {nulls}"]:
        assert failure(db, f"SELECT {expression}").sqlstate == "42804"


def test_the_largest_assignment_can_be_cancelled_and_the_next_is_right(db):
    rng = np.random.default_rng(5)
    store(db, [rng.normal(size=(8192, 64)) for _ in range(2)])
    graph, query = random_graphs(2, 8, seed=6)
    for call in ["a.embedding <-> b.embedding", "graph_matching(a.embedding, b.embedding)"]:
        assert seconds_to_cancel(db, f"SELECT {call} {PAIRS}") < 1
        distance = scalar(db, f"SELECT c <-> q {PAIR}", to_text(graph), to_text(query))
        assert distance == pytest.approx(reference.edit_distance(graph, query), rel=1e-5)


def test_distances_run_in_parallel_workers(db):
    graphs = store(db, random_graphs(300, 16, seed=7))
    db.execute("""
        SET parallel_setup_cost = 0;
        SET min_parallel_table_scan_size = 0;
        SET parallel_leader_participation = off
    """)
    query = "graph_query((SELECT embedding FROM g WHERE id = 0), 2)"
    total = f"SELECT sum(embedding <-> {query}) FROM g"
    assert "Parallel Seq Scan" in str(db.execute(f"EXPLAIN {total}").fetchall())
    expected = sum(reference.edit_distance(graph, graphs[0], 2) for graph in graphs)
    assert scalar(db, total) == pytest.approx(expected, rel=1e-5)
