"""The natural spellings of a search use the index, and answer as they do without the hooks."""

from types import SimpleNamespace

import graphs
import indexed
import numpy as np
import pytest
from indexed import last_scan, sequentially, uses_index
from psycopg import sql
from queries import failure, scalar

from harness.queries import plan_nodes, settings

ROWS = 3000


def fill(db, kind):
    """A table `t` with a column `g`, and the spellings of the distances to one query."""
    if kind == "labelgraph":
        graphs.create_table(db, graphs.random_graphs(ROWS, 0, most_nodes=5, directed=False))
        q = f"'{graphs.graph(list('aab'), [(0, 1, 'x'), (1, 2, 'y'), (0, 0, 'x')])}'::labelgraph"
        others = [f"ged(g, {q})", f"ged({q}, g, 2, 2)", f"g <-> ged_query({q}, 2, 1, 0.5)"]
    else:
        indexed.create_table(db, indexed.random_graphs(ROWS, 0), table="t")
        db.execute("ALTER TABLE t RENAME embedding TO g")
        q = indexed.random_query(1)
        others = [
            *[f"g @-> {q}", f"{q} <-@ g", f"subgraph_distance(g, {q})"],
            *[f"transport_distance({q}, g)", f"graph_edit_distance(g, {q}, 2, 0.5)"],
            *[f"g <-> graph_query({q}, 2)", f"g <-> (SELECT graph_query({q}, 0.5))"],
        ]
    db.execute("INSERT INTO t VALUES (-1, NULL); CREATE INDEX ON t USING graphhash (g); ANALYZE t")
    return SimpleNamespace(db=db, kind=kind, distances=[f"g <-> {q}", f"{q} <-> g", *others])


@pytest.fixture(scope="module", params=["labelgraph", "nodematrix"])
def filled(request, server):
    with server.create_database("planner") as db:
        yield fill(db, request.param)
    server.drop_database("planner")


@pytest.fixture
def t(filled):
    with filled.db.transaction(force_rollback=True):
        yield filled


def without_hooks(db, statement):
    with db.transaction(force_rollback=True):
        db.execute("SET LOCAL graphhash.enable_hooks = off")
        return sequentially(db, statement)


def check(db, statement, index=True):
    """Fail unless the planner's own choice gives the plain answer. Returns that."""
    expected = without_hooks(db, statement)
    assert not index or uses_index(db, statement), statement
    found = db.execute(statement, prepare=False).fetchall()
    assert found == expected if "ORDER BY" in statement else sorted(found) == sorted(expected)
    return found


def fifth(db, distance):
    return without_hooks(db, f"SELECT {distance} FROM t ORDER BY 1 OFFSET 4 LIMIT 1")[0][0]


def test_a_comparison_is_a_ball_with_the_same_edge(t):
    for distance in t.distances:
        edge = f"'{fifth(t.db, distance)!r}'"
        limits = [f"{edge}::float8", f"(SELECT {edge}::float8)", f"{edge}::real"]
        for limit in limits:
            inside = check(t.db, f"SELECT id FROM t WHERE {distance} < {limit}")
            within = check(t.db, f"SELECT id FROM t WHERE {limit} >= ({distance})")
            upon = check(t.db, f"SELECT id FROM t WHERE {distance} = {limit}")
            assert sorted(inside + upon) == sorted(within)
            assert "real" in limit or len(inside) < 5 <= len(within)


@pytest.mark.parametrize("limit", ["'NaN'", "'Infinity'", "'-Infinity'", "-1", "0", "NULL"])
def test_odd_limits_mean_what_they_did(t, limit):
    if t.kind == "labelgraph":
        t.db.execute("INSERT INTO t VALUES (-2, %s)", [graphs.graph(2, [(0, 1)], directed=True)])
    for operator in ["<", "<=", "=", ">"]:
        condition = f"{t.distances[0]} {operator} (SELECT {limit}::float8)"
        check(t.db, f"SELECT id FROM t WHERE id < 50 AND {condition}", index=False)


def test_comparisons_combine_as_they_did(t):
    first, last = (f"{d} <= {fifth(t.db, d)!r}" for d in (t.distances[0], t.distances[-1]))
    assert check(t.db, f"SELECT id FROM t WHERE {first} OR ({last} AND id > 9) OR id = 7")
    assert check(t.db, f"SELECT id FROM t WHERE NOT ({first}) AND id < 50", index=False)
    assert check(t.db, f"SELECT id FROM t WHERE ({first}) IS NULL", index=False) == [(-1,)]
    join = f"SELECT n, id FROM generate_series(1, 2) AS n LEFT JOIN t ON {first} AND n = 1"
    assert (2, None) in check(t.db, join)


def test_a_limit_that_few_rows_meet_ends_the_search(t):
    distance = t.distances[0]
    where = f"{distance} <= {fifth(t.db, distance)!r}"
    found = check(t.db, f"SELECT {distance} FROM t WHERE {where} ORDER BY 1 LIMIT 1000")
    assert last_scan(t.db)["heap_rows_fetched"] < len(found) + ROWS // 5


@pytest.mark.parametrize("few", ["a", "b"])
def test_a_join_on_a_distance_searches_from_the_side_with_few_rows(t, few):
    join = f"SELECT a.id, b.id FROM t AS a JOIN t AS b ON a.g <-> b.g < 1 WHERE {few}.id IN (5, 8)"
    assert {(5, 5), (8, 8)} <= set(check(t.db, join))
    assert last_scan(t.db)["heap_rows_fetched"] < ROWS


def test_functions_order_a_scan_and_other_keys_break_ties(t):
    for distance in t.distances:
        check(t.db, f"SELECT {distance} FROM t ORDER BY 1 LIMIT 10")
        check(t.db, f"SELECT id FROM t ORDER BY {distance}, id DESC LIMIT 10")
        check(t.db, f"SELECT id FROM t WHERE id < 50 ORDER BY {distance} DESC, id", index=False)


def test_a_function_stays_exact_beside_an_approximate_search(db):
    indexed.create_indexed(db, list(np.random.default_rng(0).random((ROWS, 8, 16), "f4")), 16)
    query = indexed.literal(np.random.default_rng(1).random((8, 16), "f4"))
    function = f"SELECT id FROM g ORDER BY transport_distance(embedding, {query}) LIMIT 10"
    exact = check(db, function)
    assert db.execute(function, prepare=True).fetchall() == exact
    db.execute("SET graphhash.candidates = 1")
    assert db.execute(function, prepare=True).fetchall() == check(db, function) == exact
    assert (
        db.execute(f"SELECT id FROM g ORDER BY embedding <-> {query} LIMIT 10").fetchall() != exact
    )


def test_breaking_ties_is_no_less_exact_for_using_the_index(db):
    indexed.create_indexed(db, list(np.random.default_rng(0).random((ROWS, 8, 16), "f4")), 16)
    query = indexed.literal(np.random.default_rng(1).random((8, 16), "f4"))
    # From 17 on, the planner itself uses the index for this, under the session's settings.
    db.execute(f"SET graphhash.candidates = {int(db.info.server_version < 170000)}")
    check(db, f"SELECT id FROM g ORDER BY embedding <-> {query}, id LIMIT 10")


def test_a_query_of_another_width_fails_only_if_a_row_is_compared_with_it(db):
    indexed.create_indexed(db, indexed.random_graphs(ROWS, 0))
    db.execute("""CREATE TABLE asked AS SELECT embedding AS q FROM g WHERE id = 5;
                  ALTER TABLE asked ALTER q TYPE nodematrix; INSERT INTO asked VALUES ('[[1]]');
                  ANALYZE; SET enable_seqscan = off""")
    join = "SELECT id FROM asked JOIN g ON embedding <-> q < 1"
    assert check(db, f"{join} AND node_dims(q) + id >= 4 + id")
    assert "width" in failure(db, join).message_primary
    order = (
        "SELECT id FROM g WHERE id + 0 < {} ORDER BY transport_distance(embedding, '[[1]]') LIMIT 1"
    )
    assert check(db, order.format(0)) == []
    assert "width" in failure(db, order.format(9)).message_primary


def test_an_equality_with_a_column_can_still_be_hashed(t):
    check(
        t.db,
        f"""SELECT count(*) FROM generate_series(1, 3) AS r
            FULL JOIN (SELECT * FROM t WHERE id < 50) AS t ON {t.distances[0]} = r::float8""",
        index=False,
    )


def test_the_setting_turns_the_rewriting_off(t):
    t.db.execute("SET LOCAL graphhash.enable_hooks = off; SET LOCAL enable_seqscan = off")
    assert not uses_index(t.db, f"SELECT id FROM t WHERE {t.distances[0]} < 1")


def test_a_stored_graph_can_be_the_query(t):
    assert check(t.db, "SELECT id FROM t ORDER BY g <-> (SELECT g FROM t WHERE id = 5), id LIMIT 3")
    lateral = """SELECT near.id FROM t AS q,
                 LATERAL (SELECT id FROM t ORDER BY g <-> q.g, id LIMIT 3) AS near WHERE q.id = 5"""
    assert check(t.db, lateral)


def test_a_generic_plan_has_the_ball(t):
    distance = t.distances[0]
    edge = fifth(t.db, distance)
    expected = {
        limit: sorted(without_hooks(t.db, f"SELECT id FROM t WHERE {distance} < {limit!r}"))
        for limit in (edge, edge + 1)
    }
    t.db.execute(f"PREPARE near (float8) AS SELECT id FROM t WHERE {distance} < $1")
    with settings(t.db, {"plan_cache_mode": "force_generic_plan"}):
        assert uses_index(t.db, "EXECUTE near (1)")
        for limit, rows in expected.items():
            assert sorted(t.db.execute(f"EXECUTE near ({limit!r})")) == rows
    t.db.execute("DEALLOCATE near")


def test_a_volatile_limit_is_left_alone(t):
    t.db.execute("CREATE SEQUENCE calls")
    t.db.execute(f"SELECT FROM t WHERE {t.distances[0]} < nextval('calls') - 1e6")
    assert scalar(t.db, "SELECT currval('calls')") == ROWS + 1


@pytest.mark.parametrize("definition", ["(({}))", "(id) WHERE {} < 5"])
def test_an_index_on_the_distance_itself_is_still_used(t, definition):
    t.db.execute(f"CREATE INDEX by_distance ON t {definition.format(t.distances[0])}")
    t.db.execute("SET LOCAL enable_seqscan = off")
    nodes = plan_nodes(t.db, sql.SQL(f"SELECT id FROM t WHERE {t.distances[0]} < 1"))
    assert nodes[-1]["Index Name"] == "by_distance"


def test_partitions_by_distance_are_still_pruned(db):
    db.execute("""CREATE TABLE p (g labelgraph) PARTITION BY RANGE ((g <-> 'CC'));
                  CREATE TABLE near PARTITION OF p FOR VALUES FROM (0) TO (5);
                  CREATE TABLE far PARTITION OF p FOR VALUES FROM (5) TO (MAXVALUE)""")
    nodes = plan_nodes(db, sql.SQL("SELECT FROM p WHERE g <-> 'CC' < 1"))
    assert [node["Relation Name"] for node in nodes if "Relation Name" in node] == ["near"]


def test_partitions_get_it_all_in_a_sessions_first_query(server, db):
    graphs.create_table(db, graphs.random_graphs(ROWS, 0, most_nodes=5, directed=False))
    db.execute("CREATE TABLE p (LIKE t) PARTITION BY HASH (id)")
    for part in range(3):
        db.execute(f"CREATE TABLE p{part} (g labelgraph, id bigint NOT NULL)")
        db.execute(f"""ALTER TABLE p ATTACH PARTITION p{part}
                       FOR VALUES WITH (MODULUS 3, REMAINDER {part})""")
    db.execute("INSERT INTO p TABLE t; CREATE INDEX ON p USING graphhash (g); ANALYZE")
    for statement in [
        "SELECT p.id FROM p JOIN t ON p.g <-> t.g <= 1 WHERE t.id = 5",
        "SELECT id FROM p ORDER BY ged(g, (SELECT g FROM t WHERE id = 5)), id LIMIT 5",
    ]:
        with server.connect(db.info.dbname) as fresh:
            assert uses_index(fresh, statement)
            assert check(fresh, statement)


def test_a_filter_that_rejects_most_rows_comes_before_their_bounds(db):
    indexed.create_indexed(db, indexed.random_graphs(ROWS, 0))
    nearest = indexed.distances_to(indexed.random_query(1))[0]
    assert len(indexed.check_search(db, nearest, where="id + 0 < 5", limit=10)) == 5
    assert last_scan(db)["copies_read"] < ROWS // 10
