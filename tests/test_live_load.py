"""The index while many sessions use it at once."""

from indexed import FORCED, index_info
from live import DATABASE, Live, audit, create_live_table, for_each_kind, random_query
from live_kinds import share_of
from queries import scalar

from harness.queries import settings

pytestmark = for_each_kind


def test_scans_agree_under_mixed_load_on_primary_and_standby(new_cluster, pytestconfig, kind):
    seconds = share_of(pytestconfig.getoption("load_seconds"))
    needed = ["splits seen", "rows deleted", "vacuums"]
    needed += ["comparisons on the primary", "comparisons on the standby"]
    with Live(new_cluster, kind) as live:
        jobs = live.read("primary"), live.rebuild_now_and_then
        with live.standby_load(), live.load(*jobs) as crew:
            crew.work_for(seconds / 2)
            live.index_concurrently()
            crew.work_for(seconds / 2)
            crew.work_until(lambda: all(live.counts[name] >= 5 for name in needed), "enough load")
        live.audit_both()
        live.audit_built()
    for cluster in (live.primary, live.standby):
        with cluster.connect(DATABASE) as db:
            assert scalar(db, "SELECT graphhash_check('late') = count(*) FROM g")

    # A promoted standby has only the free-space map of its base backup.
    with live.standby.connect(DATABASE) as db:
        assert scalar(db, "SELECT pg_promote()")
        kind.insert(db, "g", kind.graphs(500, 0), -500)
        db.execute("VACUUM g")
    live.audit(live.standby)


def test_open_transactions_and_cursors_hold_nobody_up(server, db, kind):
    create_live_table(db, kind, kind.graphs(300, 0))
    graphs = kind.graphs(600, 1)
    name = db.info.dbname
    db.execute("SET lock_timeout = '1s'")
    with server.connect(name) as writer, server.connect(name) as reader:
        with writer.transaction(), settings(reader, FORCED):
            nearest = f"SELECT id FROM g ORDER BY graph <-> {random_query(kind, 2)}"
            reader.execute(f"DECLARE paused CURSOR FOR {nearest}")
            found = reader.execute("FETCH 1 FROM paused").fetchall()
            kind.insert(writer, "g", graphs, 1000)

            # The same graphs go to the same buckets, and split them again.
            buckets = index_info(db)["buckets"]
            kind.insert(db, "g", graphs, 2000)
            assert index_info(db)["buckets"] > buckets
            db.execute("VACUUM (TRUNCATE off) g")
            assert len(audit(db, kind)) == 900

            found += reader.execute("FETCH ALL FROM paused")
            assert sorted(id for (id,) in found) == list(range(300))
        assert len(audit(db, kind)) == 1500
