"""With default settings, the planner uses the index where it pays, and knows a ball's size."""

import numpy as np
import pytest
from indexed import (
    create_indexed,
    create_table,
    distances_to,
    literal,
    random_graphs,
    random_query,
    sequentially,
    uses_index,
)
from psycopg import sql

from graphhash import load, register
from graphhash._matrix import to_text
from harness.queries import plan_nodes

ROWS = 10_000
SHAPE = {"width": 16, "nodes": (15, 35)}
[MATRIX] = random_graphs(1, seed=2, **SHAPE)
QUERY = literal(MATRIX)
DEFAULT_SHARE = 0.001


@pytest.fixture(scope="module")
def molecules(server):
    """An analyzed table of graphs as large as molecules, for tests that change nothing."""
    with server.create_database("planner") as db:
        create_indexed(db, random_graphs(ROWS, seed=1, **SHAPE), SHAPE["width"])
        db.execute("ANALYZE g")
        yield db
    server.drop_database("planner")


def estimate(db, where, table="g"):
    return plan_nodes(db, sql.SQL(f"SELECT FROM {table} WHERE {where}"))[0]["Plan Rows"]


def sorted_distances(db, distance):
    return [d for (d,) in sequentially(db, f"SELECT {distance} FROM g ORDER BY 1")]


def test_the_nearest_few_come_from_the_index_however_the_query_is_given(molecules):
    for query in [QUERY, "(SELECT embedding FROM g WHERE id = 1)"]:
        for distance in distances_to(query):
            for where in ["true", "id % 2 <> 0"]:
                top = f"SELECT id FROM g WHERE {where} ORDER BY {distance} LIMIT 10"
                assert uses_index(molecules, top)
    inner = "SELECT g.id FROM g ORDER BY g.embedding <-> q.embedding LIMIT 10"
    assert uses_index(molecules, f"SELECT * FROM g AS q, LATERAL ({inner}) AS n WHERE q.id < 5")


def test_a_filter_that_hides_most_of_the_nearest_rows_makes_a_sequential_scan_better(molecules):
    top = f"SELECT id FROM g WHERE id + 0 = 7 OR id + 0 = 8 ORDER BY embedding <-> {QUERY} LIMIT 10"
    assert not uses_index(molecules, top)


def test_a_generic_plan_uses_the_index_for_each_new_query(molecules):
    top = "SELECT id FROM g ORDER BY embedding <-> {} LIMIT 10"
    with molecules.transaction():
        molecules.execute("SET LOCAL plan_cache_mode = force_generic_plan")
        molecules.execute(f"PREPARE top (nodematrix) AS {top.format('$1')}")
        assert uses_index(molecules, "EXECUTE top(NULL)")
        assert molecules.execute("EXECUTE top(NULL)").rowcount == 10
        for query in [QUERY, random_query(3, **SHAPE)]:
            found = molecules.execute(f"EXECUTE top({query})").fetchall()
            assert found == sequentially(molecules, top.format(query))


def test_a_python_list_and_an_adapted_array_use_the_index(molecules):
    register(molecules)
    top = "SELECT id FROM g ORDER BY embedding <-> {} LIMIT 5"
    expected = sequentially(molecules, top.format(QUERY))
    for marker, value in [
        ("%s::nodematrix", MATRIX.tolist()),
        ("%s", MATRIX),
        ("%s", to_text(MATRIX)),
    ]:
        assert uses_index(molecules, top.format(marker), [value])
        assert molecules.execute(top.format(marker), [value]).fetchall() == expected


def test_a_filter_that_leaves_few_rows_takes_another_path(molecules):
    ball = f"embedding <@ graph_ball({QUERY}, 200)"
    for rest in [f"ORDER BY embedding <-> {QUERY} LIMIT 10", f"AND {ball}"]:
        nodes = plan_nodes(molecules, sql.SQL(f"SELECT id FROM g WHERE id < 5 {rest}"))
        assert [node["Index Name"] for node in nodes if "Index Name" in node] == ["g_pkey"]


@pytest.mark.parametrize("costs", ["1, 1", "0, 1"])
def test_estimates_follow_the_radius_and_plans_follow_them(molecules, costs):
    for seed in range(3):
        query = random_query(seed + 10, **SHAPE)
        distances = sorted_distances(molecules, f"embedding <-> graph_query({query}, {costs})")
        ball = f"embedding <@ graph_ball({query}, {{}}, {costs})".format
        assert estimate(molecules, ball(-1)) == 1
        assert estimate(molecules, ball(distances[10])) < ROWS / 20
        for rows in (ROWS // 5, ROWS // 2):
            assert rows / 2 < estimate(molecules, ball(distances[rows])) < rows * 2
        assert estimate(molecules, ball(distances[-1])) == ROWS

        assert uses_index(molecules, f"SELECT id FROM g WHERE {ball(distances[10])}")
        assert not uses_index(molecules, f"SELECT id FROM g WHERE {ball(distances[-1])}")


def test_a_ball_too_small_for_the_sample_is_extrapolated(db):
    # In a uniform square, a ball of radius r holds 2r² of the points.
    create_table(db, np.random.default_rng(4).uniform(size=(20_000, 1, 2)), width=2)
    db.execute("ANALYZE g")
    centres = [literal([[x, y]]) for x in (0.3, 0.5, 0.7) for y in (0.3, 0.5, 0.7)]
    for radius in (0.03, 0.08):
        rows = [estimate(db, f"embedding <@ graph_ball({c}, {radius})") for c in centres]
        assert 1 / 4 < np.median(rows) / (20_000 * 2 * radius**2) < 4


def test_estimates_allow_for_nulls_repeats_and_the_order_of_the_table(db):
    create_table(db, [None] * 1000 + [[[1]]] * 500 + [[[9]]] * 500, width=1)
    db.execute("ANALYZE g")
    assert estimate(db, "embedding <@ graph_ball('[[5]]', 4)") == 1000
    assert estimate(db, "embedding <@ graph_ball('[[5]]', 3.9)") == 1
    for centre in (1, 9):
        assert 350 < estimate(db, f"embedding <@ graph_ball('[[{centre}]]', 0)") < 650
    assert estimate(db, "embedding <@ ROW('[[5]]', NULL, 1, 1)::graph_ball") == 1
    assert estimate(db, "embedding = '[[9]]'") == 500  # the standard statistics are there too


def test_an_indexed_expression_and_a_domain_have_samples_too(db):
    db.execute("CREATE DOMAIN graph AS nodematrix(4); CREATE TABLE g (id bigint, embedding graph)")
    load(db, "g", random_graphs(500, seed=5))
    db.execute("CREATE TABLE arrays AS SELECT embedding::real[] FROM g")
    db.execute("CREATE INDEX ON arrays USING graphhash ((embedding::nodematrix(4))); ANALYZE")
    ball = "graph_ball('[[1,1,1,1]]', 1e9)"
    assert estimate(db, f"embedding <@ {ball}") == 500
    assert estimate(db, f"embedding::nodematrix(4) <@ {ball}", "arrays") == 500


def test_what_cannot_be_sampled_or_measured_cheaply_gets_the_default(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix) WITH (autovacuum_enabled = off)")
    everything = "embedding <@ graph_ball({}, 'Infinity')".format
    load(db, "g", [np.ones((200, 1))] * 2000)
    db.execute("ANALYZE g")
    assert estimate(db, everything("'[[1]]'")) == 2000
    for query in [
        "'[[1,2]]'",
        "array_fill(1, '{8000,1}')::nodematrix",
        "(SELECT '[[1]]'::nodematrix)",
    ]:
        assert estimate(db, everything(query)) == 2000 * DEFAULT_SHARE

    db.execute("TRUNCATE g")
    load(db, "g", [np.ones((8000, 10))] * 20)
    db.execute("ANALYZE g")
    assert estimate(db, everything(literal(np.ones((1, 10))))) == 1


def test_estimates_tell_nothing_of_rows_that_the_user_may_not_read(db):
    create_table(db, random_graphs(3000, seed=6))
    role = f"{db.info.dbname}_reader"
    db.execute(f"ANALYZE g; CREATE ROLE {role}; GRANT SELECT ON g TO {role}; SET ROLE {role}")
    balls = [f"embedding <@ graph_ball('[[1,1,1,1]]', {radius})" for radius in (0, 1e9)]
    assert [estimate(db, ball) for ball in balls] == [1, 3000]
    db.execute(f"""
        RESET ROLE;
        ALTER TABLE g ENABLE ROW LEVEL SECURITY;
        CREATE POLICY most_rows ON g USING (id > 0);
        SET ROLE {role}
    """)
    assert [estimate(db, ball) for ball in balls] == [3000 * DEFAULT_SHARE] * 2
