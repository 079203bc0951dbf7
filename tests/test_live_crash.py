"""Recovery after kill -9 of a whole server."""

import itertools
import os
import random
import time

import pytest
from indexed import index_info, random_graphs
from live import DATABASE, INDEX_OPTIONS, ROWS, SHAPE, Live, audit, create_live_table
from queries import scalar

from graphhash import load
from graphhash._matrix import to_text

pytestmark = pytest.mark.parametrize("options", INDEX_OPTIONS)

# At this width a split of one full bucket writes 17 pages.
WIDE = {"width": 1024, "nodes": (1, 1)}
FULL_BUCKET = 48


def kill_when(live, progress, *more_jobs):
    """Kill the loaded primary as soon as a query finds the backend to begin with, and recover."""
    with live.primary.connect(DATABASE) as db, live.load(*more_jobs) as crew:
        crew.work_for(random.uniform(0.1, 0.6))
        found = []
        crew.work_until(lambda: found.extend(db.execute(progress)) or found, progress)
        crew.kill_server(*found[0] if found else ())
    live.primary.start()


def crash_in_insert(live):
    kill_when(live, "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query ~ '^COPY'")
    return "insert"


def crash_in_vacuum(live):
    kill_when(live, "SELECT pid FROM pg_stat_progress_vacuum WHERE phase = 'vacuuming indexes'")
    return "vacuum"


def crash_in_build(live):
    phase = random.choice(["scanning table", "filling buckets", "writing WAL"])
    building = f"SELECT pid FROM pg_stat_progress_create_index WHERE phase ~ '{phase}'"
    kill_when(live, building, lambda db, _: db.execute("REINDEX INDEX built_index"))
    with live.primary.connect(DATABASE) as db:
        assert len(audit(db, "built")) == ROWS
    return "build"


def crash_in_split(live):
    """Split a new index's only bucket, and kill the server when the file has begun to grow.

    There is no other load, whose threads would make the kill late.
    """
    *graphs, last = random_graphs(FULL_BUCKET + 1, 0, **WIDE)
    with live.primary.connect(DATABASE) as db:
        db.execute("DROP TABLE IF EXISTS wide")
        create_live_table(db, live.options, graphs, WIDE["width"], "wide")
        file = live.primary.data / scalar(db, "SELECT pg_relation_filepath('wide_index')")
        size = file.stat().st_size + 8192 * random.randint(3, 16)

        # So that we get the CPU from the backend whenever we wake.
        os.setpriority(os.PRIO_PROCESS, db.info.backend_pid, 19)
        db.pgconn.send_query(f"INSERT INTO wide VALUES (-1, '{to_text(last)}')".encode())
        deadline = time.monotonic() + 60
        while file.stat().st_size < size:
            assert time.monotonic() < deadline, "the bucket did not split"
            time.sleep(1e-5)
        live.primary.kill(db.info.backend_pid)
        db.close()
    live.primary.start()

    with live.primary.connect(DATABASE) as db:
        assert audit(db, "wide", **WIDE) >= set(range(FULL_BUCKET))
        before = index_info(db, "wide_index")
        db.execute("VACUUM (INDEX_CLEANUP on) wide")
        after = index_info(db, "wide_index")
        load(db, "wide", graphs, first_id=FULL_BUCKET)
        assert audit(db, "wide", **WIDE) >= set(range(2 * FULL_BUCKET))
    # With no entry removed, the only signature pages that a vacuum frees are orphans.
    had_orphans = after["signature_pages"] < before["signature_pages"]
    return "split" if had_orphans and after["entries"] == before["entries"] else "insert"


def test_committed_rows_survive_crashes_in_every_phase(new_cluster, pytestconfig, options):
    live = Live(new_cluster, options)
    with live.primary.connect(DATABASE) as db:
        create_live_table(db, options, random_graphs(ROWS, 0, **SHAPE), table="built")

    def crash(how):
        live.counts[f"crashes in {how(live)}"] += 1
        live.audit_both()

    # A Fourier bucket is one page, whose split is too brief to aim at.
    splits = [] if "fourier" in options else [crash_in_split]
    ways = itertools.cycle([crash_in_insert, crash_in_build, *splits, crash_in_vacuum])
    with live.standby_load():
        for how in itertools.islice(ways, pytestconfig.getoption("crashes")):
            crash(how)
        # A split is over in a millisecond, so the kill can come late.
        for how in splits * 30:
            if not live.counts["crashes in split"]:
                crash(how)
    assert live.counts["crashes in split"] > 0 or not splits
    live.print_summary()


def test_an_unlogged_index_is_empty_and_usable_after_a_crash(new_cluster, options):
    cluster = new_cluster()
    graphs = random_graphs(600, 0, **SHAPE)
    with cluster.create_database(DATABASE) as db:
        create_live_table(db, options, graphs)
        db.execute("ALTER TABLE g SET UNLOGGED")
    # The first recovery replays the empty index from WAL; the second finds it on disk.
    for _ in range(2):
        cluster.kill()
        cluster.start()
        with cluster.connect(DATABASE) as db:
            assert index_info(db)["entries"] == 0
            load(db, "g", graphs)
            assert audit(db) == set(range(600))
            db.execute("CHECKPOINT")
    assert cluster.crashes() == []
