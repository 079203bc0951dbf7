"""One table that grows tenfold, twice: its build, COPY and search at each size."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from psycopg import sql

import graphhash
from bench import report, tables, timing, truth, workloads
from bench.rig import Rig
from bench.tables import K, Table
from bench.workloads import Workload
from harness import Connection
from harness.progress import announce
from harness.queries import SEQUENTIAL, require_index, settings

BUILD_MEMORY = "64MB"
CHUNK = 250_000  # graphs that are made at a time
COPY_SHARE = 20  # rows in the scale suite for each that is copied into the indexed table


def run(rig: Rig) -> None:
    source = workloads.make("edit", rig.scale_graphs, rig.queries, rig.query_seed)
    table, splices = Table("grown", replace(source, corpus=[])), Splices(source)
    sizes = [rig.scale_graphs // 10, rig.scale_graphs, rig.scale_graphs * 10]
    copied = rig.scale_graphs // COPY_SHARE
    with rig.database() as db:
        source.create_empty_table(db, table.name)
        columns = {f"{size:,}": measure(db, table, splices, size, copied) for size in sizes}
    report.section(
        f"Growing to {sizes[-1]:,} graphs",
        f"""MOSES is too small for this, so each graph has the first half of the nodes of one
        molecule of `edit` and the second half of another's. The {rig.queries} queries are real
        molecules. At each size the index is built anew with maintenance_work_mem = {BUILD_MEMORY},
        and searched for the exact top {K} after a first pass over the queries. A sequential scan
        confirmed one whole answer. Then {copied:,} more graphs are copied into the indexed
        table.""",
    )
    report.table(columns)


class Splices:
    def __init__(self, source: Workload) -> None:
        self.corpus, self.made, self.rng = source.corpus, 0, np.random.default_rng(0)

    def chunks(self, count: int) -> Iterator[tuple[range, list[np.ndarray]]]:
        for first in range(0, count, CHUNK):
            pairs = self.rng.integers(len(self.corpus), size=(min(CHUNK, count - first), 2))
            parents = ((self.corpus[a], self.corpus[b]) for a, b in pairs.tolist())
            graphs = [np.concatenate([a[: len(a) // 2], b[len(b) // 2 :]]) for a, b in parents]
            self.made += len(graphs)
            yield range(self.made - len(graphs), self.made), graphs


def load(db: Connection, table: Table, splices: Splices, count: int) -> float:
    """Returns the seconds that loading took, without those of making the graphs."""
    seconds = 0.0
    for ids, graphs in splices.chunks(count):
        start = time.perf_counter()
        graphhash.load(db, table.name, graphs, ids=ids)
        seconds += time.perf_counter() - start
    return seconds


def measure(db: Connection, table: Table, splices: Splices, size: int, more: int) -> report.Column:
    announce(f"Loading {size:,} graphs")
    load(db, table, splices, size - splices.made)
    db.execute(sql.SQL("ANALYZE {}; CHECKPOINT").format(table.identifier))
    with settings(db, {"maintenance_work_mem": BUILD_MEMORY}):
        seconds = table.build(db)
    table_size, index_size = table.sizes(db)

    announce(f"Searching {size:,} graphs")
    client, queries = tables.client(db, table.top()), table.workload.queries
    require_index(db, table.top(), queries[:1])
    db.execute("CHECKPOINT")
    timing.run(client, queries)
    exact = timing.run(client, queries)
    with settings(db, SEQUENTIAL):
        truth.check_same(exact.answers, timing.run(client, queries[:1]).answers)

    rate = more / load(db, table, splices, more)
    table.drop_index(db)
    return {
        "table size": report.megabytes(table_size),
        "index size": report.megabytes(index_size),
        "build time": f"{seconds:.1f} s",
        "exact": report.spread(exact.seconds),
        "COPY": f"{rate:,.0f} rows/s",
    }
