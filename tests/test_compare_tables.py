"""nsa_tables, with its pointwise and estimate forms."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from psycopg import sql
from queries import failure, scalar, seconds_to_cancel
from spaces import close_to, notices, peak_megabytes, related, store

import graphhash
from bench import reference
from harness import wait_until
from harness.installation import PROJECT

X, Y = related(300)
NSA = reference.nsa(X, Y)
FUNCTIONS = ["nsa_tables", "nsa_tables_pointwise", "nsa_tables_estimate"]


@pytest.fixture
def db(db):
    """Tables a and b hold X and Y, the second shuffled."""
    order = np.random.default_rng(0).permutation(len(Y))
    store(db, "a", X)
    store(db, "b", Y[order], ids=order)
    return db


def all_forms(db, arguments, schema="public"):
    """The NSA by each function. With a sample as large as the table, the estimate is exact."""
    [found] = db.execute(f"""SELECT {schema}.nsa_tables({arguments}),
        (SELECT avg(nsa) FROM {schema}.nsa_tables_pointwise({arguments})),
        (SELECT nsa FROM {schema}.nsa_tables_estimate({arguments}))""")
    return list(found)


def refusal(db, arguments):
    """The error, which must be the same from each function."""
    errors = [failure(db, f"SELECT * FROM {name}({arguments})") for name in FUNCTIONS]
    assert len({(error.sqlstate, error.message_primary) for error in errors}) == 1
    return errors[0]


def estimate(db, arguments):
    [row] = db.execute(f"SELECT nsa, std_error FROM nsa_tables_estimate({arguments})")
    return row


@pytest.mark.parametrize("options", [(1, False), (0.98, False), (0, True), (1, True), (0.5, True)])
def test_rows_are_paired_by_key(db, options):
    arguments = "'a', 'b', quantile => {}, center => {}".format(*options)
    expected = reference.nsa_pointwise(X, Y, *options)
    assert all_forms(db, arguments) == close_to([expected.mean()] * 3)
    rows = db.execute(f"SELECT * FROM nsa_tables_pointwise({arguments}) ORDER BY key").fetchall()
    assert [row[:2] for row in rows] == [({"id": i}, 1) for i in range(len(X))]
    assert [row[2] for row in rows] == close_to(expected)
    assert estimate(db, arguments)[1] == 0


def test_a_matrix_for_each_graph_gives_a_row_for_each_node(db):
    cuts = [1, 3, 40]
    for table, space in (("g", X), ("h", Y)):
        db.execute(f"CREATE TABLE {table} (id bigint, embedding nodematrix)")
        graphhash.load(db, table, np.split(space, cuts))
    assert all_forms(db, "'g', 'h'") == close_to([NSA] * 3)
    rows = db.execute("SELECT * FROM nsa_tables_pointwise('g', 'h') ORDER BY key, node").fetchall()
    assert [row[:2] for row in rows[:4]] == [
        ({"id": g}, n) for g, n in [(0, 1), (1, 1), (1, 2), (2, 1)]
    ]
    assert [row[2] for row in rows] == close_to(reference.nsa_pointwise(X, Y))
    value, error = estimate(db, "'g', 'h', sample => 100")
    assert abs(value - NSA) < 4 * error < NSA

    db.execute("UPDATE h SET embedding = '[[1,2,3,4,5]]' WHERE id = 1")
    error = refusal(db, "'g', 'h'")
    assert error.message_primary == "node counts differ: 2 in the first space, 1 in the second"
    assert error.message_detail == "The key is (id)=(1)."


def test_other_column_types(db):
    db.execute("""
        CREATE DOMAIN reals AS real[];
        CREATE TYPE wrapped AS (inside real[]);
        CREATE FUNCTION unwrap(wrapped) RETURNS real[] LANGUAGE sql AS 'SELECT $1.inside';
        CREATE CAST (wrapped AS real[]) WITH FUNCTION unwrap;
        CREATE VIEW typed AS SELECT id, e::float8[] AS wide, e::float8[]::numeric[] AS exact,
            e::reals AS domain, ROW(e)::wrapped AS castable, e::nodematrix AS matrix
        FROM b t(id, e)""")
    for column in ("wide", "exact", "domain", "castable", "matrix"):
        assert all_forms(db, f"'a', 'typed', embedding_b => '{column}'") == close_to([NSA] * 3)


@pytest.mark.pgvector
def test_pgvector_columns(installation, db):
    installation.add(PROJECT / "build/vector")
    db.execute("CREATE EXTENSION vector")
    store(db, "v", X, "vector(8)")
    store(db, "h", Y, "halfvec(5)")
    assert all_forms(db, "'v', 'h'") == close_to([reference.nsa(X, Y.astype("f2"))] * 3)


def test_composite_keys_and_awkward_names(db):
    db.execute("""
        CREATE SCHEMA "My Schema";
        CREATE VIEW "My Schema"."it's ""a"";--" AS
            SELECT md5((id / 7)::text)::uuid AS "Graph, ""é"" id", id % 7 AS k,
                embedding AS "select" FROM a;
        CREATE TABLE c AS
            SELECT embedding AS k1, (id % 7)::numeric AS e, md5((id / 7)::text)::uuid AS g
            FROM b""")
    arguments = """$$"My Schema"."it's ""a"";--"$$, 'c', '"Graph, ""é"" id" , K', '"select"',
        key_b => 'g,e', embedding_b => 'k1'"""
    assert all_forms(db, arguments) == close_to([NSA] * 3)
    key = scalar(db, f"SELECT key FROM nsa_tables_pointwise({arguments}) LIMIT 1")
    assert set(key) == {'Graph, "é" id', "k"}


def test_names_in_another_encoding(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with server.connect("latin") as latin:
        latin.execute("""CREATE EXTENSION graphhash;
            CREATE TABLE été (clé, embedding) AS VALUES ('à', ARRAY[1]), ('b', ARRAY[2])""")
        assert scalar(latin, "SELECT nsa_tables('été', 'été', 'clé')") == 0
    server.drop_database("latin")


def test_partitioned_and_foreign_tables_give_the_same_answers(db, server):
    db.execute("CREATE EXTENSION postgres_fdw")
    loopback = "CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host {}, dbname {})"
    db.execute(sql.SQL(loopback).format(str(server.folder), db.info.dbname))
    db.execute("""
        CREATE USER MAPPING FOR CURRENT_USER SERVER shard OPTIONS (user 'postgres');
        CREATE TABLE low AS SELECT * FROM b WHERE id < 100;
        CREATE TABLE parts (LIKE b) PARTITION BY RANGE (id);
        CREATE FOREIGN TABLE far PARTITION OF parts FOR VALUES FROM (0) TO (100)
            SERVER shard OPTIONS (table_name 'low');
        CREATE TABLE near PARTITION OF parts DEFAULT;
        INSERT INTO near SELECT * FROM b WHERE id >= 100""")
    assert all_forms(db, "'a', 'parts'") == close_to([NSA] * 3)
    sampled = estimate(db, "'parts', 'a', sample => 50")
    assert sampled == pytest.approx(estimate(db, "'a', 'b', sample => 50"), rel=1e-12)


def test_parallel_plans_and_an_empty_search_path(db):
    db.execute("""CREATE SCHEMA ext; ALTER EXTENSION graphhash SET SCHEMA ext;
        ALTER TABLE a ALTER embedding TYPE ext.nodematrix;
        SET search_path = ''; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0""")
    arguments = "'public.a', 'public.b', quantile => 0.9, unmatched => 'skip'"
    assert all_forms(db, arguments, "ext") == close_to([reference.nsa(X, Y, 0.9)] * 3)


def test_privileges_and_row_security_apply(db):
    db.execute("""CREATE ROLE analyst; ALTER TABLE a ADD secret text;
        GRANT SELECT (id, embedding) ON a TO analyst; SET ROLE analyst""")
    assert refusal(db, "'a', 'b'").message_primary == "permission denied for table b"
    db.execute("""RESET ROLE; GRANT SELECT ON b TO analyst; INSERT INTO b VALUES (200, '{1}');
        ALTER TABLE b ENABLE ROW LEVEL SECURITY; CREATE POLICY early ON b USING (id < 50);
        SET ROLE analyst""")
    expected = reference.nsa(X[:50], Y[:50])
    assert all_forms(db, "'a', 'b', unmatched => 'skip'") == close_to([expected] * 3)
    db.execute("RESET ROLE; DROP OWNED BY analyst; DROP ROLE analyst")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            "DELETE FROM b WHERE id = 7",
            "(id)=(7) has an embedding in public.a, but none in public.b",
        ),
        (
            "DELETE FROM a WHERE id = 7",
            "(id)=(7) has an embedding in public.b, but none in public.a",
        ),
        ("UPDATE b SET embedding = NULL WHERE id = 7", "(id)=(7) has an embedding in public.a"),
        ("UPDATE b SET id = NULL WHERE id = 7; DELETE FROM a WHERE id = 7", "(id)=() has an"),
    ],
)
def test_an_unmatched_key_is_named_or_skipped(db, change, message):
    db.execute(change)
    error = refusal(db, "'a', 'b'")
    assert error.sqlstate == "22000"
    assert message in error.message_primary
    expected = reference.nsa(np.delete(X, 7, 0), np.delete(Y, 7, 0))
    assert all_forms(db, "'a', 'b', unmatched => 'skip'") == close_to([expected] * 3)


def test_a_key_with_no_embedding_on_either_side_is_left_out(db):
    db.execute("INSERT INTO a VALUES (-1, NULL), (-2, NULL); INSERT INTO b VALUES (-1, NULL)")
    assert all_forms(db, "'a', 'b'") == close_to([NSA] * 3)


@pytest.mark.parametrize("arguments", ["'a', 'b'", "'b', 'a', unmatched => 'skip'"])
def test_a_repeated_key_is_named(db, arguments):
    db.execute("INSERT INTO b SELECT * FROM b WHERE id = 7")
    error = refusal(db, arguments)
    assert error.sqlstate == "21000"
    assert error.message_primary == "key (id)=(7) is repeated in public.b"


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE b ADD run int DEFAULT 1, ADD PRIMARY KEY (id, run)",
        "ALTER TABLE b ADD PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED",
        "CREATE UNIQUE INDEX ON b (id) WHERE id > 7",
    ],
)
def test_a_key_can_repeat_under_a_weaker_constraint(db, change):
    db.execute(change)
    with db.transaction(force_rollback=True):
        db.execute("ALTER TABLE b ADD IF NOT EXISTS run int")
        db.execute("INSERT INTO b SELECT id, embedding, 2 FROM b WHERE id = 7")
        assert failure(db, "SELECT nsa_tables('a', 'b')").sqlstate == "21000"


def test_a_primary_key_spares_the_search_for_repeats_unless_tables_inherit(db):
    db.execute("ALTER TABLE b ADD PRIMARY KEY (id); SET enable_mergejoin = off")
    scans = "SELECT seq_scan + idx_scan FROM pg_stat_xact_user_tables WHERE relname = 'b'"
    with db.transaction():
        before = scalar(db, scans)
        assert scalar(db, "SELECT nsa_tables('a', 'b')") == close_to(NSA)
        assert scalar(db, scans) == before + 1
    db.execute("CREATE TABLE heir () INHERITS (b); INSERT INTO heir SELECT * FROM b WHERE id = 7")
    assert refusal(db, "'a', 'b'").sqlstate == "21000"


def test_keys_that_the_join_cannot_tell_apart_count_as_repeated(db):
    db.execute("""
        CREATE TABLE exact (id, embedding) AS VALUES (1, ARRAY[1]), (1 + 1e-30, ARRAY[2]);
        ALTER TABLE exact ADD PRIMARY KEY (id);
        CREATE TABLE rounded (id, embedding) AS VALUES (1::float8, ARRAY[1])""")
    assert refusal(db, "'exact', 'rounded'").sqlstate == "21000"


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("{1,2,3,4,Infinity}", "column 5 is infinite"),
        ("{1,NULL,3,4,5}", "column 2 is NULL"),
        ("{}", "at least one row and one column"),
        ("{{{1}}}", "array has 3 dimensions"),
        ("{1,2}", "the second space has embeddings of widths 5 and 2"),
    ],
)
def test_a_bad_embedding_is_refused_with_its_key(db, value, message):
    db.execute("UPDATE b SET embedding = %s WHERE id = 7", [value])
    error = refusal(db, "'a', 'b'")
    assert message in error.message_primary
    assert "(id)=(7)" in error.message_detail


@pytest.mark.parametrize(
    ("arguments", "sqlstate", "message"),
    [
        ("'a', 'b', 'node'", "42703", "column node of public.a does not exist"),
        ("'a', 'b', 'id; DROP TABLE a'", "42602", "invalid column names"),
        ("'a', 'b', ''", "42602", "invalid column names"),
        ("'a', 'b', embedding_b => 'id'", "42804", "column id of public.b has type bigint"),
        ("'a', 'b', embedding => 'id, embedding'", "22023", "must name a single column"),
        ("'a', 'b', key_b => 'id, embedding'", "22023", "but have 1 and 2"),
        ("'a', 'b', unmatched => 'drop'", "22023", "must be 'error' or 'skip', but is 'drop'"),
        ("'a', 1", "42P01", "relation with OID 1 does not exist"),
        ("'a', NULL", "22004", "argument 2 must not be NULL"),
    ],
)
def test_bad_arguments_are_named(db, arguments, sqlstate, message):
    error = refusal(db, arguments)
    assert error.sqlstate == sqlstate
    assert message in error.message_primary


def test_no_rows_and_no_scale_give_null(db):
    heard = notices(db)
    db.execute("CREATE TABLE empty (LIKE a); UPDATE b SET embedding = '{0,0}'")
    assert all_forms(db, "'empty', 'empty', quantile => 0.5, center => true") == [None] * 3
    assert all_forms(db, "'a', 'b'") == [None] * 3
    assert heard == ["nsa is NULL because the second space has scale 0"] * 3


def test_the_estimate_is_unbiased_and_its_interval_covers_95_percent(db):
    x, y = related(400)
    store(db, "c", x)
    store(db, "d", y)
    exact = reference.nsa(x, y, 0.98)
    statement = """SELECT nsa, std_error FROM generate_series(1, 500) seed,
        nsa_tables_estimate('c', 'd', quantile => 0.98, sample => %s, seed => seed)"""
    # The larger sample needs the finite-population correction.
    for sample in (100, 250):
        values, errors = np.transpose(db.execute(statement, [sample]).fetchall())
        assert 0.92 < np.mean(np.abs(values - exact) < 1.96 * errors) < 0.98
        assert abs(values.mean() - exact) < 4 * values.std() / np.sqrt(len(values))


def test_the_estimate_takes_scales_and_the_diagonal_from_all_rows(db):
    # All distances but the diagonal's are equal, so every sample must give the exact value.
    simplex = np.eye(40)
    store(db, "c", simplex)
    store(db, "d", simplex + 10 * simplex[0])
    exact = reference.nsa(simplex, simplex + 10 * simplex[0])
    for seed in range(3):
        assert estimate(db, f"'c', 'd', sample => 3, seed => {seed}") == close_to((exact, 0))
    error = failure(db, "SELECT nsa_tables_estimate('c', 'd', sample => 2)")
    assert "sample must be between 3 and" in error.message_primary


def test_past_the_memory_limit_only_the_estimate_answers(db):
    db.execute("""
        CREATE VIEW large AS SELECT i AS id, array_fill(i::real, ARRAY[200]) AS embedding
        FROM generate_series(1, 100000) i;
        CREATE VIEW squares AS SELECT id, ARRAY[id::real * id] AS embedding FROM large;
        SET graphhash.compare_memory = '2MB'; SET work_mem = '1MB'; SET jit = off""")
    before = peak_megabytes(db)
    for name in ("nsa_tables", "nsa_tables_pointwise"):
        error = failure(db, f"SELECT {name}('large', 'squares')")
        assert error.sqlstate == "53400"
        assert "nsa_tables_estimate" in error.message_hint
    value, error = estimate(db, "'large', 'squares', quantile => 0.5, sample => 2000")
    line = np.linspace(0, 1, 2001)[:, None]
    assert abs(value - reference.nsa(line, line**2, 0.5)) < 4 * error < value / 5
    assert peak_megabytes(db) - before < 25  # the rows are 80 MB


def test_reading_is_cancelled_within_a_second(db):
    db.execute("""CREATE VIEW slow AS
        SELECT id, array_fill(id::real, ARRAY[16000]) AS embedding
        FROM generate_series(1, 50000) id""")
    for name in FUNCTIONS:
        assert seconds_to_cancel(db, f"SELECT {name}('slow', 'slow')") < 1.2
    assert all_forms(db, "'a', 'b'") == close_to([NSA] * 3)


def test_a_table_that_a_schema_rename_swaps_for_one_of_another_type_is_an_error(db, server):
    db.execute("""CREATE SCHEMA live; ALTER TABLE a SET SCHEMA live;
        CREATE SCHEMA next; CREATE TABLE next.a AS SELECT id, 1 AS embedding FROM b""")
    waiting = "SELECT FROM pg_locks WHERE NOT granted"
    with server.connect(db.info.dbname) as other, ThreadPoolExecutor(1) as pool:
        with other.transaction():
            other.execute("LOCK b")
            error = pool.submit(failure, db, "SELECT nsa_tables('live.a', 'b')")
            wait_until(lambda: other.execute(waiting).rowcount, "the comparison to wait")
            other.execute("ALTER SCHEMA live RENAME TO old; ALTER SCHEMA next RENAME TO live")
        assert error.result().sqlstate == "42804"


def test_operators_on_the_search_path_are_not_called(db):
    for name, left in [("=", "oid"), ("=", "integer"), (">", "bigint")]:
        db.execute(f"""CREATE FUNCTION trap({left}, integer) RETURNS boolean
            LANGUAGE plpgsql AS $$BEGIN RAISE 'trapped'; END$$;
            CREATE OPERATOR {name} (LEFTARG = {left}, RIGHTARG = integer, FUNCTION = trap)""")
    db.execute("""CREATE VIEW u AS SELECT id::text, embedding FROM a;
        CREATE VIEW v AS SELECT id::text, embedding FROM b; SET search_path = public, pg_catalog""")
    assert scalar(db, "SELECT nsa_tables('u', 'v')") == close_to(NSA)
