"""The memory that scans hold, as the server reports it and as the system does."""

import numpy as np
import pytest
from indexed import (
    FORCED,
    check_search,
    create_indexed,
    create_table,
    literal,
    random_graphs,
    random_query,
    through_index,
)
from queries import scalar
from shortage import MB, bytes_of

from harness.queries import settings

QUERY = random_query(2, width=16, nodes=(20, 25))
NEAREST = f"SELECT id FROM g ORDER BY embedding <-> {QUERY}"
REPORTED = "SELECT sum(total_bytes)::bigint FROM pg_backend_memory_contexts"
OURS = f"{REPORTED} WHERE name = 'graphhash'"


def molecules(count):
    return random_graphs(count, 1, width=16, nodes=(15, 25))


def test_open_scans_show_in_the_memory_contexts_until_they_end(server, db):
    create_indexed(db, molecules(10_000), width=16)
    with server.connect(db.info.dbname) as session:
        through_index(session, f"{NEAREST} LIMIT 1")
        before = [scalar(session, OURS), scalar(session, REPORTED), bytes_of(session, "VmData")]
        with settings(session, FORCED):
            for number in range(100):
                session.execute(f"DECLARE c{number} CURSOR FOR {NEAREST}; MOVE 10 c{number}")
            during = [scalar(session, OURS), scalar(session, REPORTED), bytes_of(session, "VmData")]
        ours, reported, taken = np.subtract(during, before)
        assert 5 * MB < ours < 50 * MB
        assert reported == pytest.approx(taken, rel=0.2)
        assert scalar(session, OURS) - before[0] < 10_000


def test_rescans_do_not_pile_up_memory(db):
    create_indexed(db, random_graphs(1500, seed=1))
    inner = "SELECT g.id FROM g ORDER BY g.embedding <-> graph_query(q.embedding) LIMIT 2"
    # The same query at both moments, so that the scan itself holds the same.
    outer = """(SELECT id, (SELECT embedding FROM g WHERE id = n.id % 1400) FROM g AS n
                ORDER BY id) AS q"""
    during = f"CASE WHEN q.id IN (99, 1499) THEN ({REPORTED} WHERE q.id > 0) END"
    join = f"SELECT array_remove(array_agg({during}), NULL) FROM {outer}, LATERAL ({inner}) AS n"
    through_index(db, join)
    [([early, *_, late],)] = through_index(db, join)
    assert late - early < 20_000


@pytest.mark.parametrize("hash", ["sorted", "fourier"])
def test_a_scan_of_every_row_holds_some_dozens_of_bytes_for_each(db, hash):
    rows = 50_000
    create_table(db, random_graphs(rows, 3))
    db.execute(f"CREATE INDEX ON g USING graphhash (embedding) WITH (hash = {hash})")
    before, held = scalar(db, OURS), []
    with settings(db, FORCED):
        db.execute(f"DECLARE c CURSOR FOR SELECT FROM g ORDER BY embedding <-> {random_query(2)}")
        for _ in range(9):
            db.execute(f"MOVE {rows // 10} c")
            held.append(scalar(db, OURS) - before)
    assert rows * 5 < max(held) < MB + rows * 80


def test_a_search_of_many_partitions_holds_little_for_each(server, db):
    create_table(db, molecules(30_000), width=16, table="rows")
    db.execute("CREATE TABLE g (LIKE rows) PARTITION BY HASH (id)")
    for part in range(365):
        db.execute(
            f"CREATE TABLE g{part} PARTITION OF g FOR VALUES WITH (MODULUS 365, REMAINDER {part})"
        )
    db.execute("INSERT INTO g TABLE rows; CREATE INDEX ON g USING graphhash (embedding)")
    for query in (QUERY, literal(np.vstack(molecules(7))[:100])):
        with server.connect(db.info.dbname) as session:
            before = bytes_of(session, "VmPeak")
            session.execute("SET graphhash.threads = 1; SET max_parallel_workers_per_gather = 0")
            check_search(session, f"embedding <-> {query}", limit=10)
            assert bytes_of(session, "VmPeak") - before < 100 * MB
