"""Searches by edit distance through the index."""

import math

import pytest
from graphs import check_condition, create_indexed, graph, insert, molecules, random_graphs
from indexed import check_search, last_scan, through_index, uses_index
from queries import failure, scalar, seconds_to_cancel
from test_edit_distance import COSTS, HOPELESS

from bench.edits import true_neighbours

SMALL = [*random_graphs(1500, 0, most_nodes=5), None, None]


def nearest(query, where="true", limit=10):
    return f"SELECT id, g <-> '{query}' FROM t WHERE {where} ORDER BY 2 LIMIT {limit}"


@pytest.mark.parametrize("threads", [1, 3])
def test_any_search_equals_a_sequential_scan(db, threads):
    create_indexed(db, [])
    insert(db, SMALL)
    db.execute(f"DELETE FROM t WHERE id % 7 = 0; SET graphhash.threads = {threads}")
    for query, costs in zip(random_graphs(5, 3, most_nodes=5), COSTS, strict=True):
        prices = ", ".join(map(str, costs))
        key, ball = (
            f"g <-> ged_query('{query}', {prices})",
            f"g <@ ged_ball('{query}', 3, {prices})",
        )
        check_search(db, key, limit=10, table="t")
        assert len(check_search(db, key, table="t")) == scalar(db, "SELECT count(*) FROM t")
        check_search(db, key, f"g <-> '{SMALL[1]}'", limit=50, table="t")
        check_search(db, key, where=f"g @> '{graph(['b'])}' AND id % 3 = 0", limit=20, table="t")
        check_search(db, f"g <-> '{SMALL[2]}'", where=ball, table="t")
        check_search(db, key, where=f"g <@ ged_ball('{SMALL[3]}', 7)", table="t")
        check_condition(db, f"{ball} AND id > 100")
    assert len(check_condition(db, "g <@ ged_ball('C', 'inf')")) == scalar(
        db, "SELECT count(g) FROM t"
    )
    assert check_condition(db, "g <@ ged_ball('C', -1)") == []


def test_graphs_of_the_other_kind_come_last_but_for_nulls(db):
    create_indexed(db, [None, graph(1, directed=True), "CC"])
    assert through_index(db, nearest("C")) == [(2, 2), (1, math.inf), (0, None)]


def test_molecules_have_the_neighbours_that_astar_bmao_found(db):
    create_indexed(db, molecules(50_000))
    for query, truth in list(true_neighbours().items())[1:5]:
        expected = {(row, distance) for row, distance in truth.items() if row < 50_000}
        statement = nearest(query, limit=len(expected))
        assert uses_index(db, statement)
        assert set(db.execute(statement)) == expected
        within = "SELECT id FROM t WHERE g <@ ged_ball(%s, %s)"
        assert set(db.execute(within, [query, max(truth.values())])) == {(r,) for r, _ in expected}

        exact_work = db.execute(nearest(query)) and last_scan(db)["assignments_solved"]
        db.execute("SET graphhash.candidates = 20")
        rows = db.execute(nearest(query)).fetchall()
        assert last_scan(db)["assignments_solved"] < exact_work
        assert all(
            truth.get(row, d) == d and (row in truth) == (d <= max(truth.values()))
            for row, d in rows
        )
        assert scalar(db, "SELECT ged_recall('t_index', %s)", query) >= 0.7
        db.execute("RESET graphhash.candidates")


def test_an_approximate_search_returns_every_row_in_the_end(db):
    create_indexed(db, SMALL)
    exact = through_index(db, nearest(SMALL[5], limit="ALL"))
    db.execute("SET graphhash.candidates = 1")
    relaxed = through_index(db, nearest(SMALL[5], limit="ALL"))
    assert relaxed != exact and sorted(relaxed) == sorted(exact)


def test_recall_needs_an_index_of_its_type(db):
    create_indexed(db, ["C"])
    assert scalar(db, "SELECT ged_recall('t_index', 'N')") == 1
    assert failure(db, "SELECT graphhash_recall('t_index', '[[1]]')").sqlstate == "42809"


@pytest.mark.parametrize("where", ["true", "id < 20", "id + 0 < 20", "g @> 'Br'"])
def test_the_planner_prefers_the_index_to_solving_every_row(db, where):
    create_indexed(db, molecules(2000))
    assert "Order By" in str(scalar(db, "EXPLAIN (FORMAT json) " + nearest("CCO", where, 5)))


def test_a_join_searches_for_each_graph(db):
    create_indexed(db, molecules(300))
    statement = """SELECT a.id, near.id FROM t AS a,
                   LATERAL (SELECT id FROM t ORDER BY g <-> a.g LIMIT 1) AS near"""
    assert sorted(db.execute(statement)) == [(n, n) for n in range(300)]


@pytest.mark.parametrize("threads", [1, 2])
def test_hopeless_rows_do_not_hold_up_a_cancel(db, threads):
    create_indexed(db, [HOPELESS[0]] * 50)
    db.execute(f"SET graphhash.threads = {threads}")
    assert seconds_to_cancel(db, nearest(HOPELESS[1], limit=1)) < 1.2
    assert through_index(db, nearest(HOPELESS[0], limit=1))[0][1] == 0


def test_ged_nearest_searches_each_partition(db):
    db.execute("""
        CREATE TABLE t (id bigint, g labelgraph) PARTITION BY HASH (id);
        CREATE TABLE t_0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        CREATE INDEX ON t USING graphhash (g)""")
    insert(db, ["C" * count for count in range(1, 20)])
    statement = """SELECT (graph).id, distance
                   FROM ged_nearest(NULL::t, 'CCCN', 3, 2, 1, 0.5, '{"id": {"<>": 4}}')"""
    assert db.execute(statement).fetchall() == [(3, 0.5), (2, 2), (1, 4)]
