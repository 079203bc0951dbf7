"""Errors reach the client as they were raised, in the database's own encoding."""

import pytest
from indexed import FORCED, create_table, random_graphs, random_query
from queries import failure, scalar

FIELDS = [
    "sqlstate",
    "message_primary",
    "message_detail",
    "message_hint",
    "schema_name",
    "table_name",
    "column_name",
    "datatype_name",
    "constraint_name",
    "source_file",
    "source_function",
]
# It passes its argument on, unless the setting `test.fail` is on.
FUSSY = """
    CREATE FUNCTION fussy(m nodematrix) RETURNS nodematrix IMMUTABLE LANGUAGE plpgsql AS $$
    BEGIN
        IF current_setting('test.fail', true) = 'on' THEN
            RAISE 'refusé' USING errcode = 'U0001', constraint = 'c1', detail = 'à', hint = 'h',
                schema = 's', table = 't', column = 'c', datatype = 'd';
        END IF;
        RETURN m;
    END $$"""
EXPRESSION = "(fussy(embedding)::nodematrix(4))"


@pytest.fixture(params=["UTF8", "LATIN1", "SQL_ASCII"])
def encoded(request, server):
    """A database in each encoding. The client's own is LATIN1, which SQL_ASCII stores as it is."""
    with server.connect() as admin:
        admin.execute(f"CREATE DATABASE encoded ENCODING '{request.param}' TEMPLATE template0")
    with server.connect("encoded", client_encoding="LATIN1") as db:
        db.execute("CREATE EXTENSION graphhash")
        yield db
    server.drop_database("encoded")


def test_an_error_in_a_users_function_is_the_same_as_through_a_btree(encoded):
    db = encoded
    db.execute(FUSSY)
    create_table(db, random_graphs(20, 1))
    db.execute(f"CREATE INDEX g_index ON g USING graphhash ({EXPRESSION})")
    db.execute(f"CREATE VIEW v AS SELECT id, {EXPRESSION} AS embedding FROM g; SET test.fail = on")
    expected = failure(db, f"CREATE INDEX ON g ({EXPRESSION})")
    assert (expected.sqlstate, expected.message_primary) == ("U0001", "refusé")
    for setting in FORCED.items():
        db.execute("SELECT set_config(%s, %s, false)", setting)
    for statement in [
        f"CREATE INDEX ON g USING graphhash ({EXPRESSION})",
        f"SELECT id FROM g ORDER BY {EXPRESSION} <-> {random_query(1)} LIMIT 1",
        "SELECT graphhash_check('g_index')",
        f"SELECT graphhash_recall('g_index', {random_query(1)})",
        "SELECT nsa_tables('v', 'g')",
    ]:
        error = failure(db, statement)
        assert [getattr(error, f) for f in FIELDS] == [getattr(expected, f) for f in FIELDS]
        assert error.context.startswith(expected.context)
        assert error.context.count("function fussy") + error.context.count(".fussy") == 1


def test_an_error_passes_through_nested_calls_and_handlers(db):
    db.execute(FUSSY)
    create_table(db, random_graphs(20, 1))
    db.execute(f"""
        CREATE VIEW v AS SELECT id, {EXPRESSION} AS embedding FROM g;
        CREATE FUNCTION again() RETURNS real[] STABLE LANGUAGE plpgsql AS $$
        BEGIN
            RETURN ARRAY[nsa_tables('v', 'g')];
        EXCEPTION WHEN SQLSTATE 'U0001' THEN
            FOR turn IN 1..5 LOOP
                BEGIN PERFORM 'x'::text::nodematrix; EXCEPTION WHEN data_exception THEN END;
            END LOOP;
            RAISE;
        END $$;
        CREATE VIEW w AS SELECT id, again() AS embedding FROM g;
        SET test.fail = on""")
    error = failure(db, "SELECT nsa_tables('w', 'w')")
    assert (error.sqlstate, error.constraint_name) == ("U0001", "c1")
    assert error.source_file == "pl_exec.c"
    assert error.context.count("function again()") == 1


def test_our_own_messages_have_names_and_values_as_they_were_written(encoded):
    db = encoded
    db.execute("""CREATE TABLE molécules (clé text, forme_é nodematrix);
                  INSERT INTO molécules VALUES ('à', '[[1]]'), ('à', '[[2]]');
                  CREATE INDEX répertoire ON molécules (clé)""")
    error = failure(db, "CREATE INDEX ON molécules USING graphhash (forme_é)")
    assert 'ALTER TABLE public."molécules" ALTER COLUMN "forme_é" TYPE' in error.message_hint
    error = failure(db, "SELECT graphhash_check('répertoire')")
    assert error.message_primary == 'index "répertoire" is not a graphhash index'
    error = failure(db, "SELECT nsa_tables('molécules', 'molécules', 'clé', 'forme_é')")
    assert error.message_primary == 'key ("clé")=(à) is repeated in public."molécules"'


def test_a_message_quotes_only_the_start_of_a_long_value(db):
    db.execute("CREATE TABLE t AS SELECT repeat('é', 9000000) AS id, '{1}'::real[] AS embedding")
    db.execute("INSERT INTO t TABLE t")
    long = "(SELECT id || '\"' FROM t LIMIT 1)"
    for arguments in ("", f", unmatched => {long}", f", key => '\"x\" ' || {long}"):
        message = failure(db, f"SELECT nsa_tables('t', 't'{arguments})").message_primary
        assert "éé..." in message
        assert len(message) < 600
    assert (
        failure(db, "SELECT nsa_tables('t', 't', repeat('id,', 1664) || 'id')").sqlstate == "54011"
    )


@pytest.mark.parametrize(
    ("text", "sqlstate"),
    [("[[x]]", "22P02"), ("[[1],[2,3]]", "22000"), ("[[1e39]]", "22003"), ("[[1,2]]", "22000")],
)
def test_bad_input_can_be_tested_for_and_skipped(db, text, sqlstate):
    if db.info.server_version < 160000:
        pytest.skip("soft errors came with PostgreSQL 16")
    valid = "SELECT pg_input_is_valid(%s, 'nodematrix(1)')"
    assert [scalar(db, valid, given) for given in (text, "[[1]]")] == [False, True]
    raised = failure(db, "SELECT %s::text::nodematrix(1)", text)
    info = "SELECT sql_error_code, message FROM pg_input_error_info(%s, 'nodematrix(1)')"
    assert db.execute(info, [text]).fetchall() == [(sqlstate, raised.message_primary)]
    if db.info.server_version >= 170000:
        db.execute("CREATE TABLE t (m nodematrix(1))")
        with db.cursor().copy("COPY t FROM STDIN (ON_ERROR ignore)") as copy:
            copy.write(f"[[1]]\n{text}\n[[2]]\n")
        assert db.execute("SELECT m::text FROM t").fetchall() == [("[[1]]",), ("[[2]]",)]
