"""graphhash_nearest on one server: its arguments, its rights, and tables that change."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.types.json import Jsonb
from queries import failure, scalar

from harness import wait_until

# A graph's distance from [[0]] is its id.
TABLE = """
    CREATE TABLE g (
        id integer, gone text, name text, tags text[], facts jsonb, embedding nodematrix(1)
    ) PARTITION BY RANGE (id);
    ALTER TABLE g DROP gone;
    CREATE TABLE low PARTITION OF g FOR VALUES FROM (0) TO (10) PARTITION BY HASH (id);
    CREATE TABLE low_0 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE low_1 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE high PARTITION OF g FOR VALUES FROM (10) TO (20);
    INSERT INTO g
    SELECT i, nullif('n' || i % 4, 'n3'), ARRAY['t' || i % 5], jsonb_build_object('rings', i % 6),
           ARRAY[i]
    FROM generate_series(0, 19) AS i"""
AWKWARD = """it's "100%" \\ $1; --"""


@pytest.fixture(autouse=True)
def table(db):
    db.execute(TABLE)


def call(arguments="", table="g"):
    return f"SELECT (graph).id FROM graphhash_nearest(NULL::{table}, '[[0]]'{arguments})"


def ids(db, statement, *parameters):
    return [number for (number,) in db.execute(statement, parameters or None)]


def test_it_returns_whole_rows_with_their_distances(db):
    statement = "SELECT (graph).*, distance FROM graphhash_nearest(NULL::g, '[[9.75]]', 2)"
    assert db.execute(statement).fetchall() == [
        (10, "n2", ["t0"], {"rings": 4}, "[[10]]", 0.25),
        (9, "n1", ["t4"], {"rings": 3}, "[[9]]", 0.75),
    ]


@pytest.mark.parametrize(("arguments", "count"), [("", 10), (", 0", 0), (", NULL", 20)])
def test_k_is_a_limit(db, arguments, count):
    assert ids(db, call(arguments)) == list(range(count))


def test_a_null_query_is_at_a_null_distance_as_with_the_operator(db):
    assert ids(db, "SELECT distance FROM graphhash_nearest(NULL::g, NULL, 2)") == [None, None]


def test_it_serves_a_lateral_join(db):
    statement = "SELECT (graph).id FROM g, graphhash_nearest(NULL::g, embedding, 1) ORDER BY g.id"
    assert ids(db, statement) == list(range(20))


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("TABLE t AS SELECT * FROM g WHERE id > 17", [18, 19]),
        ("TEMP VIEW t AS SELECT id, embedding FROM g WHERE id IN (3, 12)", [3, 12]),
        ("TABLE t (LIKE g) PARTITION BY HASH (id)", []),
        ("TABLE t (LIKE g); CREATE TABLE u () INHERITS (t); INSERT INTO u TABLE high", [10, 11]),
    ],
)
def test_a_relation_without_partitions_is_searched_whole(db, definition, expected):
    db.execute(f"CREATE {definition}")
    assert ids(db, call(", 2", "t")) == expected


@pytest.mark.parametrize(
    ("wanted", "where"),
    [
        ({}, "true"),
        ({"name": "n1"}, "name = 'n1'"),
        ({"name": None}, "name IS NULL"),
        ({"name": {"!=": None}}, "name IS NOT NULL"),
        ({"id": [3, 15]}, "id IN (3, 15)"),
        ({"id": []}, "false"),
        ({"name": {"<>": ["n0", "n2"]}}, "name NOT IN ('n0', 'n2')"),
        ({"id": {">=": 7, "<": 13}, "name": {"~": "[01]"}}, "id IN (8, 9, 12)"),
        ({"tags": {"&&": "{t1,t2}"}}, "id % 5 IN (1, 2)"),
        ({"facts": {"@>": {"rings": 2}}}, "id % 6 = 2"),
    ],
)
def test_a_filter_means_what_its_where_clause_does(db, wanted, where):
    expected = ids(db, f"SELECT id FROM g WHERE {where} ORDER BY id LIMIT 4")
    assert ids(db, call(", 4, filter => %s"), Jsonb(wanted)) == expected


def test_a_filter_finds_operators_on_the_callers_path(db):
    db.execute("CREATE EXTENSION citext; ALTER TABLE g ALTER name TYPE citext")
    assert ids(db, call(""", 2, filter => '{"name": "N1"}'""")) == [1, 5]


def test_names_and_values_stay_text(db):
    name = '"' + AWKWARD.replace('"', '""') + '"'
    db.execute("UPDATE g SET name = %s WHERE id = 12", [AWKWARD])
    db.execute(f"""
        ALTER TABLE g RENAME name TO {name}; ALTER TABLE g RENAME embedding TO "D";
        ALTER TABLE g RENAME tags TO d; ALTER TABLE g RENAME facts TO c1;
        ALTER TABLE high RENAME TO {name}; ALTER TABLE g RENAME TO "G g" """)
    statement = call(""", filter => %s, embedding => '"D"'""", '"G g"')
    for wanted in (AWKWARD, [AWKWARD, "{,}"]):
        assert ids(db, statement, Jsonb({AWKWARD: wanted})) == [12]


@pytest.mark.parametrize(
    ("statement", "sqlstate", "message"),
    [
        ("SELECT graphhash_nearest('g'::text, '[[0]]')", "42809", "text is not the row type of a"),
        (call(", -1"), "2201W", "LIMIT must not be negative"),
        (call(", insert_cost => -1"), "22023", "insert_cost"),
        (call(", embedding => 'Nope'"), "42703", 'column "nope" does not exist'),
        (call(", embedding => 'g.embedding'"), "22023", "a single column"),
        (call(", embedding => NULL"), "22023", "a single column"),
        (call(", embedding => 'id'"), "42883", "operator does not exist: integer"),
        (call(", filter => '[1]'"), "22023", "filter must be a JSON object, but is [1]"),
        (call(""", filter => '{"nope": 1}'"""), "42703", 'column "nope" does not exist'),
        (call(""", filter => '{"id": "one"}'"""), "22P02", 'integer: "one"'),
        (call(""", filter => '{"id": {}}'"""), "42883", "filter on id has no operator"),
        (call(""", filter => '{"id": {"$lt": 1}}'"""), "42883", "id has no operator '$lt'"),
        (call(""", filter => '{"id": {"= 1 OR id >": 1}}'"""), "42883", "no operator"),
    ],
)
def test_a_bad_argument_is_named(db, statement, sqlstate, message):
    error = failure(db, statement)
    assert error.sqlstate == sqlstate
    assert message in error.message_primary
    assert scalar(db, "SHOW search_path") == '"$user", public'


@pytest.mark.parametrize("path", ["''", "shadow, pg_catalog"])
def test_it_works_in_any_schema_under_any_search_path(db, path):
    db.execute(f"""
        CREATE SCHEMA "Ext 1"; ALTER EXTENSION graphhash SET SCHEMA "Ext 1";
        CREATE SCHEMA shadow;
        CREATE TYPE shadow.text AS (); CREATE TYPE shadow.regclass AS ();
        CREATE TYPE shadow.record AS (); CREATE TEMP TABLE pg_class ();
        CREATE FUNCTION shadow.never(oid, oid) RETURNS boolean RETURN false;
        CREATE OPERATOR shadow.= (LEFTARG = oid, RIGHTARG = oid, FUNCTION = shadow.never);
        CREATE FUNCTION shadow.format(text, regclass) RETURNS text RETURN 'wrong';
        SET search_path = {path}""")
    statement = call(""", 2, filter => '{"id": {">": 8}}'""", "public.g")
    with db.transaction():
        before = scalar(db, "SHOW search_path")
        assert ids(db, statement.replace("graphhash_", '"Ext 1".graphhash_')) == [9, 10]
        assert scalar(db, "SHOW search_path") == before


def test_a_temporary_table_is_not_mistaken_for_its_namesake(db):
    db.execute("CREATE TEMP TABLE g AS TABLE high; SET search_path = public, pg_temp")
    assert ids(db, call(", 2", "pg_temp.g")) == [10, 11]


def test_it_has_the_callers_rights_and_keeps_to_row_security(db):
    def as_reader(check):
        with db.transaction(force_rollback=True):
            db.execute("SET LOCAL ROLE pg_monitor")  # any role that owns nothing here
            return check(db, call(", 2"))

    db.execute("GRANT SELECT ON low_0, low_1, high TO PUBLIC")
    assert as_reader(failure).message_primary == "permission denied for table g"
    db.execute("GRANT SELECT ON g TO PUBLIC")
    assert as_reader(ids) == [0, 1]
    with db.transaction(force_rollback=True):  # as through the table, which ignores these
        db.execute("ALTER TABLE low_0 ENABLE ROW LEVEL SECURITY")
        db.execute("ALTER TABLE low_1 ENABLE ROW LEVEL SECURITY")
        assert as_reader(ids) == [0, 1]
    db.execute("REVOKE SELECT ON high FROM PUBLIC")
    assert as_reader(failure).message_primary == "permission denied for table high"
    db.execute("ALTER TABLE g ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON g USING (id > 8)")
    assert as_reader(ids) == [9, 10]


def test_it_waits_for_partitions_that_are_being_exchanged(server, db):
    assert len(ids(db, call(", NULL"))) == 20
    with ThreadPoolExecutor(1) as pool, server.connect(db.info.dbname) as other:
        with other.transaction():
            other.execute("""
                ALTER TABLE g DETACH PARTITION high;
                CREATE TABLE higher PARTITION OF g FOR VALUES FROM (10) TO (30);
                INSERT INTO g TABLE high;
                DROP TABLE high""")
            found = pool.submit(ids, db, call(", NULL"))
            waiting = "SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)"
            wait_until(lambda: scalar(other, waiting), "the search to wait")
        assert found.result() == list(range(20))
