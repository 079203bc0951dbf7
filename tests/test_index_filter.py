"""A scan tests the query's filter before it solves a row, and solves no row for the select list."""

from concurrent.futures import ThreadPoolExecutor

import graphs
import indexed
import pytest
from indexed import FORCED, check_search, last_scan, through_index
from queries import scalar
from test_edit_distance import HOPELESS

from harness.cluster import wait_until
from harness.queries import settings


@pytest.fixture(params=["labelgraph", "nodematrix"])
def search(request, db):
    """The key and a ball of a search in a table `t`."""
    if request.param == "labelgraph":
        graphs.create_indexed(db, graphs.random_graphs(2000, 0, most_nodes=5, directed=False))
        key, ball = "g <-> 'CC'", "g <@ ged_ball('CC', 99)"
    else:
        indexed.create_indexed(db, indexed.random_graphs(2000, 0), table="t")
        query = indexed.random_query(1)
        key, ball = f"embedding <-> {query}", f"embedding <@ graph_ball({query}, 1e9)"
    db.execute("ALTER TABLE t ADD tag int; UPDATE t SET tag = nullif(id % 400, 1)")
    db.execute("VACUUM ANALYZE t")
    return key, ball


def solved(db, key, where):
    ids = check_search(db, key, where=where, limit=10, table="t")
    assert len(ids) == 5
    return last_scan(db)["assignments_solved"]


@pytest.mark.parametrize(
    "where",
    ["tag = 7", "tag IS NULL", "tag::text = '7'", "tag = (SELECT 7)", "to_jsonb(t)->>'tag' = '7'"],
)
def test_a_row_that_the_filter_rejects_is_not_solved(db, search, where):
    assert solved(db, search[0], where) < 50
    db.execute("SET graphhash.enable_hooks = off")
    assert solved(db, search[0], where) >= 2000


def test_a_ball_is_filtered_early_in_either_kind_of_scan(db, search):
    for scan in graphs.SCANS.values():
        with settings(db, scan):
            assert db.execute(f"SELECT FROM t WHERE {search[1]} AND tag = 7").rowcount == 5
            assert last_scan(db)["assignments_solved"] == 5


def test_each_rescan_has_its_own_filter(db, search):
    statement = f"""SELECT n, near.tag FROM generate_series(2, 6) AS n, LATERAL
                    (SELECT tag FROM t WHERE tag = n ORDER BY {search[0]} LIMIT 1) AS near"""
    assert through_index(db, statement) == [(n, n) for n in range(2, 7)]


def test_explain_counts_the_rows_removed(db, search):
    statement = (
        f"EXPLAIN (ANALYZE, FORMAT json) SELECT id FROM t WHERE tag = 7 ORDER BY {search[0]}"
    )
    with settings(db, FORCED):
        assert scalar(db, statement)[0]["Plan"]["Rows Removed by Filter"] == 1995


def spy_on(db, volatility="VOLATILE", cost=100):
    """Creates `spy(id)`, which is true, and returns the list of the ids that it will be given."""
    db.execute(f"""CREATE FUNCTION spy(id bigint) RETURNS boolean LANGUAGE plpgsql {volatility}
                   COST {cost} AS 'BEGIN RAISE NOTICE ''%'', id; RETURN true; END'""")
    seen = []
    db.add_notice_handler(lambda notice: seen.append(int(notice.message_primary)))
    return seen


def hide_rows(db, policy):
    reader = f"reader_of_{db.info.dbname}"
    db.execute(f"""ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING ({policy});
                   CREATE ROLE {reader}; GRANT SELECT ON t TO {reader}; SET ROLE {reader}""")


@pytest.mark.parametrize("cost", [2, 10000])
def test_a_volatile_filter_runs_once_for_each_row(db, search, cost):
    seen = spy_on(db, cost=cost)
    rows = through_index(db, f"SELECT id FROM t WHERE tag = 7 AND spy(id) ORDER BY {search[0]}")
    assert sorted(seen) == sorted(n for (n,) in rows) == list(range(7, 2000, 400))


@pytest.mark.parametrize("search", ["nodematrix"], indirect=True)
def test_a_volatile_filter_sees_only_the_matrices_that_are_returned(db, search):
    seen = spy_on(db)
    rows = through_index(db, f"SELECT id FROM t WHERE spy(id) ORDER BY {search[0]} LIMIT 3")
    assert seen == [n for (n,) in rows]


def test_a_bitmap_scan_runs_a_volatile_subquery_once_for_each_row(db, search):
    seen = spy_on(db)
    with settings(db, graphs.SCANS["bitmap"]):
        db.execute(f"SELECT FROM t WHERE {search[1]} AND (SELECT spy(id))")
    assert sorted(seen) == list(range(2000))


def test_a_filter_sees_no_row_that_another_index_excludes(db):
    db.execute("""
        CREATE TABLE t AS SELECT graph_from_smiles(repeat('C', 1 + n % 19)) AS g, n % 20 AS tag,
            repeat('x', 500) FROM generate_series(1, 7600) AS n;
        CREATE INDEX ON t USING graphhash (g); CREATE INDEX ON t (tag); ANALYZE t""")
    statement = "SELECT count(*) FROM t WHERE tag = 5 AND g <@ ged_ball('CCC', 0) AND 10 / tag > 0"
    with settings(db, graphs.SCANS["bitmap"] | {"cpu_tuple_cost": "1"}):
        assert "BitmapAnd" in str(db.execute(f"EXPLAIN {statement}").fetchall())
        assert scalar(db, statement) == 20


def test_a_row_updated_under_a_lock_is_filtered_again(server, db, search):
    with server.connect(db.info.dbname) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN; UPDATE t SET tag = 8 WHERE id = 7")
        statement = f"SELECT id FROM t WHERE tag = 7 ORDER BY {search[0]} FOR UPDATE"
        rows = pool.submit(through_index, db, statement)
        wait_until(
            lambda: other.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount, "a lock"
        )
        other.execute("COMMIT")
        assert sorted(n for (n,) in rows.result()) == list(range(407, 2000, 400))


@pytest.mark.parametrize(
    "policy", ["random() < 0", "EXISTS (SELECT FROM pg_am WHERE oid::bigint = -1 - id)"]
)
def test_the_work_done_tells_nothing_of_hidden_rows(db, search, policy):
    hide_rows(db, policy)
    work = []
    for tag in (7, 777):
        assert through_index(db, f"SELECT id FROM t WHERE tag = {tag} ORDER BY {search[0]}") == []
        work.append(last_scan(db))
    assert work[0] == work[1]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_filter_never_sees_a_row_that_a_policy_hides(db, search, is_indexed):
    key, ball = search
    policy = ball.replace("99", "4").replace("1e9", "15") if is_indexed else "tag < 50"
    visible = {n for (n,) in db.execute(f"SELECT id FROM t WHERE {policy}")}
    seen = spy_on(db, "STABLE", 0.001)
    hide_rows(db, policy)
    through_index(db, f"SELECT id FROM t WHERE spy(id) ORDER BY {key}")
    assert set(seen) == visible and 0 < len(visible) < 2000


@pytest.mark.parametrize(
    "where", ["id + 0 = 1", "id + random() >= 1", "(SELECT count(*) FROM pg_am HAVING id = 1) > 0"]
)
def test_a_hopeless_row_that_the_filter_rejects_holds_up_nothing(db, where):
    graphs.create_indexed(db, [HOPELESS[0], graphs.graph(0)])
    db.execute("SET statement_timeout = '20s'")
    statement = f"SELECT id, g <-> '{HOPELESS[1]}' FROM t WHERE {where} ORDER BY 2 LIMIT 1"
    assert through_index(db, statement) == [(1, 270)]


def test_the_select_list_takes_the_distance_from_the_scan(db):
    """The index's copy of the graph is made to differ from the table's, to tell the two apart."""
    db.execute("""
        CREATE FUNCTION shifting(text) RETURNS labelgraph LANGUAGE plpgsql IMMUTABLE
            AS 'BEGIN RETURN $1 || current_setting(''test.tail''); END';
        CREATE TABLE t AS SELECT 'CC' AS smiles; SET test.tail = '';
        CREATE INDEX ON t USING graphhash (shifting(smiles)); SET test.tail = 'O'""")
    keys = "shifting(smiles) <-> 'C', shifting(smiles) <-> 'CN', ged(shifting(smiles), 'C', 3)"
    assert through_index(db, f"SELECT {keys} FROM t ORDER BY 1") == [(2, 3, 12)]
