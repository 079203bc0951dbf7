"""Index scans as the executor drives them: rescans, cursors, locks, snapshots and workers."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from indexed import (
    FORCED,
    check_index,
    check_search,
    create_indexed,
    create_table,
    distances_to,
    last_scan,
    random_graphs,
    random_query,
    sequentially,
    through_index,
    uses_index,
)
from psycopg import sql
from queries import failure, scalar

from graphhash import load
from harness import wait_until
from harness.queries import plan_nodes, settings

QUERY = random_query(2)
NEAREST = f"SELECT id FROM g ORDER BY embedding <-> {QUERY}"


@pytest.fixture
def nearest(db):
    """The rows of `NEAREST`, which has no ties and in `db` uses the index."""
    create_indexed(db, [*random_graphs(1500, seed=1), None])
    db.execute("SET enable_seqscan = off; SET enable_sort = off; SET jit = off")
    assert uses_index(db, NEAREST)
    return sequentially(db, NEAREST)


@pytest.fixture
def other(server, db):
    with server.connect(db.info.dbname) as connection:
        yield connection


@pytest.mark.usefixtures("nearest")
def test_a_lateral_join_searches_afresh_for_each_outer_row(db):
    create_table(db, [None, *random_graphs(9, seed=3, nodes=(1, 200)), None], table="queries")
    for distance in distances_to("q.embedding", "g.embedding"):
        inner = f"SELECT {distance} AS distance FROM g ORDER BY 1 LIMIT 2"
        join = f"SELECT q.id, distance FROM queries AS q, LATERAL ({inner}) AS n ORDER BY 1, 2"
        assert through_index(db, join) == sequentially(db, join)
    join = """SELECT q.id, g.id FROM queries AS q
              JOIN g ON g.embedding <@ graph_ball(q.embedding, 30 * q.id) ORDER BY 1, 2"""
    assert through_index(db, join) == sequentially(db, join) != []


@pytest.mark.usefixtures("nearest")
def test_a_merge_join_may_rely_on_the_order(db):
    db.execute("INSERT INTO g SELECT id + 2000, embedding FROM g WHERE id < 100")
    side = f"(SELECT id, embedding <-> {QUERY} AS distance FROM g ORDER BY 2)"
    join = f"SELECT a.id, b.id FROM {side} AS a JOIN {side} AS b USING (distance)"
    db.execute("SET enable_hashjoin = off; SET enable_nestloop = off; SET enable_material = off")
    assert sorted(through_index(db, join)) == sorted(sequentially(db, join))


def test_cursors_interleave_scroll_and_outlive_their_transaction(db, nearest):
    with db.transaction():
        db.execute(f"DECLARE held CURSOR WITH HOLD FOR {NEAREST}")
        db.execute(f"DECLARE scrolling SCROLL CURSOR FOR {NEAREST}")
        assert db.execute("FETCH 5 FROM held").fetchall() == nearest[:5]
        assert db.execute("FETCH 20 FROM scrolling").fetchall() == nearest[:20]
        assert db.execute("FETCH 5 FROM held").fetchall() == nearest[5:10]
        assert db.execute("FETCH BACKWARD 3 FROM scrolling").fetchall() == nearest[18:15:-1]
        assert db.execute("FETCH LAST FROM scrolling").fetchall() == nearest[-1:]
    assert db.execute("FETCH ALL FROM held").fetchall() == nearest[10:]


def test_a_cursor_survives_the_rollback_of_the_savepoint_that_started_it(db, nearest):
    notices = []
    db.add_notice_handler(notices.append)
    with db.transaction():
        db.execute(f"DECLARE c CURSOR FOR {NEAREST}; SAVEPOINT s")
        assert db.execute("FETCH 5 FROM c").fetchall() == nearest[:5]
        failure(db, f"SELECT 1 / (id - {nearest[3][0]}) FROM ({NEAREST}) AS n")
        db.execute("ROLLBACK TO s")
        assert db.execute("FETCH 50 FROM c").fetchall() == nearest[5:55]
    assert notices == []  # a leaked pin or descriptor is a warning


def test_a_cursor_keeps_its_snapshot_while_its_own_transaction_rewrites_the_index(db, nearest):
    with db.transaction():
        db.execute(f"DECLARE c CURSOR FOR {NEAREST}")
        assert db.execute("FETCH 5 FROM c").fetchall() == nearest[:5]
        db.execute(f"UPDATE g SET embedding = {QUERY} WHERE id % 2 = 0")
        load(db, "g", random_graphs(4000, seed=4), first_id=2000)
        assert db.execute("FETCH ALL FROM c").fetchall() == nearest[5:]


def test_a_statement_does_not_meet_the_rows_that_it_writes(db, nearest):
    everything = "embedding <@ graph_ball('[[0,0,0,0]]', 'Infinity')"
    update = f"UPDATE g SET embedding = ARRAY[id, 1, 1, 1] WHERE {everything}"
    assert uses_index(db, update)
    assert db.execute(update).rowcount == len(nearest) - 1
    assert check_index(db) == len(nearest)


def test_for_update_rechecks_a_row_that_changed_while_it_waited(db, other, nearest):
    (moved,), (kept,) = nearest[:2]
    radius = scalar(db, f"SELECT embedding <-> {QUERY} FROM g WHERE id = %s", nearest[9][0])
    ball = f"embedding <@ graph_ball({QUERY}, {radius!r})"
    locking = f"SELECT id FROM g WHERE {ball} ORDER BY embedding <-> {QUERY} FOR UPDATE"
    assert uses_index(db, locking)
    with ThreadPoolExecutor() as pool, other.transaction():
        other.execute("UPDATE g SET embedding = '[[99,99,99,99]]' WHERE id = %s", [moved])
        other.execute("UPDATE g SET id = -1 WHERE id = %s", [kept])
        waiting = pool.submit(db.execute, locking)
        blockers = f"SELECT pg_blocking_pids({db.info.backend_pid})"
        wait_until(lambda: scalar(other, blockers), "the row lock")
    assert waiting.result().fetchall() == [(-1,), *nearest[2:10]]


def test_skip_locked_moves_on_to_the_next_nearest(db, other, nearest):
    with other.transaction():
        other.execute(f"{NEAREST} LIMIT 3 FOR UPDATE")
        assert through_index(db, f"{NEAREST} LIMIT 3 FOR UPDATE SKIP LOCKED") == nearest[3:6]


@pytest.mark.usefixtures("nearest")
def test_serializable_notices_a_row_inserted_into_a_ball_that_was_read(db, other):
    other.execute("SET enable_seqscan = off")
    vacant = "SELECT count(*) FROM g WHERE embedding <@ graph_ball('[[50,50,50,50]]', 1)"
    for session in (db, other):
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        assert uses_index(session, vacant)
        assert scalar(session, vacant) == 0
    db.execute("INSERT INTO g VALUES (-1, '[[50,50,50,50]]'); COMMIT")
    assert failure(other, "INSERT INTO g VALUES (-2, '[[50,50,50,50]]')").sqlstate == "40001"


def test_an_old_snapshot_sees_its_own_rows_after_a_vacuum(db, other, nearest):
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    other.execute(f"UPDATE g SET embedding = {QUERY} WHERE id % 2 = 0")
    other.execute("DELETE FROM g WHERE id % 3 = 0")
    other.execute("VACUUM g")
    assert through_index(db, NEAREST) == nearest


def test_a_snapshot_is_too_old_only_for_a_table_that_has_changed(db, new_cluster):
    if db.info.server_version >= 170000:
        pytest.skip("old_snapshot_threshold was removed in PostgreSQL 17")
    cluster = new_cluster({"old_snapshot_threshold": 0})
    with cluster.create_database("d") as reader, cluster.connect("d") as writer:
        for table in ("g", "grown", "thinned"):
            create_indexed(writer, random_graphs(100, seed=5), table=table)
        writer.execute("DELETE FROM thinned WHERE id = 0")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = through_index(reader, NEAREST)
        # One index changes. In the other table, a page changes on which a search misses a row.
        writer.execute(f"INSERT INTO grown VALUES (100, {QUERY}); DELETE FROM thinned WHERE id = 1")
        writer.execute("SELECT pg_sleep(5.1)")  # a threshold of 0 is five seconds
        writer.execute("VACUUM grown, thinned")
        assert through_index(reader, NEAREST) == before
        assert len(before) == 100
        for table in ("grown", "thinned"):
            with pytest.raises(psycopg.Error, match="snapshot too old"):
                through_index(reader, NEAREST.replace("FROM g", f"FROM {table}"))


@pytest.mark.usefixtures("nearest")
def test_parallel_workers_search_the_index_for_their_own_outer_rows(db):
    create_table(db, random_graphs(100, seed=6), table="queries")
    db.execute("ALTER TABLE queries DROP CONSTRAINT queries_pkey, SET (parallel_workers = 2)")
    db.execute("ANALYZE")
    join = "SELECT q.id, g.id FROM queries AS q JOIN g ON g.embedding <@ graph_ball(q.embedding, 3)"
    parallel = {
        "enable_seqscan": "on",
        "parallel_setup_cost": "0",
        "parallel_tuple_cost": "0",
        "parallel_leader_participation": "off",
    }
    expected = sequentially(db, join)
    with settings(db, parallel):
        assert plan_nodes(db, sql.SQL(join))[0]["Node Type"] == "Gather"
        assert uses_index(db, join)
        assert sorted(db.execute(join)) == sorted(expected) != []


@pytest.mark.usefixtures("nearest")
def test_row_security_hides_rows_without_shortening_the_answer(db):
    role = f"{db.info.dbname}_reader"
    db.execute(f"""
        CREATE ROLE {role};
        GRANT SELECT ON g TO {role};
        ALTER TABLE g ENABLE ROW LEVEL SECURITY;
        CREATE POLICY some_rows ON g USING (id % 50 = 0);
        SET ROLE {role}
    """)
    ball = f"embedding <@ graph_ball({QUERY}, 1e6)"
    for where in ["true", ball]:
        found = check_search(db, f"embedding <-> {QUERY}", where=where, limit=10)
        assert [i % 50 for i in found] == [0] * 10
    with settings(db, FORCED):
        assert not uses_index(db, f"SELECT id FROM g WHERE {ball}")


@pytest.mark.usefixtures("nearest")
def test_scans_count_in_the_cumulative_statistics(db):
    counts = """SELECT pg_stat_get_xact_numscans(i), pg_stat_get_xact_tuples_returned(i)
                FROM CAST('g_index' AS regclass) AS i"""
    inner = "SELECT FROM g ORDER BY g.embedding <-> q.embedding LIMIT 7"
    with db.transaction():
        db.execute(f"SELECT FROM g AS q, LATERAL ({inner}) AS n WHERE q.id < 3")
        assert db.execute(counts).fetchall() == [(3, 21)]
    reported = "SELECT idx_scan = 3 FROM pg_stat_user_indexes WHERE indexrelname = 'g_index'"
    wait_until(lambda: scalar(db, reported), "the statistics to be published")


def test_last_scan_tells_the_work_of_the_latest_statement_alone(db, nearest):
    assert db.execute("SELECT FROM graphhash_last_scan()").rowcount == 0
    through_index(db, NEAREST)
    everything = last_scan(db)
    assert everything["signatures_read"] == everything["heap_rows_fetched"] == len(nearest)
    assert everything["assignments_solved"] == len(nearest) - 1
    assert everything["device"] == "cpu"

    through_index(db, f"{NEAREST} LIMIT 3")
    few = last_scan(db)
    assert 1 <= few["buckets_read"] <= everything["buckets_read"]
    assert 3 <= few["assignments_solved"] <= few["heap_rows_fetched"] < len(nearest) / 10
    sequentially(db, NEAREST)
    assert last_scan(db) == few


def test_every_page_that_a_scan_finds_in_memory_counts_as_a_hit(db, nearest):
    payloads = 0
    for _ in range(10):
        through_index(db, NEAREST)
        payloads += last_scan(db)["copies_read"]
    hits = "SELECT idx_blks_hit FROM pg_statio_user_indexes WHERE indexrelname = 'g_index'"
    wait_until(lambda: scalar(db, hits) >= payloads, "the statistics to be published", timeout=20)
