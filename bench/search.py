"""Exact top-k search through the index, beside our own sequential scans."""

from collections.abc import Sequence

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from psycopg import sql
from psycopg.rows import TupleRow

from bench import report, workloads
from bench.reference import TOLERANCE
from bench.rig import Rig, prewarm
from bench.workloads import Workload
from harness import Connection
from harness.progress import announce, progress
from harness.queries import SEQUENTIAL, SERIAL, plan_nodes, require_index, settings, timed

K = 10
FULLY_CHECKED = 2  # queries for which the reference ranks the whole corpus, which is slow
TARGETS = {"edit": 30, "subgraph": 10, "wide": 10}
SCANS = {"serial scan": SERIAL, "planner's scan": SEQUENTIAL}
COUNTERS = [
    "buckets_read",
    "signatures_read",
    "copies_read",
    "heap_rows_fetched",
    "assignments_solved",
]

Answer = list[TupleRow]  # (id, distance), nearest first


def run(rig: Rig) -> None:
    columns = {}
    for name in rig.workloads:
        workload = workloads.make(name, rig.graphs, rig.queries, rig.query_seed)
        with rig.database() as db:
            columns[name] = {**build(db, workload), **measure(db, workload)}
    report.section(
        f"Exact top {K}",
        f"""{rig.graphs:,} graphs and {rig.queries} queries from one psycopg client, planning
        included. Times are the median and, after the slash, the 95th percentile; counters are
        means. The planner chose the index unaided. The serial scan has no parallel workers, and
        the planner's scan has as many as it asked for. Every answer equals both scans' and is
        within a relative {TOLERANCE:g} of the reference, which also ranked the whole corpus
        for {min(FULLY_CHECKED, rig.queries)} of the queries.""",
    )
    report.table(columns)


def build(db: Connection, workload: Workload) -> report.Column:
    workload.create_table(db, "graphs")
    announce(f"Building the index ({workload.name})")
    _, seconds = timed(db, sql.SQL("CREATE INDEX nearest ON graphs USING graphhash (embedding)"))
    prewarm(db, "graphs")
    [(table, index)] = db.execute("SELECT pg_table_size('graphs'), pg_table_size('nearest')")
    return {
        "table size": f"{table / 2**20:,.0f} MB",
        "index size": f"{index / 2**20:,.0f} MB ({index / table:.0%})",
        "build time": f"{seconds:.1f} s",
    }


def measure(db: Connection, workload: Workload) -> report.Column:
    top = sql.SQL("SELECT id, embedding {} %s AS distance FROM graphs ORDER BY distance LIMIT {}")
    statement = top.format(workload.operator, K)
    sample = [workload.corpus[0]]
    require_index(db, statement, sample)
    timed(db, statement, sample)  # the first scan of a connection also starts its threads

    answers, seconds, counts, devices = [], [], [], set()
    last_scan = sql.SQL("SELECT device, {} FROM graphhash_last_scan()")
    last_counts = last_scan.format(sql.SQL(", ").join(map(sql.Identifier, COUNTERS)))
    for query in progress(workload.queries, f"Timing the index ({workload.name})"):
        answer, elapsed = timed(db, statement, [query])
        [(device, *count)] = db.execute(last_counts)
        answers.append(answer)
        seconds.append(elapsed)
        counts.append(count)
        devices.add(device)
    check(workload, answers)

    column: dict[str, object] = {"index": spread(seconds)}
    for scan, planner in SCANS.items():
        with settings(db, planner):
            baseline = time_scan(db, statement, workload, answers, scan)
            workers = sum(n.get("Workers Planned", 0) for n in plan_nodes(db, statement, sample))
        speedup = float(np.median(baseline) / np.median(seconds))
        column[scan] = spread(baseline) + (f", {workers + 1} processes" if workers else "")
        column[f"index against {scan}"] = report.verdict(speedup, TARGETS[workload.name])
    for counter, mean in zip(COUNTERS, np.mean(counts, axis=0), strict=True):
        column[counter] = f"{mean:,.0f}"
    [(threads,)] = db.execute("SHOW graphhash.threads")
    return column | {"device": ", ".join(sorted(devices)), "graphhash.threads": threads}


def time_scan(
    db: Connection, statement: sql.Composed, workload: Workload, answers: list[Answer], scan: str
) -> list[float]:
    """Time each query without the index. Its distances must be the index's, to the bit."""
    seconds = []
    cases = list(zip(workload.queries, answers, strict=True))
    for query, answer in progress(cases, f"Timing the {scan} ({workload.name})"):
        scanned, elapsed = timed(db, statement, [query])
        assert_array_equal(distances(answer), distances(scanned))
        seconds.append(elapsed)
    return seconds


def check(workload: Workload, answers: list[Answer]) -> None:
    for query, answer in zip(workload.queries, answers, strict=True):
        ids = [row[0] for row in answer]
        assert_array_equal(sorted(ids), np.unique(ids), "a row came back twice")
        expected = [workload.reference(workload.corpus[i], query) for i in ids]
        assert_allclose(distances(answer), expected, rtol=TOLERANCE)

    for query, answer in zip(workload.queries[:FULLY_CHECKED], answers, strict=False):
        corpus = progress(workload.corpus, f"Ranking with SciPy ({workload.name})")
        expected = sorted(workload.reference(graph, query) for graph in corpus)[:K]
        assert_allclose(distances(answer), expected, rtol=TOLERANCE)


def distances(answer: Answer) -> list[float]:
    return [distance for _, distance in answer]


def spread(seconds: Sequence[float]) -> str:
    median, tail = np.percentile(seconds, [50, 95]) * 1000
    return f"{median:,.1f} / {tail:,.1f} ms"
