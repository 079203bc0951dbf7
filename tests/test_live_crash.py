"""Recovery after kill -9 of a whole server."""

import itertools
import random
from pathlib import Path

from indexed import index_info
from live import DATABASE, Live, audit, create_live_table, for_each_kind
from live_kinds import share_of
from queries import scalar
from stepping import halt_at_size

pytestmark = for_each_kind

PAGE_BYTES = 8192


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
    kill_when(live, building, live.rebuild)
    live.audit_built()
    return "build"


class CrashInSplit:
    """Splits a new index's only bucket, and kills the server when the file has begun to grow."""

    def __init__(self, live, kind):
        """Rehearse it, to learn which row splits the bucket and how many pages that takes."""
        self.kind, self.graphs = kind, []
        with live.primary.connect(DATABASE) as db:
            file = self.fill_bucket(db)
            for graph in kind.graphs(400, 0):
                size = file.stat().st_size
                kind.insert(db, "wide", [graph], len(self.graphs))
                if index_info(db, "wide_index")["buckets"] > 1:
                    break
                self.graphs.append(graph)
        self.last, self.pages = graph, (file.stat().st_size - size) // PAGE_BYTES

    def fill_bucket(self, db):
        """Returns the index's file."""
        db.execute("DROP TABLE IF EXISTS wide")
        create_live_table(db, self.kind, [], "wide")
        self.kind.insert(db, "wide", self.graphs)
        file = "current_setting('data_directory') || '/' || pg_relation_filepath('wide_index')"
        return Path(scalar(db, f"SELECT {file}"))

    def __call__(self, live):
        with live.primary.connect(DATABASE) as db:
            file = self.fill_bucket(db)
            size = file.stat().st_size + PAGE_BYTES * random.randint(3, self.pages - 1)
            insert = f"INSERT INTO wide VALUES (-1, {self.kind.literal(self.last)})"
            halt_at_size(db, insert, file, size)
            live.primary.kill(db.info.backend_pid)
            db.close()
        live.primary.start()

        count = len(self.graphs)
        with live.primary.connect(DATABASE) as db:
            assert audit(db, self.kind, "wide") >= set(range(count))
            before = index_info(db, "wide_index")
            db.execute("VACUUM (INDEX_CLEANUP on) wide")
            after = index_info(db, "wide_index")
            self.kind.insert(db, "wide", self.graphs, count)
            assert audit(db, self.kind, "wide") >= set(range(2 * count))
        live.standby.catch_up()
        with live.standby.connect(DATABASE) as db:
            assert audit(db, self.kind, "wide") >= set(range(2 * count))
        # With no entry removed, the only signature pages that a vacuum frees are orphans.
        had_orphans = after["signature_pages"] < before["signature_pages"]
        return "split" if had_orphans and after["entries"] == before["entries"] else "insert"


def test_committed_rows_survive_crashes_in_every_phase(new_cluster, pytestconfig, kind):
    with Live(new_cluster, kind) as live, live.standby_load():

        def crash(how):
            phase = how(live)
            live.audit_both()
            live.counts[f"crashes in {phase}"] += 1

        # A Fourier bucket is one page, whose split is too brief to aim at.
        splits = [CrashInSplit(live, kind.widened())] if kind.widened() else []
        ways = itertools.cycle([crash_in_insert, crash_in_build, *splits, crash_in_vacuum])
        for how in itertools.islice(ways, share_of(pytestconfig.getoption("crashes"))):
            crash(how)
        # A kill leaves orphans only if some of the split's WAL has reached the disk.
        for how in splits * 30:
            if not live.counts["crashes in split"]:
                crash(how)
        assert live.counts["crashes in split"] > 0 or not splits


def test_an_unlogged_index_is_empty_and_usable_after_a_crash(new_cluster, kind):
    cluster = new_cluster()
    graphs = kind.graphs(600, 0)
    with cluster.create_database(DATABASE) as db:
        create_live_table(db, kind, graphs)
        db.execute("ALTER TABLE g SET UNLOGGED")
    # The first recovery replays the empty index from WAL; the second finds it on disk.
    for _ in range(2):
        cluster.kill()
        cluster.start()
        with cluster.connect(DATABASE) as db:
            assert index_info(db)["entries"] == 0
            kind.insert(db, "g", graphs)
            assert audit(db, kind) == set(range(600))
            db.execute("CHECKPOINT")
    assert cluster.crashes() == []
