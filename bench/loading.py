"""COPY into an indexed table, beside COPY into one with pgvector's HNSW index."""

import time
from dataclasses import replace

import graphhash
from bench import report, workloads
from bench.peers import pgvector
from bench.rig import Rig
from bench.tables import Table
from graphhash._matrix import to_binary
from harness import Connection
from harness.progress import announce

GRAPHS = 20_000


def run(rig: Rig) -> None:
    columns, graphs = {}, min(rig.graphs, GRAPHS)
    with pgvector.server(rig) as cluster, cluster.connect() as peer, rig.database() as db:
        for name in rig.workloads:
            workload = workloads.make(name, rig.graphs, rig.queries, rig.query_seed)
            workload = replace(workload, corpus=workload.corpus[:graphs])
            announce(f"Loading into indexed tables ({name})")
            ours, theirs = load(db, Table(name, workload)), load_peer(peer, workload)
            columns[name] = {
                "graphhash": f"{graphs / ours:,.0f} rows/s",
                "pgvector HNSW": f"{graphs / theirs:,.0f} rows/s",
                "speed-up": report.ratio(theirs / ours),
            }
        version = pgvector.version(peer)
    report.section(
        "Loading an indexed table",
        f"""One binary COPY of {graphs:,} graphs into an empty table that has its index, as the
        client sees it. The other table, under {version}, holds each matrix as `bytea` and the sum
        of its rows as a `vector`, with a default HNSW index.""",
    )
    report.table(columns)


def load(db: Connection, table: Table) -> float:
    table.workload.create_empty_table(db, table.name)
    table.build(db)
    start = time.perf_counter()
    graphhash.load(db, table.name, table.workload.corpus)
    return time.perf_counter() - start


def load_peer(db: Connection, workload: workloads.Workload) -> float:
    pgvector.create_table(db, workload.name, workload.width)
    pgvector.build(db, workload.name, "l2")
    vectors = [pgvector.pooled(graph) for graph in workload.corpus]
    start = time.perf_counter()
    pgvector.load(db, workload.name, vectors, map(to_binary, workload.corpus))
    return time.perf_counter() - start
