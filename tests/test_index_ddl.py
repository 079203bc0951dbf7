"""Creating and rebuilding the index, on every kind of table and column."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from indexed import (
    check_index,
    check_search,
    create_indexed,
    create_table,
    index_info,
    last_scan,
    random_graphs,
    random_query,
    through_index,
)
from queries import failure, scalar

from graphhash import load
from harness import wait_until

GRAPHS = [None, *random_graphs(999, seed=1)]
CHECK = "SELECT graphhash_check('g_index')"
CREATE_INDEX = "CREATE INDEX g_index ON g USING graphhash (embedding)"


@pytest.mark.parametrize("graphs", [[], [None], [None] * 2000])
def test_a_table_with_no_graph_yet_can_be_indexed(db, graphs):
    create_indexed(db, graphs)
    assert check_index(db) == len(graphs)
    load(db, "g", GRAPHS, first_id=len(graphs))
    assert check_index(db) == scalar(db, CHECK) == len(graphs) + 1000


def test_an_index_needs_a_declared_width_and_says_how_to_declare_it(db):
    db.execute('CREATE TABLE "G" ("My graph" nodematrix)')
    create = 'CREATE INDEX ON "G" USING graphhash ("My graph")'
    error = failure(db, create)
    assert error.sqlstate == "42P17"
    fix = error.message_hint.removeprefix("Run ").partition(", where")[0]
    assert fix == 'ALTER TABLE public."G" ALTER COLUMN "My graph" TYPE nodematrix(D)'
    db.execute(fix.replace("(D)", "(4)"))
    db.execute(create)

    db.execute("CREATE TABLE arrays (a real[])")
    error = failure(db, "CREATE INDEX ON arrays USING graphhash ((a::nodematrix))")
    assert "Cast the expression to nodematrix(D)" in error.message_hint


def test_what_the_index_cannot_hold_is_refused_with_the_limit(db):
    create_indexed(db, GRAPHS)
    db.execute("CREATE TABLE wide (embedding nodematrix(4097))")
    error = failure(db, "CREATE INDEX ON wide USING graphhash (embedding)")
    assert error.sqlstate == "54000"
    assert "up to 4096, not 4097" in error.message_primary
    error = failure(db, "INSERT INTO g VALUES (-1, array_fill(1, '{8193,4}'))")
    assert error.sqlstate == "54000"
    assert "at most 8192" in error.message_primary
    assert "g_index" in error.message_detail
    assert check_index(db) == 1000


def test_the_index_keeps_its_width_when_the_column_loses_its_own(db):
    create_indexed(db, GRAPHS)
    insert = "INSERT INTO g VALUES (-1, '[[1,2,3,4,5]]')"
    assert failure(db, insert).message_primary == "nodematrix has width 5, but width 4 is required"
    db.execute("ALTER TABLE g ALTER embedding TYPE nodematrix")
    message = 'index "g_index" has width 4, but the matrix has width 5'
    assert failure(db, insert).message_primary == message
    assert check_index(db) == 1000


def test_options_are_checked_and_unsupported_features_refused(db):
    create_table(db, GRAPHS)
    db.execute(f"{CREATE_INDEX} WITH (hash = 'sorted')")
    assert index_info(db)["hash"] == "sorted"
    for statement, sqlstate in [
        ("ALTER INDEX g_index SET (hash = 'md5')", "22023"),
        ("CREATE INDEX ON g USING graphhash (embedding) WITH (lists = 10)", "22023"),
        ("CREATE UNIQUE INDEX ON g USING graphhash (embedding)", "0A000"),
        ("CREATE INDEX ON g USING graphhash (embedding, embedding)", "0A000"),
        ("CREATE INDEX ON g USING graphhash (embedding) INCLUDE (id)", "0A000"),
        ("CREATE INDEX ON g USING graphhash (embedding DESC)", "0A000"),
        ("CLUSTER g USING g_index", "0A000"),
    ]:
        assert failure(db, statement).sqlstate == sqlstate, statement
    db.execute("ALTER INDEX g_index RESET (hash)")
    assert check_index(db) == 1000


def test_amvalidate_accepts_our_operator_class_and_not_a_misnumbered_one(db):
    db.execute("""
        CREATE OPERATOR CLASS misnumbered FOR TYPE nodematrix USING graphhash AS
            OPERATOR 2 <-> (nodematrix, nodematrix) FOR ORDER BY float_ops;
        CREATE OPERATOR CLASS reversed FOR TYPE integer USING graphhash AS OPERATOR 1 >
    """)
    classes = """SELECT opcname, amvalidate(c.oid), pg_current_xact_id_if_assigned()
                 FROM pg_opclass AS c JOIN pg_am AS a ON a.oid = opcmethod
                 WHERE amname = 'graphhash' ORDER BY 1"""
    # With no transaction id, as on a standby.
    found = db.execute(classes).fetchall()
    assert len(found) == 19
    assert found == [(name, name.endswith("_ops"), None) for name, _, _ in found]


@pytest.mark.parametrize(
    "rebuild",
    [
        "REINDEX INDEX g_index",
        "REINDEX INDEX CONCURRENTLY g_index",
        "VACUUM FULL g",
        "CLUSTER g USING g_pkey",
        "ALTER TABLE g SET UNLOGGED",
        "ALTER TABLE g ADD noise float8 DEFAULT random()",
        "BEGIN; TRUNCATE g; INSERT INTO g VALUES (0, '[[1,2,3,4]]'); ROLLBACK",
    ],
)
def test_a_session_goes_on_inserting_after_the_index_is_rebuilt(db, rebuild):
    create_indexed(db, [])
    load(db, "g", GRAPHS)
    db.execute("DELETE FROM g WHERE id % 2 = 1")
    db.execute(rebuild)
    load(db, "g", GRAPHS, first_id=1000)
    assert check_index(db) == scalar(db, CHECK) == 1500


@pytest.mark.parametrize(
    "create",
    [
        "CREATE INDEX CONCURRENTLY g_index ON g USING graphhash (embedding)",
        "REINDEX INDEX CONCURRENTLY g_index",
    ],
)
def test_a_concurrent_build_takes_in_the_rows_written_during_it(db, server, create):
    # The predicate holds the build at its first row, for as long as `db` has the lock.
    create_table(db, GRAPHS)
    db.execute("""
        CREATE FUNCTION gate(bigint) RETURNS bool IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END'
    """)
    if create.startswith("CREATE"):
        create += " WHERE gate(id)"
    else:
        db.execute(f"{CREATE_INDEX} WHERE gate(id)")
    db.execute("SELECT pg_advisory_lock(1)")
    with server.connect(db.info.dbname) as builder, ThreadPoolExecutor() as pool:
        blockers = f"SELECT pg_blocking_pids({builder.info.backend_pid})"
        build = pool.submit(builder.execute, create)
        wait_until(lambda: scalar(db, blockers), "the build to start")
        load(db, "g", GRAPHS, first_id=1000)
        db.execute(f"UPDATE g SET embedding = {random_query(2)} WHERE id < 100")
        db.execute("DELETE FROM g WHERE id % 10 = 0")
        db.execute("SELECT pg_advisory_unlock(1)")
        build.result()
    assert check_index(db, where="gate(id)") == scalar(db, CHECK) == 1800


def test_partial_indexes_on_a_cast_serve_a_column_of_mixed_widths(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix)")
    for first_id in (0, 1000):
        load(db, "g", random_graphs(300, seed=first_id, width=4), first_id=first_id)
        load(db, "g", random_graphs(200, seed=first_id, width=7), first_id=first_id + 500)
        for width in (4, 7):
            db.execute(f"""
                CREATE INDEX IF NOT EXISTS g_{width} ON g
                USING graphhash ((embedding::nodematrix({width})))
                WHERE node_dims(embedding) = {width}
            """)
    db.execute("ANALYZE g")
    for width, rows in [(4, 600), (7, 400)]:
        column, where = f"embedding::nodematrix({width})", f"node_dims(embedding) = {width}"
        assert check_index(db, column=column, where=where, width=width) == rows
        assert scalar(db, f"SELECT graphhash_check('g_{width}')") == rows


def test_an_expression_index_searches_a_column_of_arrays(db):
    create_table(db, GRAPHS)
    db.execute("ALTER TABLE g ALTER embedding TYPE real[]")
    db.execute("CREATE INDEX g_index ON g USING graphhash ((embedding::nodematrix(4)))")
    db.execute("UPDATE g SET embedding = embedding[1:2] WHERE id % 2 = 0")
    assert check_index(db, column="embedding::nodematrix(4)") == scalar(db, CHECK) == 1000


def test_a_domain_may_declare_the_width(db):
    db.execute("""
        CREATE DOMAIN graph AS nodematrix(4);
        CREATE DOMAIN small_graph AS graph CHECK (node_count(VALUE) < 50);
        CREATE TABLE g (id bigint, embedding small_graph)
    """)
    db.execute(CREATE_INDEX)
    load(db, "g", GRAPHS)
    db.execute("ANALYZE g")
    assert check_index(db) == scalar(db, CHECK) == 1000


def test_partitions_are_searched_as_one_and_their_work_is_summed(db):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix(4)) PARTITION BY RANGE (id)")
    db.execute("CREATE TABLE low PARTITION OF g FOR VALUES FROM (0) TO (300)")
    db.execute(CREATE_INDEX)
    db.execute("CREATE TABLE vacant PARTITION OF g FOR VALUES FROM (-10) TO (0)")
    db.execute("CREATE TABLE high (dropped int, embedding nodematrix(4), id bigint)")
    db.execute("ALTER TABLE high DROP dropped; ALTER TABLE g ATTACH PARTITION high DEFAULT")
    load(db, "g", GRAPHS)
    db.execute("UPDATE g SET id = id + 1000 WHERE id < 50")
    db.execute("VACUUM g")
    assert check_index(db) == 1000
    through_index(db, f"SELECT id FROM g ORDER BY embedding <-> {random_query(2)}")
    assert last_scan(db)["heap_rows_fetched"] == 1000
    assert scalar(db, "SELECT graphhash_check('high_embedding_idx')") == 750


def test_a_temporary_table_is_indexed_in_local_buffers(db):
    db.execute("SET temp_buffers = '800kB'")
    db.execute("CREATE TEMP TABLE g (id bigint, embedding nodematrix(4))")
    load(db, "g", random_graphs(4000, seed=2))
    db.execute(CREATE_INDEX)
    load(db, "g", GRAPHS, first_id=4000)
    db.execute("DELETE FROM g WHERE id % 2 = 0")
    db.execute("VACUUM g")
    assert check_index(db) == scalar(db, CHECK) == 2500


def test_a_temporary_table_can_be_emptied_at_each_commit(db):
    db.execute("CREATE TEMP TABLE g (id bigint, embedding nodematrix(4)) ON COMMIT DELETE ROWS")
    db.execute(CREATE_INDEX)
    for _ in range(2):
        with db.transaction():
            load(db, "g", GRAPHS)
            assert check_index(db) == 1000
        assert check_index(db) == 0


def test_a_crash_leaves_an_unlogged_index_empty_and_usable(new_cluster):
    cluster = new_cluster()
    with cluster.create_database("d") as db:
        db.execute("CREATE UNLOGGED TABLE g (id bigint, embedding nodematrix(4))")
        load(db, "g", GRAPHS)
        db.execute(CREATE_INDEX)
        assert check_index(db) == 1000
    cluster.restart("immediate")
    with cluster.connect("d") as db:
        assert check_index(db) == 0
        load(db, "g", GRAPHS)
        assert check_index(db) == scalar(db, CHECK) == 1000


def test_rows_added_in_the_transaction_of_the_build_survive_a_crash_with_minimal_wal(new_cluster):
    cluster = new_cluster({"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0})
    with cluster.create_database("d") as db:
        create_indexed(db, [], table="truncated")
        with db.transaction():
            create_indexed(db, [], table="created")
            db.execute("TRUNCATE truncated")
            load(db, "created", GRAPHS)
            load(db, "truncated", GRAPHS)
    cluster.restart("immediate")
    with cluster.connect("d") as db:
        assert check_index(db, "created") == check_index(db, "truncated") == 1000


def test_hot_chains_are_followed_whether_made_before_or_after_the_build(db):
    db.execute(
        "CREATE TABLE g (id bigint, embedding nodematrix(4), note int) WITH (fillfactor = 20)"
    )
    load(db, "g", GRAPHS)
    db.execute(f"UPDATE g SET embedding = {random_query(2)} WHERE id % 3 = 0")
    db.execute(CREATE_INDEX)
    for note in range(3):
        db.execute("UPDATE g SET note = %s", [note])
        assert check_index(db) == scalar(db, CHECK) == 1000
    assert index_info(db)["entries"] == 1000  # so the updates were HOT
    db.execute("VACUUM g")
    assert check_index(db) == scalar(db, CHECK) == 1000


def test_indexes_restore_from_a_dump_with_the_extension_off_the_search_path(db, restore):
    db.execute("CREATE SCHEMA ext; ALTER EXTENSION graphhash SET SCHEMA ext")
    db.execute("SET search_path = public, ext")
    create_table(db, GRAPHS)
    db.execute(f"{CREATE_INDEX} WITH (hash = 'sorted')")
    db.execute("""
        CREATE SCHEMA other;
        CREATE TABLE other.arrays AS SELECT id, embedding::real[] FROM g;
        CREATE INDEX cast_index ON other.arrays USING graphhash ((embedding::nodematrix(4)))
            WHERE id < 500;
        ANALYZE
    """)
    with restore() as copy:
        copy.execute("SET search_path = ''")
        assert scalar(copy, "SELECT ext.graphhash_check('other.cast_index')") == 500
        copy.execute("SET search_path = public, ext")
        assert check_index(copy) == 1000
        distance = f"embedding::nodematrix(4) <-> {random_query(2)}"
        assert len(check_search(copy, distance, where="id < 500", table="other.arrays")) == 500
