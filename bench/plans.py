"""Harder cases, in which the plan that PostgreSQL picks must not lose to a sequential scan."""

from dataclasses import replace

import numpy as np
from psycopg import sql

from bench import report, tables, timing, truth
from bench.molecules import MAX_ATOMS
from bench.rig import Rig, prewarm, shared_buffers
from bench.tables import K, Table
from bench.workloads import Workload
from harness import Connection
from harness.progress import announce
from harness.queries import SEQUENTIAL, plan_nodes, settings

QUERIES = 10
LARGE_QUERIES = 3
LARGE_SHARE = 50  # molecules in the corpus for each large graph
LARGE_NODES = (100, 500)
PLANNERS = {"picked": {}, "sequential scan": SEQUENTIAL, "index scan": {"enable_seqscan": "off"}}


def run(rig: Rig) -> None:
    report.section(
        "Plans",
        f"""The plan that PostgreSQL picks, beside the plans that it makes when kept from the index
        and when kept to it, which gave the same distances. {rig.graphs:,} graphs, top {K} and
        {min(QUERIES, rig.queries)} queries, unless stated. Large graphs are unions of molecules; so
        are their {min(LARGE_QUERIES, rig.queries)} queries, but for `subgraph`, which looks for
        fragments.""",
    )
    shared = [tables.shared(rig, name).table for name in rig.workloads]
    with rig.connect() as db:
        for table in shared:
            prewarm(db, table.name)
        show("Top 100", {t.name: compare(db, t, t.top(100)) for t in shared})
        few = sql.SQL("id < {}").format(rig.graphs // 100)
        columns = {t.name: compare(db, t, t.top(where=few)) for t in shared}
        show("A filter that keeps 1% of rows", columns)

    rows = max(rig.graphs // LARGE_SHARE, 1)
    with rig.database() as db:
        columns = {t.name: compare_large(db, enlarge(t.workload, rows)) for t in shared}
    show(f"{rows:,} graphs of {LARGE_NODES[0]} to {LARGE_NODES[1]} nodes", columns)

    with shared_buffers(rig.cluster, "128MB"), rig.connect() as db:
        [(size,)] = db.execute("SHOW shared_buffers")
        show(f"shared_buffers = {size}", {t.name: compare(db, t, t.top()) for t in shared})


def show(case: str, columns: dict[str, report.Column]) -> None:
    report.subsection(case)
    report.table(columns)


def compare(
    db: Connection, table: Table, statement: sql.Composed, count: int = QUERIES
) -> report.Column:
    announce(f"Timing plans ({table.name})")
    queries, client = table.workload.queries[:count], tables.client(db, statement)
    plans: dict[str, str] = {}
    runs: dict[str, timing.Run] = {}
    for name, planner in PLANNERS.items():
        with settings(db, planner):
            plans[name] = describe(db, statement, queries[0])
            if name == "index scan" and plans[name] == plans["picked"]:
                runs[name] = runs["picked"]
                continue
            client(table.workload.queries[-1][:MAX_ATOMS])  # a warm-up, cut short if it is large
            runs[name] = timing.run(client, queries)
        truth.check_same(runs["picked"].answers, runs[name].answers)
    speedup = runs["sequential scan"].median / runs["picked"].median
    is_same = plans["picked"] == plans["sequential scan"]
    return {
        "plan": plans["picked"],
        **{name: report.spread(run.seconds) for name, run in runs.items()},
        "picked against sequential": f"{speedup:.1f}× (the same plan)"
        if is_same
        else report.ratio(speedup),
    }


def describe(db: Connection, statement: sql.Composed, query: np.ndarray) -> str:
    scan = plan_nodes(db, statement, [query])[-1]
    return ("Parallel " if scan["Parallel Aware"] else "") + str(scan["Node Type"])


def compare_large(db: Connection, workload: Workload) -> report.Column:
    table = Table(workload.name, workload)
    table.load(db)
    table.build(db)
    prewarm(db, table.name)
    return compare(db, table, table.top(), LARGE_QUERIES)


def enlarge(workload: Workload, rows: int) -> Workload:
    """Disjoint unions, whose embeddings are those of their parts, stacked."""
    rng = np.random.default_rng(0)

    def union(parts: list[np.ndarray]) -> np.ndarray:
        least = rng.integers(LARGE_NODES[0], LARGE_NODES[1] - MAX_ATOMS)
        chosen: list[np.ndarray] = []
        while sum(map(len, chosen)) < least:
            chosen.append(parts[rng.integers(len(parts))])
        return np.vstack(chosen)

    large = replace(workload, corpus=[union(workload.corpus) for _ in range(rows)])
    if workload.is_subgraph:
        return large
    return replace(large, queries=[union(workload.queries) for _ in workload.queries])
