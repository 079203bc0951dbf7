"""An index on an expression shows a searcher nothing of the rows that are hidden from them."""

import pytest
from indexed import FORCED, check_search, create_table, random_graphs, random_query, uses_index
from spaces import notices

from harness.queries import settings

QUERY = random_query(1)
POLICY = "ALTER TABLE g ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON g USING (id % 10 = 0)"
TELLING = """CREATE FUNCTION telling(id bigint, m nodematrix) RETURNS nodematrix IMMUTABLE
             LANGUAGE plpgsql AS 'BEGIN RAISE NOTICE ''%'', id; RETURN m; END'"""
EXPRESSION = "(telling(id, embedding)::nodematrix(4))"
NEAREST = f"SELECT id FROM g ORDER BY {EXPRESSION} <-> {QUERY}"


@pytest.fixture
def reader(server, db):
    """A new session of an ordinary user, in which every other plan than the index's looks dear."""
    role = f"{db.info.dbname}_reader"
    db.execute(
        f"CREATE ROLE {role} LOGIN; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}"
    )
    db.execute(TELLING)
    create_table(db, random_graphs(200, 1), table="rows")
    with server.connect(db.info.dbname, user=role) as session:
        for setting in (FORCED | {"seq_page_cost": "1e300"}).items():
            session.execute("SELECT set_config(%s, %s, false)", setting)
        yield session


@pytest.mark.parametrize(
    ("definition", "statement"),
    [
        (f"CREATE TABLE g AS TABLE rows; {POLICY}", NEAREST),
        (
            f"""CREATE TABLE g (LIKE rows) PARTITION BY HASH (id);
                CREATE TABLE part PARTITION OF g FOR VALUES WITH (MODULUS 1, REMAINDER 0);
                INSERT INTO g TABLE rows; {POLICY}""",
            NEAREST,
        ),
        (
            f"""CREATE TABLE g AS TABLE rows; CREATE VIEW v WITH (security_barrier) AS
                {NEAREST.replace("ORDER", "WHERE id % 10 = 0 ORDER")}""",
            "TABLE v",
        ),
    ],
    ids=["policy", "partitions", "barrier"],
)
def test_a_users_function_sees_only_the_rows_that_the_searcher_may(
    db, reader, definition, statement
):
    db.execute(f"{definition}; CREATE INDEX ON g USING graphhash ({EXPRESSION})")
    seen = notices(reader)
    found = reader.execute(statement).fetchall()
    assert (
        found
        == db.execute(
            f"SELECT id FROM rows WHERE id % 10 = 0 ORDER BY embedding <-> {QUERY}"
        ).fetchall()
    )
    assert set(seen) == {str(key) for (key,) in found}
    with settings(db, FORCED):
        assert uses_index(db, NEAREST)


def test_an_expression_of_compiled_functions_is_still_searched_by_its_index(db, reader):
    expression = "(embedding::real[]::nodematrix(4))"
    db.execute(
        f"CREATE TABLE g AS TABLE rows; {POLICY}; CREATE INDEX ON g USING graphhash ({expression})"
    )
    reader.execute("RESET seq_page_cost")
    assert [key % 10 for key in check_search(reader, f"{expression} <-> {QUERY}", limit=5)] == [
        0
    ] * 5


def test_a_count_does_not_run_the_expression_on_a_column_that_the_user_may_not_read(db, reader):
    db.execute(f"""
        CREATE TABLE g AS TABLE rows; CREATE INDEX ON g USING graphhash ({EXPRESSION});
        REVOKE SELECT ON g FROM {reader.info.user}; GRANT SELECT (id) ON g TO {reader.info.user}""")
    seen, count = notices(reader), "SELECT count(*) FROM g"
    reader.execute("SET random_page_cost = 1e200")
    assert uses_index(reader, count) or db.info.server_version >= 180000
    assert (reader.execute(count).fetchall(), seen) == ([(200,)], [])
