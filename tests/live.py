"""A primary and its standby, and the jobs that keep a table of theirs changing."""

import itertools
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from crew import Crew
from indexed import FORCED, check_search, index_info, sequentially, through_index, uses_index
from live_kinds import ERAS, KINDS
from queries import scalar

from harness.queries import settings

for_each_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)

ROWS = 2000
# Enough for both halves of a build to use threads.
BUILT_ROWS = 3000
BATCH = 20
DATABASE = "live"
INDEXED = "USING graphhash (graph, tenant, weight)"
FILTERS = [
    "tenant = '3'",
    "tenant IN ('1', '5') AND weight > 20",
    "weight BETWEEN 5 AND 9",
    "weight IS NULL",
]

PRIMARY = {
    "wal_consistency_checking": "generic",
    "graphhash.threads": 3,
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


def create_live_table(db, kind, graphs, table="g"):
    db.execute(f"""CREATE TABLE {table} (
        id bigint PRIMARY KEY,
        graph {kind.type},
        tenant text DEFAULT (random() * 6)::integer,
        weight integer DEFAULT nullif((random() * 50)::integer, 0)
    ) WITH (autovacuum_enabled = off)""")
    kind.insert(db, table, graphs)
    db.execute(f"CREATE INDEX {table}_index ON {table} {INDEXED} {kind.options}")


def random_query(kind, seed, era=0):
    return kind.literal(kind.graphs(1, seed, era)[0])


def audit(db, kind, table="g"):
    """Check an index that is at rest against its table. Returns the ids that it finds."""
    distance = f"graph <-> {random_query(kind, 0)}"
    ids = check_search(db, distance, table=table)
    check_search(db, distance, where=FILTERS[1], table=table)
    assert scalar(db, f"SELECT graphhash_check('{table}_index')") == len(ids)
    return set(ids)


def is_far_ahead(db):
    """Of the standby. Every writer must then wait, or one could keep the others waiting."""
    lag = "SELECT max(pg_current_wal_lsn() - replay_lsn) > 64e6 FROM pg_stat_replication"
    return scalar(db, lag)


class Live:
    """The table `g` starts empty, grows to about ROWS rows, and then keeps turning over.

    The rows of `built` never change, and its index is built again and again. A `with` block prints
    what was done in it.
    """

    def __init__(self, new_cluster, kind):
        self.kind = kind
        self.primary = new_cluster(PRIMARY)
        with self.primary.create_database(DATABASE) as db:
            db.execute("SELECT pg_create_physical_replication_slot('standby', true)")
            create_live_table(db, kind, [])
            create_live_table(db, kind, kind.graphs(BUILT_ROWS, 0), "built")
        self.standby = new_cluster(STANDBY, primary=self.primary)
        self.counts = Counter()
        self._first_ids = itertools.count(0, BATCH)
        self._committed, self._doomed = set(), set()
        self._buckets = 1
        self._maintenance = threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        print(f"\n{self.kind.type}, {self.kind.name}")
        for name, count in sorted(self.counts.items()):
            print(f"{count:>12,}  {name}", flush=True)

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
            assert self._committed - audit(db, self.kind) == set()

    def audit_both(self):
        self.audit(self.primary)
        self.standby.catch_up()
        self.audit(self.standby)
        assert self.primary.crashes() + self.standby.crashes() == []

    def audit_built(self):
        self.standby.catch_up()
        for cluster in (self.primary, self.standby):
            with cluster.connect(DATABASE) as db:
                assert audit(db, self.kind, "built") == set(range(BUILT_ROWS))

    def write(self, db, rng):
        if is_far_ahead(db) or scalar(db, "SELECT count(*) FROM g") > 2 * ROWS:
            time.sleep(0.02)
            return
        # The data drifts, so that buckets keep splitting on one side and emptying on the other.
        first = next(self._first_ids)
        graphs = self.kind.graphs(BATCH - 1, first, era=first // ROWS % ERAS)
        aborts = rng.random() < 0.1
        with db.transaction(force_rollback=aborts):
            self.kind.insert(db, "g", [*graphs, None], first)
        if not aborts:
            self._committed.update(range(first, first + BATCH))
            self.counts["rows inserted"] += BATCH

    def delete(self, parity):
        """A job that deletes and updates its half of the rows, so that two cannot deadlock."""

        def job(db, rng):
            if is_far_ahead(db):
                time.sleep(0.02)
                return
            own, query = f"id % 2 = {parity}", random_query(self.kind, rng.integers(1 << 30))
            order = rng.choice(["id", "random()", f"graph <-> {query}"])
            excess = f"greatest((SELECT count(*) FROM g WHERE {own}) - {ROWS // 2}, 10)"
            victims = f"SELECT id FROM g WHERE {own} ORDER BY {order} LIMIT {excess}"
            ids = [id for (id,) in db.execute(victims)]
            redrawn, refiled, deleted = ids[:5], ids[5:10], ids[10:]
            self._doomed.update(deleted)
            db.execute("DELETE FROM g WHERE id = ANY(%s)", [deleted])
            db.execute(f"UPDATE g SET graph = {query} WHERE id = ANY(%s)", [redrawn])
            db.execute("UPDATE g SET tenant = DEFAULT, weight = NULL WHERE id = ANY(%s)", [refiled])
            self.counts["rows deleted"] += len(deleted)
            time.sleep(0.05)

        return job

    def vacuum(self, db, rng):
        # Its naps let more happen in the middle of it.
        db.execute("SET vacuum_cost_delay = 1; SET vacuum_cost_limit = 100")
        with self._maintenance:
            db.execute("VACUUM (INDEX_CLEANUP on, TRUNCATE off) g")
        buckets = index_info(db)["buckets"]
        self.counts["vacuums"] += 1
        self.counts["splits seen"] += max(0, buckets - self._buckets)
        self._buckets = buckets

    def rebuild(self, db, rng):
        """Half of the builds spill to files."""
        db.execute(f"SET maintenance_work_mem = '{rng.choice(['1MB', '64MB'])}'")
        db.execute("REINDEX INDEX built_index")
        self.counts["builds"] += 1

    def rebuild_now_and_then(self, db, rng):
        self.rebuild(db, rng)
        assert len(list(Path(f"/proc/{db.info.backend_pid}/task").iterdir())) > 1, "no threads"
        assert scalar(db, "SELECT graphhash_check('built_index')") == BUILT_ROWS
        time.sleep(1)

    def index_concurrently(self):
        """Give `g` the index `late`, which no search of the load can use.

        The server does not keep such an index from a standby's older snapshots, and a VACUUM that
        waited for its build would be in a deadlock with it.
        """
        with self._maintenance, self.primary.connect(DATABASE) as db:
            db.execute(
                f"CREATE INDEX CONCURRENTLY late ON g {INDEXED} {self.kind.options} WHERE id >= 0"
            )

    def read(self, server):
        """A job that compares index and sequential scans in one snapshot."""

        def job(db, rng):
            query = random_query(self.kind, rng.integers(1 << 30), rng.integers(ERAS))
            distance = rng.choice(self.kind.distances(query))
            where = rng.choice(["true", *FILTERS])
            with db.transaction():
                db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                compare_slow_scan(db, distance)
                check_search(db, distance, where=where, limit=10)
                condition = rng.choice(self.kind.conditions(query, radius_of_50(db, query)))
                check_search(db, where=f"{condition} AND {where}")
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


def radius_of_50(db, query):
    nearest = f"SELECT graph <-> {query} AS gap FROM g ORDER BY 1 LIMIT 50"
    [(radius,)] = through_index(db, f"SELECT coalesce(max(gap), 0) FROM ({nearest}) AS nearest")
    return radius
