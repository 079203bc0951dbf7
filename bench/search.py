"""Exact top-k search through the index, beside our own sequential scans."""

import numpy as np
from psycopg import sql

from bench import report, tables, timing, truth
from bench.reference import TOLERANCE
from bench.rig import Rig
from bench.tables import K, Shared, Table
from harness import Connection
from harness.progress import announce
from harness.queries import SEQUENTIAL, SERIAL, plan_nodes, settings

SCANNED = 10  # queries for the sequential scans, which are slow
SCANS = {"serial scan": SERIAL, "planner's scan": SEQUENTIAL}
COUNTERS = [
    "buckets_read",
    "signatures_read",
    "copies_read",
    "heap_rows_fetched",
    "assignments_solved",
]


def run(rig: Rig) -> None:
    columns = {}
    for name in rig.workloads:
        shared = tables.shared(rig, name)
        with rig.connect() as db:
            table = shared.table
            columns[name] = {**storage(db, shared), **speed(db, table), **work(db, table)}
    report.section(
        f"Exact top {K}",
        f"""{rig.graphs:,} graphs and {rig.queries} queries from one psycopg client, planning
        included; counters are means. The planner chose the index unaided. The scans ran the first
        {min(SCANNED, rig.queries)} queries and gave the index's distances to the bit. The serial
        scan has no parallel workers, and the planner's scan has as many as it asked for. Every
        answer is within a relative {TOLERANCE:g} of the reference, which also ranked the whole
        corpus for {min(truth.RANKED, rig.queries)} of the queries.""",
    )
    report.table(columns)


def storage(db: Connection, shared: Shared) -> report.Column:
    table, index = shared.table.sizes(db)
    return {
        "table size": report.megabytes(table),
        "index size": report.megabytes(index),
        "index against table": f"{index / table:.0%}",
        "build time": f"{shared.build_seconds:.1f} s",
    }


def speed(db: Connection, table: Table) -> report.Column:
    indexed = table.search(db)
    queries = table.workload.queries[:SCANNED]
    column = {"index": report.spread(indexed.seconds)}
    for scan, planner in SCANS.items():
        announce(f"Timing the {scan} ({table.name})")
        with settings(db, planner):
            scanned = timing.run(tables.client(db, table.top()), queries)
            nodes = plan_nodes(db, table.top(), queries[:1])
        truth.check_same(indexed.answers, scanned.answers)
        workers = sum(node.get("Workers Planned", 0) for node in nodes)
        processes = f", {workers + 1} processes" if workers else ""
        column[scan] = report.spread(scanned.seconds) + processes
        speedup = scanned.median / indexed.median
        column[f"index against {scan}"] = report.ratio(speedup)
    return column


def work(db: Connection, table: Table) -> report.Column:
    last_scan = sql.SQL("SELECT device, {} FROM graphhash_last_scan()")
    last_counts = last_scan.format(sql.SQL(", ").join(map(sql.Identifier, COUNTERS)))
    client, counts, devices = tables.client(db, table.top()), [], set()
    for query in table.workload.queries:
        client(query)
        [(device, *count)] = db.execute(last_counts)
        counts.append(count)
        devices.add(device)
    [(threads,)] = db.execute("SHOW graphhash.threads")
    means = zip(COUNTERS, np.mean(counts, axis=0), strict=True)
    column = {counter: f"{mean:,.0f}" for counter, mean in means}
    return column | {"device": ", ".join(sorted(devices)), "graphhash.threads": threads}
