"""nsa_agg."""

import numpy as np
import pytest
from psycopg import sql
from queries import failure, scalar
from spaces import PARALLEL, close_to, notices, related, store

import graphhash
from bench import reference
from harness.queries import plan_nodes

X, Y = (np.round(100 * space) for space in related(3000))


@pytest.fixture
def pairs(db):
    store(db, "a", X)
    store(db, "b", Y)
    db.execute("""CREATE TABLE pairs AS
        SELECT id, a.embedding AS x, b.embedding AS y FROM a JOIN b USING (id); ANALYZE pairs""")


@pytest.mark.usefixtures("pairs")
def test_every_type_and_number_of_arguments(db):
    x, y = X[:200], Y[:200]
    expected = (reference.nsa(x, y), reference.nsa(x, y, 0.9), reference.nsa(x, y, 0.9, True))
    types = ["smallint[]", "integer[]", "bigint[]", "real[]", "float8[]", "numeric[]", "nodematrix"]
    for x_type, y_type in [*zip(types, types, strict=True), ("integer[]", "float8[]")]:
        [found] = db.execute(f"""
            SELECT nsa_agg(x, y), nsa_agg(x, y, 0.9), nsa_agg(x, y, 0.9, true)
            FROM (SELECT x::{x_type}, y::{y_type} FROM pairs WHERE id < 200) p""")
        assert found == close_to(expected)


def test_matrices_and_two_dimensional_arrays_are_stacked(db):
    graphhash.register(db)
    db.execute("CREATE TABLE graphs (x nodematrix, y nodematrix)")
    for rows in (slice(0, 1), slice(1, 30), slice(30, 500)):
        db.execute("INSERT INTO graphs VALUES (%s, %s)", [X[rows], Y[rows]])
    [found] = db.execute("SELECT nsa_agg(x, y), nsa_agg(x::real[], y::real[]) FROM graphs")
    assert found == close_to((reference.nsa(X[:500], Y[:500]),) * 2)


@pytest.mark.usefixtures("pairs")
@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("hashed", ["on", "off"])
def test_groups_and_filters(db, parallel, hashed):
    statement = sql.SQL("""
        SELECT nsa_agg(x, y, 0.9, true), nsa_agg(x, y) FILTER (WHERE id >= 2900),
            nsa_agg(x, y) FILTER (WHERE id < 0), nsa_agg(x, CASE WHEN id < 9 THEN y END)
        FROM pairs GROUP BY mod(id, 3) ORDER BY mod(id, 3)""")
    db.execute("CREATE STATISTICS groups ON mod(id, 3) FROM pairs; ANALYZE pairs")
    db.execute(f"SET enable_hashagg = {hashed}; SET work_mem = '64kB'")
    if parallel:
        db.execute(PARALLEL)
    modes = {node.get("Partial Mode") for node in plan_nodes(db, statement)}
    assert ("Partial" in modes) == parallel

    rows = db.execute(statement).fetchall()
    assert len(rows) == 3
    for group, found in enumerate(rows):
        ids = np.arange(group, len(X), 3)
        late, early = ids[ids >= 2900], ids[ids < 9]
        assert found[0] == close_to(reference.nsa(X[ids], Y[ids], 0.9, True))
        assert found[1] == close_to(reference.nsa(X[late], Y[late]))
        assert found[2] is None
        assert found[3] == close_to(reference.nsa(X[early], Y[early]))


@pytest.mark.usefixtures("pairs")
def test_a_window_goes_on_adding_after_each_result(db):
    rows = db.execute("SELECT nsa_agg(x, y) OVER (ORDER BY id) FROM pairs WHERE id < 20")
    expected = [reference.nsa(X[:n], Y[:n]) for n in range(1, 21)]
    assert [value for (value,) in rows] == close_to(expected)


def test_a_collapsed_group_does_not_abort_the_others(db):
    heard = notices(db)
    rows = db.execute("""
        SELECT nsa_agg(ARRAY[i * epoch], ARRAY[i])
        FROM generate_series(0, 1) epoch, generate_series(1, 4) i GROUP BY epoch ORDER BY epoch""")
    assert rows.fetchall() == [(None,), (0,)]
    assert heard == ["nsa is NULL because the first space has scale 0"]


@pytest.mark.parametrize(
    ("second_row", "sqlstate", "message"),
    [
        ("'{1,2,3}', '{1}', 1", "22000", "the first space has embeddings of widths 2 and 3"),
        ("'{1,2}', '{{1},{2}}', 1", "22000", "node counts differ: 1 in the first space, 2 in"),
        ("'{1,NaN}', '{1}', 1", "22000", "column 2 is NaN"),
        ("'{1,NULL}', '{1}', 1", "22004", "column 2 is NULL"),
        ("'{}', '{1}', 1", "22000", "at least one row and one column"),
        ("'{1,2}', '{1}', 0.5", "22023", "must be the same for all rows of a group"),
        ("'{1,2}', '{1}', 2", "22023", "quantile must be between 0 and 1"),
    ],
)
def test_bad_rows_are_refused(db, second_row, sqlstate, message):
    rows = f"VALUES ('{{1,2}}'::real[], '{{3}}'::real[], 1), ({second_row})"
    error = failure(db, f"SELECT nsa_agg(x, y, q) FROM ({rows}) v(x, y, q)")
    assert error.sqlstate == sqlstate
    assert message in error.message_primary


def test_the_memory_limit_stops_an_endless_group(db):
    db.execute("SET graphhash.compare_memory = '1MB'")
    endless = "SELECT generate_series(1, 1e15::bigint) AS i"
    error = failure(db, f"SELECT nsa_agg(ARRAY[i], ARRAY[i]) FROM ({endless}) s")
    assert error.sqlstate == "53400"
    assert "nsa_tables_estimate" in error.message_hint


def test_the_server_sees_the_memory_and_frees_it_after_an_error(db):
    db.execute("""CREATE FUNCTION held() RETURNS numeric LANGUAGE sql
        AS 'SELECT sum(total_bytes) / 2^20 FROM pg_backend_memory_contexts'""")
    statement = """
        SELECT nsa_agg(x, x), max(held() / %s) FILTER (WHERE i = 500)
        FROM generate_series(1, 500) i, array_fill(1::real, ARRAY[4000]) x"""
    before = scalar(db, "SELECT held()")
    [(_, during)] = db.execute(statement, [1])
    assert during - before > 15
    assert failure(db, statement, 0).sqlstate == "22012"
    assert scalar(db, "SELECT held()") - before < 2


def test_arrays_that_are_packed_in_their_rows(db):
    db.execute("CREATE TABLE packed (id int, embedding real[])")
    statement = "SELECT nsa_agg(embedding, ARRAY[id]) FROM packed"
    for width in (1, 26, 27):
        db.execute("TRUNCATE packed")
        x, ids = related(5, width)[0], np.arange(5)
        db.cursor().executemany("INSERT INTO packed VALUES (%s, %s)", enumerate(x.tolist()))
        assert scalar(db, statement) == close_to(reference.nsa(x, ids[:, None]))
    for bad, message in [("{1,NaN}", "is NaN"), ("{1,NULL}", "is NULL"), ("{}", "at least one")]:
        db.execute("UPDATE packed SET embedding = %s", [bad])
        assert message in failure(db, statement).message_primary
