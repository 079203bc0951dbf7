"""graphhash_index_info and graphhash_check, and who may call them."""

import pytest
from indexed import create_indexed, create_table, index_info, random_graphs
from queries import failure, scalar

from graphhash import load

FUNCTIONS = ["graphhash_index_info", "graphhash_check"]
GRAPHS = [None, *random_graphs(1499, seed=1)]


@pytest.fixture
def role(db):
    name = f"{db.info.dbname}_role"
    db.execute(f"CREATE ROLE {name}")
    return name


def test_info_accounts_for_every_row_and_page(db):
    create_indexed(db, GRAPHS)
    db.execute("DELETE FROM g WHERE id >= 100")
    before = index_info(db)
    db.execute("VACUUM g")
    after = index_info(db)
    assert (before["width"], before["entries"], after["entries"]) == (4, 1500, 100)
    assert before["buckets"] > 1
    assert after["free_pages"] > before["free_pages"]
    for info in (before, after):
        pages = 1 + sum(count for name, count in info.items() if name.endswith("_pages"))
        assert 8192 * pages == info["bytes"]
    assert after["bytes"] == scalar(db, "SELECT pg_relation_size('g_index')")


@pytest.mark.parametrize("function", FUNCTIONS)
def test_only_the_owner_may_inspect(db, role, function):
    create_indexed(db, GRAPHS)
    call = f"SELECT {function}('g_index')"
    db.execute(f"GRANT ALL ON g TO {role}; SET ROLE {role}")
    assert failure(db, call).message_primary == "must be owner of index g_index"
    db.execute(f"RESET ROLE; ALTER TABLE g OWNER TO {role}; SET ROLE {role}")
    assert db.execute(call).rowcount == 1


@pytest.mark.parametrize("function", FUNCTIONS)
def test_what_is_not_a_usable_graphhash_index_is_refused(db, server, function):
    create_table(db, [[[1, 2, 3, 4]]])
    failure(
        db, "CREATE INDEX CONCURRENTLY failed ON g USING graphhash (embedding) WHERE 1 / id = 1"
    )
    indexed = "(embedding nodematrix(4)) {}; CREATE INDEX {} ON t USING graphhash (embedding)"
    db.execute("CREATE TABLE t " + indexed.format("PARTITION BY HASH (embedding)", "parent"))
    with server.connect(db.info.dbname) as other:
        other.execute("CREATE TEMP TABLE t " + indexed.format("", "private"))
        for relation, problem in [
            ("g", "is not an index"),
            ("g_pkey", "is not a graphhash index"),
            ("parent", "is partitioned"),
            ("failed", "is not valid"),
            (scalar(other, "SELECT 'private'::regclass::oid"), "belongs to another session"),
            (4_000_000_000, "does not exist"),
        ]:
            assert problem in failure(db, f"SELECT {function}('{relation}')").message_primary


def test_a_superusers_check_runs_the_index_expressions_as_their_owner(db, role):
    create_table(db, GRAPHS[:3])
    db.execute(f"""
        CREATE FUNCTION tell(bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql
            AS $$ BEGIN RAISE NOTICE '%', current_user; RETURN $1; END $$;
        CREATE INDEX g_index ON g USING graphhash (embedding) WHERE tell(id) < tell(2);
        ALTER TABLE g OWNER TO {role}
    """)
    users = []
    db.add_notice_handler(lambda notice: users.append(notice.message_primary))
    assert scalar(db, "SELECT graphhash_check('g_index')") == 2
    assert users == [role] * 4  # once for each row, and once to fold the constant
    assert scalar(db, "SELECT current_user") == db.info.user


@pytest.mark.parametrize(
    ("indexed", "stored"),
    [
        ("[[1,2],[3,4]]", "[[1,2],[3,9]]"),
        ("[[1,2],[3,4]]", "[[1,4],[3,2]]"),
        ("[[0,0]]", None),
    ],
    ids=["another signature", "the same signature and another payload", "zeros for a NULL"],
)
def test_check_catches_an_entry_that_is_not_its_rows(db, indexed, stored):
    # A function that is wrongly declared immutable puts the index out of step with its table.
    define = """CREATE OR REPLACE FUNCTION f(bigint) RETURNS nodematrix IMMUTABLE LANGUAGE sql
                RETURN CASE WHEN $1 = 7 THEN {}::nodematrix ELSE '[[1,1]]' END"""
    db.execute("CREATE TABLE g AS SELECT generate_series(1, 20)::bigint AS id")
    db.execute(define.format(f"'{indexed}'"))
    db.execute("CREATE INDEX g_index ON g USING graphhash ((f(id)::nodematrix(2)))")
    assert scalar(db, "SELECT graphhash_check('g_index')") == 20
    db.execute(define.format(f"'{stored}'" if stored else "NULL"))
    db.execute("ALTER INDEX g_index RESET (hash)")  # so that the session forgets the inlined body
    error = failure(db, "SELECT graphhash_check('g_index')")
    assert error.sqlstate == "XX002"
    fault = "the key or the payload is wrong"
    assert error.message_primary == f'index "g_index" is damaged: {fault} for the row at (0,7)'


def test_check_catches_a_row_that_the_index_missed(db):
    create_indexed(db, GRAPHS)
    ready = "UPDATE pg_index SET indisready = %s WHERE indexrelid = 'g_index'::regclass"
    db.execute(ready, [False])
    db.execute("ALTER TABLE g RESET (fillfactor)")  # so that the session reads its indexes again
    load(db, "g", GRAPHS[1:2], first_id=-1)
    db.execute(ready, [True])
    row = scalar(db, "SELECT ctid::text FROM g WHERE id = -1")
    error = failure(db, "SELECT graphhash_check('g_index')")
    assert error.message_primary.endswith(f"there is no entry for the row at {row}")
    db.execute("REINDEX INDEX g_index")
    assert scalar(db, "SELECT graphhash_check('g_index')") == 1501


def test_check_refuses_a_snapshot_that_the_index_does_not_cover(db, server):
    db.execute("CREATE TABLE g (id bigint, embedding nodematrix(4)) WITH (fillfactor = 20)")
    load(db, "g", GRAPHS[:10])
    with server.connect(db.info.dbname) as old:
        old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        db.execute("UPDATE g SET embedding = '[[1,2,3,4]]'")
        db.execute("CREATE INDEX g_index ON g USING graphhash (embedding)")
        assert failure(old, "SELECT graphhash_check('g_index')").sqlstate == "40001"


def test_the_server_knows_that_the_index_orders_by_distance(db):
    create_indexed(db, random_graphs(5, 1))
    has = "SELECT pg_index_column_has_property('g_index', 1, %s)"
    properties = ["distance_orderable", "orderable", "returnable"]
    assert [scalar(db, has, name) for name in properties] == [True, False, False]
