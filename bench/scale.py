"""A much larger corpus: search against the SciPy loop, and the memory that a build takes."""

import re
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from bench import candidates, report, scipy_loop, sweep, tables, timing, truth, workloads
from bench.rig import Rig
from bench.sweep import GOAL, Point, Sweep
from bench.tables import K, Table
from harness import Connection
from harness.progress import announce
from harness.queries import SEQUENTIAL, settings

WORKLOADS = ["edit", "subgraph"]
BUILD_MEMORY = "64MB"
SAMPLE_SECONDS = 0.01
SCANNED = 3  # queries that a sequential scan confirms


def run(rig: Rig) -> None:
    columns = {}
    for name in (name for name in rig.workloads if name in WORKLOADS):
        table = Table(name, workloads.make(name, rig.scale_graphs, rig.queries, rig.query_seed))
        with rig.database() as db:
            table.load(db)
            with rig.connect(db.info.dbname) as builder:
                built = build(builder, table)
            columns[name] = {**built, **measure(rig, db, table)}
    if not columns:
        return
    report.section(
        f"Top {K} of {rig.scale_graphs:,} graphs",
        f"""The same {rig.queries} queries at both sizes, from one client. The loop is SciPy's time
        for one pair, times the number of graphs. Approximate search is at the quickest setting of
        `graphhash.candidates` with recall {GOAL}, which may be 0. Every row's distance agrees with
        the reference, and a sequential scan confirmed {min(SCANNED, rig.queries)} whole answers.
        The build ran in a new backend with maintenance_work_mem = {BUILD_MEMORY}; its private
        memory is the highest `RssAnon`, sampled every {SAMPLE_SECONDS * 1000:g} ms.""",
    )
    report.table(columns)


def build(db: Connection, table: Table) -> report.Column:
    db.execute("SELECT set_config('maintenance_work_mem', %s, false)", [BUILD_MEMORY])
    status, peak = Path(f"/proc/{db.info.backend_pid}/status"), 0
    with ThreadPoolExecutor(1) as pool:
        building = pool.submit(table.build, db)
        while not building.done():
            [kilobytes] = re.findall(r"RssAnon:\s*(\d+)", status.read_text())
            peak = max(peak, int(kilobytes))
            wait([building], SAMPLE_SECONDS)
    seconds, (table_size, index_size) = building.result(), table.sizes(db)
    return {
        "table size": report.megabytes(table_size),
        "index size": report.megabytes(index_size),
        "build time": f"{seconds:.1f} s",
        "private memory of the build": report.megabytes(peak * 1024),
    }


def measure(rig: Rig, db: Connection, table: Table) -> report.Column:
    name, workload = table.name, table.workload
    small_table = tables.shared(rig, name).table
    announce(f"Searching {len(workload.corpus):,} graphs ({name})")
    with rig.connect() as shared:
        small = small_table.search(shared)
    exact = table.search(db)
    truth.check_rows(workload, exact.answers)
    with settings(db, SEQUENTIAL):
        scanned = timing.run(tables.client(db, table.top()), workload.queries[:SCANNED])
    truth.check_same(exact.answers, scanned.answers)

    method = candidates.Graphhash([db], table)
    points = Sweep(workload, exact.answers, exact.median).points(method)
    approximate = sweep.best([*points, Point(candidates.EXACT, 1, exact)])
    loop, growth = scipy_loop.estimate(workload), exact.median / small.median
    return {
        "SciPy loop": f"{loop:,.1f} s",
        "exact": report.spread(exact.seconds),
        "exact against the loop": report.ratio(loop / exact.median),
        f"exact at {rig.graphs:,} graphs": report.spread(small.seconds),
        "growth in time": report.ratio(growth),
        "approximate": report.spread(approximate.run.seconds),
        "its recall": f"{approximate.recall:.3f} with {approximate.label}",
        "approximate against the loop": report.ratio(loop / approximate.seconds),
    }
