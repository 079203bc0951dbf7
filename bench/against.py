"""Time this build beside another checkout's, in turn, and report in Markdown.

The other must have been built with make. Both must give the same distances.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
from psycopg import sql

import graphhash
from bench import report, timing, truth, workloads
from bench.rig import server
from bench.tables import K, Table, client
from harness import Connection, Installation
from harness.installation import PROJECT

BUILDS = 3
ROUNDS = 9
LARGE = 128
COPY_SHARE = 5  # rows in the corpus for each one that is copied into an indexed table


def in_turn(
    sides: Sequence[Connection], rounds: int, seconds: Callable[[Connection], object]
) -> np.ndarray:
    """For each side, the least of each time that `seconds` gives. They take turns to go first."""
    times: list[list[object]] = [[] for _ in sides]
    for turn in range(rounds):
        for side in (turn % 2, 1 - turn % 2):
            times[side].append(seconds(sides[side]))
    return np.min(np.array(times), axis=1)


def measure(sides: Sequence[Connection], table: Table) -> report.Column:
    def build(db: Connection) -> float:
        db.execute(sql.SQL("DROP INDEX IF EXISTS {}; CHECKPOINT").format(table.index))
        return table.build(db)

    def copy(db: Connection) -> float:
        small.workload.create_empty_table(db, small.name)
        small.build(db)
        db.execute("CHECKPOINT")
        start = time.perf_counter()
        graphhash.load(db, small.name, small.workload.corpus)
        seconds = time.perf_counter() - start
        db.execute(sql.SQL("DROP TABLE {}").format(small.identifier))
        return seconds

    def search(db: Connection) -> list[float]:
        return timing.run(client(db, table.top()), table.workload.queries).seconds

    corpus = table.workload.corpus
    small = Table("copied", replace(table.workload, corpus=corpus[: len(corpus) // COPY_SHARE]))
    for db in sides:
        table.load(db)
    builds = in_turn(sides, BUILDS, build)
    truth.check_same(*(table.search(db).answers for db in sides))
    searches = in_turn(sides, ROUNDS, search)
    large = [len(query) >= LARGE for query in table.workload.queries]
    times = {
        f"exact top {K}": np.median(searches, axis=1),
        f"queries of {LARGE} nodes or more": np.median(searches[:, large], axis=1)
        if any(large)
        else None,
        "build": builds,
        "COPY": in_turn(sides, ROUNDS, copy),
    }
    for db in sides:
        db.execute(sql.SQL("DROP TABLE {}").format(table.identifier))
    return {name: "" if both is None else compared(*both) for name, both in times.items()}


def compared(ours: float, theirs: float) -> str:
    return f"{ours / theirs:.2f}× ({1000 * ours:,.1f} and {1000 * theirs:,.1f} ms)"


def main() -> None:
    cli = argparse.ArgumentParser("python -m bench.against", description=__doc__)
    cli.add_argument("checkout", type=Path, help="the other checkout")
    names = workloads.NAMES + workloads.HARD
    cli.add_argument("--workloads", nargs="+", choices=names, default=names)
    cli.add_argument("--graphs", type=int, default=100_000, help="size of each corpus")
    cli.add_argument("--queries", type=int, default=50, help="queries for each workload")
    cli.add_argument("--query-seed", type=int, default=1, help="tune on 0")
    options = cli.parse_args()

    with ExitStack() as stack:
        sides = []
        for project in (PROJECT, options.checkout):
            installation = stack.enter_context(Installation(project=project))
            cluster = stack.enter_context(server(installation, "2GB"))
            sides.append(db := stack.enter_context(cluster.create_database("bench")))
            db.execute("CREATE EXTENSION pg_prewarm")
            graphhash.register(db)
        sizes = options.graphs, options.queries, options.query_seed
        tables = (Table(name, workloads.make(name, *sizes)) for name in options.workloads)
        columns = {table.name: measure(sides, table) for table in tables}
    report.section(
        "Against another build",
        f"""{report.hardware()}. Each figure is this build's time over the other's, and then both
        times. A search is the median over {options.queries} queries of the best of {ROUNDS},
        among {options.graphs:,} graphs. A build is the best of {BUILDS}, and a COPY of
        {options.graphs // COPY_SHARE:,} graphs into an empty table with an index is the best of
        {ROUNDS}.""",
    )
    report.table(columns)


if __name__ == "__main__":
    main()
