"""The install script makes the same catalogs as a released script and its upgrade steps."""

import re

import pytest
from psycopg import sql

from harness.installation import PROJECT

RELEASES = sorted((PROJECT / "tests/released").glob("graphhash--*.sql"))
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
    [control] = installation.root.rglob("graphhash.control")
    yield control.parent
    for path in control.parent.glob("graphhash--old*"):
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


def differences(db, scripts, script, version, step=""):
    """How a fresh install differs from `script`, taken by `step` to `version` and then upgraded."""
    (scripts / "graphhash--old.sql").write_text(script)
    (scripts / f"graphhash--old--{version}.sql").write_text(step)
    db.execute("DROP EXTENSION IF EXISTS graphhash")
    fresh = catalogs_after(db, "CREATE EXTENSION graphhash")
    upgraded = catalogs_after(
        db, "CREATE EXTENSION graphhash VERSION old; ALTER EXTENSION graphhash UPDATE"
    )
    lines = [f"only fresh: {row}" for row in fresh - upgraded]
    return "\n".join(sorted(lines + [f"only upgraded: {row}" for row in upgraded - fresh]))


def current_script():
    control = (PROJECT / "graphhash.control").read_text()
    [version] = re.findall(r"default_version = '(.*)'", control)
    return (PROJECT / f"sql/graphhash--{version}.sql").read_text(), version


def test_each_release_upgrades_to_what_the_install_script_makes(db, scripts):
    assert RELEASES
    for release in RELEASES:
        found = differences(db, scripts, release.read_text(), release.stem.partition("--")[2])
        assert not found, f"{release.name} needs an upgrade step: see docs/install.md\n{found}"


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
    script, version = current_script()
    old = script.replace(*change) if isinstance(change, tuple) else f"{script}{change};"
    assert f": {catalog}: " in differences(db, scripts, old, version)


def test_an_upgrade_step_settles_a_change(db, scripts):
    script, version = current_script()
    [function] = re.findall(r"CREATE FUNCTION graphhash_recall\(.*?;", script, re.S)
    old = script.replace(function, "") + "ALTER TYPE nodematrix SET (STORAGE = extended);"
    step = f"ALTER TYPE nodematrix SET (STORAGE = external); {function}"
    assert "graphhash_recall" in differences(db, scripts, old, version)
    assert differences(db, scripts, old, version, step) == ""
