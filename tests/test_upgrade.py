"""The install script makes the same catalogs as a released script and its upgrade steps."""

import re

import pytest
from indexed import through_index
from psycopg import sql
from queries import scalar
from releases import RELEASES, VERSION, go_back, offer, scripts_folder, update

from harness.installation import PROJECT

SCRIPT = (PROJECT / f"sql/graphhash--{VERSION}.sql").read_text()
CATALOGS = """
    SELECT relname, array_agg(ARRAY[attname, atttypid::regtype::name] ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attnum > 0
    WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND NOT relisshared
          AND relname <> 'pg_statistic'
          AND attname <> 'attoptions'  -- newer servers keep a serial number there
    GROUP BY 1"""
HOLD_OIDS = {"oid", "oid[]", "oidvector", "regproc", "pg_node_tree"}


@pytest.fixture
def scripts(installation):
    """The server's folder of extension scripts, to which a test may add `old` ones."""
    folder = scripts_folder(installation)
    yield folder
    for path in folder.glob("graphhash--old*"):
        path.unlink()


def written_rows(db, catalog, columns):
    """The rows that this transaction has written to a catalog, as text."""
    fields = (
        sql.SQL("{}::oid::text" if kind == "regproc" else "{}::text").format(sql.Identifier(name))
        for name, kind in columns
    )
    # How objects depend on each other follows the commands that made them. Membership does not.
    wanted = sql.SQL("deptype = 'e'" if catalog == "pg_depend" else "true")
    statement = sql.SQL("SELECT {} FROM {} WHERE age(xmin) <= 0 AND {}")
    statement = statement.format(sql.SQL(", ").join(fields), sql.Identifier(catalog), wanted)
    return db.execute(statement).fetchall()


def catalogs_after(db, commands):
    """Every catalog row that `commands` leave, as a line with names in place of the new OIDs."""

    def describe(value, kind):
        if value and kind in HOLD_OIDS:
            value = re.sub(r" :(\w*location|stmt_len|list_start|list_end) -?\d+", "", value)
            return re.sub(r"\d+", lambda oid: names.get(oid[0], oid[0]), value)
        return value

    with db.transaction(force_rollback=True):
        db.execute(commands)
        columns = dict(db.execute(CATALOGS).fetchall())
        rows = [(c, row) for c in columns for row in written_rows(db, c, columns[c])]
        identify = "SELECT identity FROM pg_identify_object(%s::regclass, %s::oid, 0)"
        names = {
            row[0]: db.execute(identify, [catalog, row[0]]).fetchone()[0]
            for catalog, row in rows
            if columns[catalog][0][0] == "oid"
        }
    return {
        f"{catalog}: "
        + ", ".join(
            f"{name}={describe(value, kind)}"
            for (name, kind), value in zip(columns[catalog], row, strict=True)
        )
        for catalog, row in rows
    }


def differences(db, version):
    """How a fresh install differs from an install of `version` that is then upgraded."""
    db.execute("DROP EXTENSION IF EXISTS graphhash")
    fresh = catalogs_after(db, "CREATE EXTENSION graphhash")
    upgraded = catalogs_after(
        db, f"CREATE EXTENSION graphhash VERSION '{version}'; ALTER EXTENSION graphhash UPDATE"
    )
    lines = [f"only fresh: {row}" for row in fresh - upgraded]
    return "\n".join(sorted(lines + [f"only upgraded: {row}" for row in upgraded - fresh]))


def invent_version(scripts, script, step=""):
    """Offer a version `old`, and a step from it to today's."""
    (scripts / "graphhash--old.sql").write_text(script)
    (scripts / f"graphhash--old--{VERSION}.sql").write_text(step)


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_upgrades_to_what_the_install_script_makes(installation, db, release):
    offer(installation, release)
    found = differences(db, release)
    assert not found, (
        f"the upgrade steps from {release} are wrong: see docs/contributing.md\n{found}"
    )


@pytest.mark.parametrize("release", RELEASES)
def test_a_user_with_tables_named_graph_and_model_can_upgrade(installation, db, release):
    """A table's row type has its name, so a new type of that name would be refused."""
    go_back(installation, db, release)
    with db.transaction(force_rollback=True):
        db.execute("""
            CREATE ROLE chemist; GRANT CREATE ON SCHEMA public TO chemist; SET ROLE chemist;
            CREATE TABLE graph AS SELECT 7 AS id, '[[1,2]]'::nodematrix(2) AS embedding;
            CREATE INDEX ON graph USING graphhash (embedding);
            CREATE TABLE model AS SELECT 'gin' AS name;
            RESET ROLE""")
        update(db)
        db.execute("SET ROLE chemist")
        nearest = "SELECT (graph).id, distance FROM graphhash_nearest(NULL::graph, '[[1,5]]')"
        assert db.execute(nearest).fetchall() == [(7, 3)]
        assert scalar(db, "SELECT (model::model).name FROM model") == "gin"


@pytest.mark.parametrize("release", RELEASES)
def test_an_index_works_before_an_upgrade_after_its_rollback_and_after_it(
    installation, server, db, release
):
    go_back(installation, db, release)
    db.execute(
        "CREATE TABLE g (embedding nodematrix(1)); CREATE INDEX ON g USING graphhash (embedding)"
    )
    valid = (
        "SELECT bool_and(amvalidate(oid)) FROM pg_opclass WHERE opcintype = 'nodematrix'::regtype"
    )
    with server.connect(db.info.dbname) as session:

        def use(number):
            session.execute("INSERT INTO g VALUES (%s)", [f"[[{number}]]"])
            nearest = "SELECT embedding::text FROM g ORDER BY embedding <-> '[[9]]' LIMIT 1"
            assert through_index(session, nearest) == [(f"[[{number}]]",)]
            assert scalar(session, valid)

        # The session first meets the operator class as the upgrade leaves it.
        with session.transaction(force_rollback=True):
            update(session)
            use(8)
        use(1)
        update(session)
        use(2)


@pytest.mark.parametrize(
    ("change", "catalog"),
    [
        ("CREATE FUNCTION extra() RETURNS integer RETURN 1", "pg_proc"),
        ("DROP FUNCTION node_rows", "pg_proc"),
        ("ALTER FUNCTION node_count STABLE", "pg_proc"),
        ("ALTER FUNCTION node_count PARALLEL UNSAFE", "pg_proc"),
        ("ALTER FUNCTION node_count COST 2", "pg_proc"),
        ("REVOKE EXECUTE ON FUNCTION node_count FROM PUBLIC", "pg_proc"),
        ("COMMENT ON TYPE nodematrix IS 'other'", "pg_description"),
        ("ALTER TYPE nodematrix SET (STORAGE = extended)", "pg_type"),
        ("ALTER TYPE graph_ball RENAME ATTRIBUTE radius TO r", "pg_attribute"),
        ("ALTER OPERATOR <@ (nodematrix, graph_ball) SET (JOIN = NONE)", "pg_operator"),
        ("ALTER EXTENSION graphhash DROP FUNCTION node_count", "pg_depend"),
        (("BEGIN RETURN $1;", "BEGIN RETURN NULL;"), "pg_proc"),
        (("'nodematrix_from_jsonb'", "'nodematrix_from_array'"), "pg_proc"),
        (("k integer = 10", "k integer = 11"), "pg_proc"),
        (("nodematrix(jsonb) AS ASSIGNMENT", "nodematrix(jsonb)"), "pg_cast"),
        (("COMBINEFUNC = nsa_agg_combine,", ""), "pg_aggregate"),
        (("    OPERATOR 3 <-> (nodematrix, graph_query)", "--"), "pg_amop"),
        ((",\n    FUNCTION 2 nodematrix_hash_extended(nodematrix, bigint)", ""), "pg_amproc"),
        (("ops DEFAULT FOR", "ops FOR"), "pg_opclass"),
    ],
)
def test_a_change_with_no_upgrade_step_is_caught(db, scripts, change, catalog):
    old = SCRIPT.replace(*change) if isinstance(change, tuple) else f"{SCRIPT}{change};"
    invent_version(scripts, old)
    assert f": {catalog}: " in differences(db, "old")


def test_an_upgrade_step_settles_a_change(db, scripts):
    recall = re.compile(r"(?:CREATE|COMMENT ON) FUNCTION graphhash_recall\(.*?;", re.S)
    old = recall.sub("", SCRIPT) + "ALTER TYPE nodematrix SET (STORAGE = extended);"
    step = "ALTER TYPE nodematrix SET (STORAGE = external);" + "".join(recall.findall(SCRIPT))
    invent_version(scripts, old)
    assert "graphhash_recall" in differences(db, "old")
    invent_version(scripts, old, step)
    assert differences(db, "old") == ""
