"""What the settings have in common."""

from queries import failure, scalar

from harness.queries import settings

CHANGED = {
    "threads": "1",
    "max_threads": "3",
    "candidates": "7",
    "gpu": "off",
    "enable_hooks": "off",
}


def test_a_setting_survives_the_loading_of_the_library_within_a_parallel_query(server, db):
    db.execute("""
        CREATE TABLE t WITH (parallel_workers = 1) AS
            SELECT '[[1]]' AS m FROM generate_series(1, 9);
        CREATE FUNCTION late(m text) RETURNS integer PARALLEL SAFE LANGUAGE plpgsql
            AS 'BEGIN RETURN node_count(m::nodematrix); END'""")
    changed = CHANGED | {"compare_memory": "2MB"}
    with server.connect(db.info.dbname) as session:
        notices = []
        session.add_notice_handler(notices.append)
        for name, value in changed.items():
            session.execute(f"SET graphhash.{name} = '{value}'")
        # With no worker to be had, the leader does all the work, and in parallel mode.
        parallel = {"parallel_setup_cost": "0", "parallel_tuple_cost": "0"}
        with settings(session, parallel | {"max_parallel_workers": "0"}):
            assert "Gather" in str(session.execute("EXPLAIN SELECT late(m) FROM t").fetchall())
            assert scalar(session, "SELECT count(*) FROM pg_settings WHERE name ~ 'graphhash'") == 0
            assert session.execute("SELECT late(m) FROM t").fetchall() == [(1,)] * 9
        assert {name: scalar(session, f"SHOW graphhash.{name}") for name in changed} == changed
        assert notices == []


def test_explain_shows_the_settings_that_change_how_a_query_runs(db):
    for name, value in CHANGED.items():
        db.execute(f"SET graphhash.{name} = {value}")
    [explained] = scalar(db, "EXPLAIN (SETTINGS, FORMAT json) SELECT node_count('[[1]]')")
    assert (
        explained["Settings"].items() >= {f"graphhash.{n}": v for n, v in CHANGED.items()}.items()
    )


def test_only_a_superuser_may_raise_the_cap_on_threads(db):
    with db.transaction(force_rollback=True):
        db.execute("CREATE ROLE someone; SET ROLE someone; SET graphhash.threads = 256")
        assert failure(db, "SET graphhash.max_threads = 256").sqlstate == "42501"
