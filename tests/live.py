"""A primary and its standby, and the jobs that keep a table of theirs changing."""

import itertools
import time
from collections import Counter

from crew import Crew
from indexed import (
    FORCED,
    check_search,
    create_table,
    distances_to,
    index_info,
    random_graphs,
    random_query,
    sequentially,
    through_index,
    uses_index,
)
from queries import scalar

from graphhash import load
from harness.queries import settings

# Every live test runs once for each of these.
INDEX_OPTIONS = ["hash = 'sorted'", "hash = 'fourier'"]

# At this width a bucket is a chain of 14 pages, and a directory page lists five.
SHAPE = {"width": 64, "nodes": (1, 6)}
ROWS = 2000
BATCH = 20
DATABASE = "live"

PRIMARY = {
    "wal_consistency_checking": "generic",
    # With so little memory, pages and WAL reach their files in the middle of any operation.
    "shared_buffers": "4MB",
    "wal_buffers": "32kB",
    "max_wal_size": "128MB",
    "log_min_error_statement": "panic",  # each has a matrix in it
}
STANDBY = {
    "primary_slot_name": "standby",
    "hot_standby_feedback": "on",
    "wal_receiver_status_interval": "1s",
    "wal_retrieve_retry_interval": "50ms",
    "max_standby_streaming_delay": "200ms",
}


def create_live_table(db, options, graphs, width=SHAPE["width"], table="g"):
    create_table(db, graphs, width, table)
    db.execute(
        f"CREATE INDEX {table}_index ON {table} USING graphhash (embedding) WITH ({options})"
    )


def audit(db, table="g", **shape):
    """Check an index that is at rest against its table. Returns the ids that it finds."""
    query = random_query(0, **SHAPE | shape)
    ids = check_search(db, f"embedding <-> {query}", table=table)
    assert scalar(db, f"SELECT graphhash_check('{table}_index')") == len(ids)
    return set(ids)


class Live:
    """The table `g` starts empty, grows to about ROWS rows, and then keeps turning over."""

    def __init__(self, new_cluster, options):
        self.options = options
        self.primary = new_cluster(PRIMARY)
        with self.primary.create_database(DATABASE) as db:
            db.execute("SELECT pg_create_physical_replication_slot('standby', true)")
            create_live_table(db, options, [])
        self.standby = new_cluster(STANDBY, primary=self.primary)
        self.counts = Counter()
        self._first_ids = itertools.count(0, BATCH)
        self._committed, self._doomed = set(), set()
        self._buckets = 1

    def load(self, *more_jobs):
        jobs = [self.write] * 3 + [self.delete(0), self.delete(1), self.vacuum]
        return Crew(self.primary, DATABASE, [*jobs, self.read("primary"), *more_jobs])

    def standby_load(self):
        return Crew(self.standby, DATABASE, [self.read("standby")] * 2)

    def audit(self, cluster):
        """With the load stopped, the index has every row whose commit was acknowledged."""
        self._committed -= self._doomed
        self._doomed.clear()
        with cluster.connect(DATABASE) as db:
            assert self._committed - audit(db) == set()

    def audit_both(self):
        self.audit(self.primary)
        self.standby.catch_up()
        self.audit(self.standby)
        assert self.primary.crashes() + self.standby.crashes() == []

    def print_summary(self):
        print(f"\nWITH ({self.options})")
        for name, count in sorted(self.counts.items()):
            print(f"{count:>12,}  {name}")

    def write(self, db, rng):
        is_ahead = """SELECT (SELECT count(*) FROM g) > 2 * %s OR EXISTS (
            SELECT FROM pg_stat_replication WHERE pg_current_wal_lsn() - replay_lsn > 64e6)"""
        if scalar(db, is_ahead, ROWS):
            time.sleep(0.02)
            return
        # The data drifts, so that buckets keep splitting on one side and emptying on the other.
        first = next(self._first_ids)
        graphs = random_graphs(BATCH - 1, first, scale=1 + first // ROWS % 5, **SHAPE)
        aborts = rng.random() < 0.1
        with db.transaction(force_rollback=aborts):
            load(db, "g", [*graphs, None], first_id=first)
        if not aborts:
            self._committed.update(range(first, first + BATCH))
            self.counts["rows inserted"] += BATCH

    def delete(self, parity):
        """A job that deletes and updates its half of the rows, so that two cannot deadlock."""

        def job(db, rng):
            own, query = f"id % 2 = {parity}", random_query(rng.integers(1 << 30), **SHAPE)
            order = rng.choice(["id", "random()", f"embedding <-> {query}"])
            excess = f"greatest((SELECT count(*) FROM g WHERE {own}) - {ROWS // 2}, 5)"
            victims = f"SELECT id FROM g WHERE {own} ORDER BY {order} LIMIT {excess}"
            ids = [id for (id,) in db.execute(victims)]
            updated, deleted = ids[:5], ids[5:]
            self._doomed.update(deleted)
            db.execute("DELETE FROM g WHERE id = ANY(%s)", [deleted])
            db.execute(f"UPDATE g SET embedding = {query} WHERE id = ANY(%s)", [updated])
            self.counts["rows deleted"] += len(deleted)
            time.sleep(0.05)

        return job

    def vacuum(self, db, rng):
        # Its naps let more happen in the middle of it.
        db.execute("SET vacuum_cost_delay = 1; SET vacuum_cost_limit = 100")
        db.execute("VACUUM (INDEX_CLEANUP on, TRUNCATE off) g")
        buckets = index_info(db)["buckets"]
        self.counts["vacuums"] += 1
        self.counts["splits seen"] += max(0, buckets - self._buckets)
        self._buckets = buckets

    def read(self, server):
        """A job that compares index and sequential scans in one snapshot."""

        def job(db, rng):
            query = random_query(rng.integers(1 << 30), scale=rng.integers(1, 6), **SHAPE)
            distance = rng.choice(distances_to(query))
            with db.transaction():
                db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                compare_slow_scan(db, distance)
                check_search(db, distance, limit=10)
                compare_ball(db, query)
                rows = scalar(db, "SELECT count(*) FROM g")
                assert scalar(db, "SELECT graphhash_check('g_index')") == rows
            self.counts[f"comparisons on the {server}"] += 4

        return job


def compare_slow_scan(db, distance):
    """Read every row from a cursor, slowly enough for its buckets to be replaced meanwhile."""
    statement = f"SELECT id, {distance} FROM g ORDER BY 2"
    with settings(db, FORCED):
        assert uses_index(db, statement)
        db.execute(f"DECLARE slow CURSOR FOR {statement}")
    found = []
    for count in (1, 100, 500, "ALL"):
        found += db.execute(f"FETCH {count} FROM slow", prepare=False)
        time.sleep(0.04)
    expected = sequentially(db, statement)
    assert [row[1] for row in found] == [row[1] for row in expected]
    assert set(found) == set(expected)


def compare_ball(db, query):
    nearest = f"SELECT embedding <-> {query} AS gap FROM g ORDER BY 1 LIMIT 50"
    [(radius,)] = through_index(db, f"SELECT coalesce(max(gap), 0) FROM ({nearest}) AS nearest")
    check_search(db, where=f"embedding <@ graph_ball({query}, {radius})")
