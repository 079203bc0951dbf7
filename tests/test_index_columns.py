"""Filter columns: the index tests them itself, and answers as a sequential scan does."""

import graphs
import indexed
import pytest
from filter_types import OWN_TYPES, TYPES, WORDS
from indexed import FORCED, check_search, last_scan, sequentially
from psycopg import errors, sql
from queries import failure, scalar

from harness.queries import plan_nodes, settings

QUERY = indexed.random_query(1)
NEAREST = f"embedding <-> {QUERY}"
BALL = f"embedding <@ graph_ball({QUERY}, 1e9)"


def create(db, kind, values, rows=120, options=""):
    """A table with those values and NULL in turn, indexed half by a build and half by inserts."""
    indexed.create_table(db, indexed.random_graphs(rows, 0), table="source")
    db.execute(f"CREATE TABLE g (LIKE source, c {kind})")
    fill = f"""INSERT INTO g SELECT id, CASE WHEN id %% 13 > 0 THEN embedding END,
               (%s::text[])[id %% %s]::{kind} FROM source WHERE id / %s = %s"""
    given = [list(map(str, values)), len(values) + 1, rows // 2]
    db.execute(fill, [*given, 0])
    db.execute(f"CREATE INDEX g_index ON g USING graphhash (embedding, c) {options}")
    db.execute(fill, [*given, 1])


def is_tested_by_index(db, where, key=NEAREST, table="g"):
    with settings(db, FORCED):
        statement = sql.SQL(f"SELECT id FROM {table} WHERE {where} ORDER BY {key} LIMIT 5")
        scan = plan_nodes(db, statement)[-1]
    return "Order By" in scan and "Index Cond" in scan and "Filter" not in scan


@pytest.mark.parametrize("kind", TYPES)
def test_each_comparison_of_each_type_keeps_the_right_rows(db, kind):
    db.execute(OWN_TYPES)
    values, operators = TYPES[kind]
    create(db, kind, values)
    constants = [f"'{value}'::{kind}" for value in values]
    some = ", ".join([*constants[::2], "NULL"])
    conditions = [f"c {operator} {constant}" for operator in operators for constant in constants]
    conditions += [f"c {operator} ANY (ARRAY[{some}])" for operator in operators]
    for where in [*conditions, "c IS NULL", "c IS NOT NULL", f"{constants[0]} = c"]:
        assert is_tested_by_index(db, where), where
        check_search(db, NEAREST, where=where)
    for where in conditions[-len(operators) - 1 :]:
        graphs.check_condition(db, f"{BALL} AND {where}", table="g")
    assert scalar(db, "SELECT graphhash_check('g_index')") == 120


@pytest.mark.parametrize(
    ("kind", "where"),
    [
        ("smallint", "c < 100000"),
        ("smallint", "c = 65537"),
        ("bigint", "c = ANY ('{1,-1}'::smallint[])"),
        ("integer", "c >= -1::bigint AND c < 1::smallint"),
        ("integer", "c = ANY ('{}')"),
        ("integer", "c = ANY ('{{1,7},{0,1}}')"),
        ("integer", "c = ANY ((SELECT NULL::integer[])::integer[])"),
        ("integer", "c = (SELECT NULL::integer)"),
        ("integer", "c IN (0, 1) AND c IN (1, -1)"),
        ("integer", "c = 1 AND embedding IS NULL"),
        ("integer", "c = 1 AND embedding IS NOT NULL"),
        ("real", "c <= 0.1"),
        ("real", "c = 0.1::float8"),
        ("float8", "c > 0.1::real"),
    ],
)
def test_other_types_lists_and_nulls_are_compared_as_sql_does(db, kind, where):
    create(db, kind, [-1, 0, 0.1, 1] if kind in ("real", "float8") else [-1, 0, 1])
    assert is_tested_by_index(db, where)
    check_search(db, NEAREST, where=where)
    db.execute("SET graphhash.enable_hooks = off")
    check_search(db, NEAREST, where=where)


@pytest.mark.parametrize(
    "where", ["c < 'b'", "c <> 'a'", "c = ALL ('{a}')", "c = 'a' COLLATE \"POSIX\"", "c LIKE 'a%'"]
)
def test_what_the_index_cannot_test_is_an_ordinary_filter(db, where):
    create(db, "text", WORDS)
    assert not is_tested_by_index(db, where)
    assert check_search(db, NEAREST, where=where)


def test_a_condition_of_the_index_guards_the_filter_even_where_ranks_cannot_tell(db):
    create(db, "numeric", [0, 1, 5])
    assert len(check_search(db, NEAREST, where="c > 0 AND 10 / c > 3")) == 30
    assert graphs.check_condition(db, f"{BALL} AND c > 0 AND 10 / c > 3", table="g")


def test_text_is_equal_as_its_collation_says(db):
    try:
        db.execute("""CREATE COLLATION any_case
                      (provider = icu, locale = 'und-u-ks-level2', deterministic = false)""")
    except errors.FeatureNotSupported:
        pytest.skip("this server was built without ICU")
    create(db, "text COLLATE any_case", ["a", "A", "b"])
    assert is_tested_by_index(db, "c = 'A'")
    assert len(check_search(db, NEAREST, where="c = 'A'")) == 60


@pytest.mark.parametrize("options", ["", "WITH (hash = fourier)"])
def test_a_rejected_row_is_not_fetched_even_by_an_approximate_search(db, options):
    create(db, "integer", range(399), rows=4000, options=options)
    assert len(check_search(db, NEAREST, where="c = 7")) == 10
    assert last_scan(db)["heap_rows_fetched"] == 10
    db.execute("SET graphhash.candidates = 10")
    check_search(db, NEAREST, where="c = 7 AND embedding IS NOT NULL", limit=3)
    assert last_scan(db)["heap_rows_fetched"] <= 10


def test_labelled_graphs_have_filter_columns_too(db):
    graphs.create_table(db, graphs.random_graphs(1500, 0, most_nodes=5, directed=False))
    db.execute("""ALTER TABLE t ADD tenant text, ADD weight real;
                  UPDATE t SET tenant = id % 7, weight = id % 100;
                  CREATE INDEX t_index ON t USING graphhash (g, tenant, weight)""")
    where, pattern = "tenant IN ('1', '3') AND weight < 10", graphs.graph(["a", "b"])
    assert is_tested_by_index(db, where, "g <-> 'CC'", "t")
    assert len(check_search(db, "g <-> 'CC'", where=where, limit=10, table="t")) == 10
    assert last_scan(db)["signatures_read"] <= scalar(db, f"SELECT count(*) FROM t WHERE {where}")
    assert graphs.check_condition(db, f"g @> '{pattern}' AND {where}")


def test_updates_and_vacuums_keep_the_columns_right(db):
    create(db, "integer", range(9), rows=2000)
    db.execute("UPDATE g SET c = 100 WHERE id % 3 = 0; DELETE FROM g WHERE id % 5 = 0")
    db.execute("VACUUM g")
    assert len(check_search(db, NEAREST, where="c = 100")) == 667 - 134
    assert scalar(db, "SELECT graphhash_check('g_index')") == 1600


def test_each_rescan_has_its_own_values(db):
    create(db, "integer", range(9))
    statement = f"""SELECT n, id FROM generate_series(0, 10) AS n, LATERAL (
                    SELECT id FROM g WHERE c IN (n, n + 1) ORDER BY {NEAREST} LIMIT 2) AS near"""
    assert indexed.through_index(db, statement) == sequentially(db, statement)


def test_the_check_finds_a_rank_that_is_not_the_rows(db):
    create(db, "integer", range(9))
    define = "CREATE OR REPLACE FUNCTION f(integer) RETURNS integer IMMUTABLE RETURN $1 + {}"
    db.execute(define.format(0))
    db.execute("CREATE INDEX stale ON g USING graphhash (embedding, f(c))")
    assert scalar(db, "SELECT graphhash_check('stale')") == 120
    db.execute(define.format(1))
    db.execute("ALTER INDEX stale RENAME TO wrong")  # so that its expression is read again
    assert failure(db, "SELECT graphhash_check('wrong')").sqlstate == "XX002"


def test_a_search_never_runs_a_filter_columns_expression(db):
    create(db, "integer", range(9))
    db.execute("""CREATE FUNCTION spy(n integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql
                  AS 'BEGIN RAISE NOTICE ''%'', n; RETURN n; END';
                  DROP INDEX g_index;
                  CREATE INDEX ON g USING graphhash ((embedding::nodematrix(4)), spy(c))""")
    seen = []
    db.add_notice_handler(seen.append)
    assert len(check_search(db, NEAREST, limit=10)) == 10
    assert seen == []


def test_the_most_columns_fit(db):
    indexed.create_table(db, indexed.random_graphs(600, 0, width=1, nodes=(120, 127)), width=1)
    columns = ", ".join(f"(id + {n})" for n in range(31))
    db.execute(f"CREATE INDEX g_index ON g USING graphhash (embedding, {columns})")
    db.execute("INSERT INTO g SELECT id + 600, embedding FROM g")
    assert check_search(db, "embedding <-> '[[1]]'", where="id + 30 = 730") == [700]
    assert scalar(db, "SELECT graphhash_check('g_index')") == 1200


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("id", 'column 1 of index "wrong" is not a graph'),
        ("id, embedding", 'column 1 of index "wrong" is not a graph'),
        ("embedding, id, embedding", 'column 3 of index "wrong" is a graph'),
    ],
)
def test_the_graph_must_be_first_and_alone(db, columns, message):
    indexed.create_table(db, indexed.random_graphs(3, 0))
    error = failure(db, f"CREATE INDEX wrong ON g USING graphhash ({columns})")
    assert (error.sqlstate, error.message_primary) == ("0A000", message)
