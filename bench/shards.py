"""Three shards behind a coordinator: the rows that each one sends, and the work that it does."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from psycopg import sql

import graphhash
from bench import report, tables, timing, truth
from bench.rig import Rig
from bench.search import COUNTERS
from bench.tables import K, Shared, Table
from harness import Connection
from harness.progress import announce
from harness.shards import COUNT, DATABASE, sharded

WORKLOADS = ["edit", "subgraph"]  # those as wide as the recipe's table
SETTINGS = {
    "shared_buffers": "1GB",
    "shared_preload_libraries": "pg_stat_statements",
    "graphhash.threads": 1,
}
NEAREST = sql.SQL("SELECT (graph).id, distance FROM graphhash_nearest(NULL::molecules, %s, {}, {})")
TOTALS = """
    SELECT pid, (SELECT sum(rows)::bigint FROM pg_stat_statements WHERE query LIKE 'FETCH%')
    FROM pg_stat_activity WHERE usename = 'coordinator'
"""


def run(rig: Rig) -> None:
    names = [name for name in rig.workloads if name in WORKLOADS]
    if not names:
        return
    columns: dict[str, report.Column] = {}
    for name in names:
        columns |= measure(rig, tables.shared(rig, name))
    report.section(
        "Shards",
        f"""Top {K} of {rig.graphs:,} graphs in {COUNT} shards, set up as in [Shards](shards.md),
        for {rig.queries} queries: by a plain `ORDER BY`, and by `graphhash_nearest`. Every answer
        has the single server's distances to the bit. Counts are each shard's own, and are means.
        The servers share this machine's cores, with one thread each, so times are CPU times. On
        machines of their own, `ORDER BY` would wait for the shards' sum, and `graphhash_nearest`
        for the slowest.""",
    )
    report.table(columns)


def measure(rig: Rig, shared: Shared) -> dict[str, report.Column]:
    workload = shared.table.workload
    announce(f"Searching shards ({workload.name})")
    statements = {
        "ORDER BY": Table("molecules", workload).top(),
        "nearest": NEAREST.format(K, 0 if workload.is_subgraph else 1),
    }
    with ExitStack() as stack:
        shards = stack.enter_context(sharded(rig.cluster, SETTINGS))
        db = stack.enter_context(rig.connect(DATABASE))
        remotes = [stack.enter_context(shard.connect(DATABASE)) for shard in shards]
        # Before PostgreSQL 16, COPY would send the shards one row at a time.
        db.execute("CREATE TEMP TABLE staged (LIKE molecules)")
        graphhash.load(db, "staged", workload.corpus)
        db.execute("INSERT INTO molecules TABLE staged")
        db.execute("ANALYZE molecules")
        for remote in remotes:
            remote.execute("CREATE EXTENSION pg_stat_statements")
            remote.execute("VACUUM ANALYZE")

        columns = {}
        for way, statement in statements.items():
            client = tables.client(db, statement)
            answers = timing.run(client, workload.queries).answers
            truth.check_same(shared.exact, answers)
            truth.check_rows(workload, answers)
            columns[f"{workload.name}, {way}"] = work(db, remotes, client, workload.queries)
        return columns


def work(
    db: Connection, remotes: list[Connection], client: timing.Client, queries: list[np.ndarray]
) -> report.Column:
    coordinator, spent, counts = [], [], []
    for query in queries:
        before, start = totals(remotes), cpu_seconds(db.info.backend_pid)
        client(query)
        coordinator.append(cpu_seconds(db.info.backend_pid) - start)
        seconds, rows = (totals(remotes) - before).T
        spent.append(seconds)
        counts.append([[rows[number], *last_scan(db, number)] for number in range(COUNT)])
    means = zip(["rows sent", *COUNTERS], np.mean(counts, axis=0).T, strict=True)
    slowest = np.max(spent, axis=1)
    return {name: " · ".join(f"{mean:,.0f}" for mean in each) for name, each in means} | {
        "shards' sum": report.spread(np.sum(spent, axis=1)),
        "slowest shard": report.spread(slowest),
        "slowest against the mean": f"{np.median(slowest / np.mean(spent, axis=1)):.2f}×",
        "coordinator, for each shard": report.spread([total / COUNT for total in coordinator]),
    }


def totals(remotes: list[Connection]) -> np.ndarray:
    """For each shard, the CPU time that it has spent on the coordinator, and the rows sent."""
    found = [remote.execute(TOTALS).fetchall() for remote in remotes]
    return np.array([(cpu_seconds(pid), rows) for [(pid, rows)] in found])


def last_scan(db: Connection, number: int) -> tuple[int, ...]:
    columns = sql.SQL(", ").join(map(sql.Identifier, COUNTERS))
    view = sql.Identifier(f"last_scan_{number}")
    [counts] = db.execute(sql.SQL("SELECT {} FROM {}").format(columns, view))
    return counts


def cpu_seconds(pid: int) -> float:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9
