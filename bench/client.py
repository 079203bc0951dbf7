"""The Python client's bulk load, beside psql's COPY of the same binary data."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import graphhash
from bench import report, workloads
from bench.rig import Rig
from harness import Connection
from harness.progress import announce

ROUNDS = 3
CONTENTS = (
    "SELECT count(*), sum(hashtext(g::text)) FROM (SELECT id, nodematrix_send(embedding) FROM g) g"
)


def run(rig: Rig) -> None:
    columns = {}
    with rig.database() as db, TemporaryDirectory() as folder:
        for name in rig.workloads:
            announce(f"Loading from Python and from psql ({name})")
            workload = workloads.make(name, rig.graphs, rig.queries, rig.query_seed)
            columns[name] = race(rig, db, workload, Path(folder))
    report.section(
        "Loading from Python",
        f"""{rig.graphs:,} graphs into an empty table with no index, as the median of {ROUNDS}
        rounds taken in turn. psql sends a cached file that is already in COPY's binary format, and
        is timed by its own `\\timing`. `graphhash.load` starts from float32 arrays in memory.""",
    )
    report.table(columns)


def race(rig: Rig, db: Connection, workload: workloads.Workload, folder: Path) -> report.Column:
    graphs = workload.corpus
    x, ptr = np.vstack(graphs), np.cumsum([0, *map(len, graphs)])

    def psql(direction: str) -> float:
        commands = r"--command=\timing", rf"--command=\copy g {direction} rows (FORMAT binary)"
        output = rig.cluster.run("psql", "--no-psqlrc", *commands, db.info.dbname, cwd=folder)
        return float(output.split("Time: ")[1].split()[0].replace(",", ".")) / 1000

    def python(graphs: np.ndarray | list[np.ndarray], ptr: np.ndarray | None = None) -> float:
        start = time.perf_counter()
        graphhash.load(db, "g", graphs, ptr=ptr)
        return time.perf_counter() - start

    ways: dict[str, Callable[[], float]] = {
        "psql": lambda: psql("FROM"),
        "a list": lambda: python(graphs),
        "x and ptr": lambda: python(x, ptr),
    }
    workload.create_table(db, "g")
    psql("TO")
    expected = db.execute(CONTENTS).fetchall()
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    for way in list(ways) * ROUNDS:
        db.execute("TRUNCATE g")
        db.execute("CHECKPOINT")
        seconds[way].append(ways[way]())
        if db.execute(CONTENTS).fetchall() != expected:
            raise AssertionError(f"loading from {way} gave other rows")
    db.execute("DROP TABLE g")

    rates = {way: len(graphs) / median(times) for way, times in seconds.items()}
    slower = min(rates["a list"], rates["x and ptr"])
    return {way: f"{rate:,.0f} rows/s" for way, rate in rates.items()} | {
        "the slower against psql": report.ratio(slower / rates["psql"])
    }
