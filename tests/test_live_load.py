"""The index while many sessions use it at once."""

import pytest
from indexed import FORCED, index_info, random_graphs, random_query
from live import DATABASE, INDEX_OPTIONS, SHAPE, Live, audit, create_live_table
from queries import scalar

from graphhash import load
from harness.queries import settings

pytestmark = pytest.mark.parametrize("options", INDEX_OPTIONS)


def test_scans_agree_under_mixed_load_on_primary_and_standby(new_cluster, pytestconfig, options):
    live = Live(new_cluster, options)
    needed = ["splits seen", "rows deleted", "vacuums"]
    needed += ["comparisons on the primary", "comparisons on the standby"]
    with live.standby_load(), live.load(live.read("primary")) as crew:
        crew.work_for(pytestconfig.getoption("load_seconds"))
        crew.work_until(lambda: all(live.counts[name] >= 5 for name in needed), "enough load")
    live.audit_both()
    live.print_summary()

    # A promoted standby has only the free-space map of its base backup.
    with live.standby.connect(DATABASE) as db:
        assert scalar(db, "SELECT pg_promote()")
        load(db, "g", random_graphs(500, 0, **SHAPE), first_id=-500)
        db.execute("VACUUM g")
    live.audit(live.standby)


def test_open_transactions_and_cursors_hold_nobody_up(server, db, options):
    create_live_table(db, options, random_graphs(300, 0, **SHAPE))
    graphs = random_graphs(600, 1, **SHAPE)
    name = db.info.dbname
    db.execute("SET lock_timeout = '1s'")
    with server.connect(name) as writer, server.connect(name) as reader:
        with writer.transaction(), settings(reader, FORCED):
            nearest = f"SELECT id FROM g ORDER BY embedding <-> {random_query(2, **SHAPE)}"
            reader.execute(f"DECLARE paused CURSOR FOR {nearest}")
            found = reader.execute("FETCH 1 FROM paused").fetchall()
            load(writer, "g", graphs, first_id=1000)

            # The same graphs go to the same buckets, and split them again.
            buckets = index_info(db)["buckets"]
            load(db, "g", graphs, first_id=2000)
            assert index_info(db)["buckets"] > buckets
            db.execute("VACUUM (TRUNCATE off) g")
            assert len(audit(db)) == 900

            found += reader.execute("FETCH ALL FROM paused")
            assert sorted(id for (id,) in found) == list(range(300))
        assert len(audit(db)) == 1500
