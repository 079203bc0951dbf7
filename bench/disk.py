"""Searching an index that is larger than shared_buffers, with and without reading ahead."""

import os
import time
from pathlib import Path
from statistics import median

from bench import report, tables, timing, truth
from bench.rig import Rig, shared_buffers
from bench.tables import K, Shared
from harness import Connection
from harness.progress import announce
from harness.queries import settings

SHARE = 4  # the index's size over that of shared_buffers
SIDES = {"without": {"effective_io_concurrency": "0"}, "with": {"effective_io_concurrency": "1"}}
FOLDER = """
    SELECT current_setting('data_directory') || '/base/' || oid
    FROM pg_database WHERE datname = current_database()
"""


def run(rig: Rig) -> None:
    columns = {name: measure(rig, tables.shared(rig, name)) for name in rig.workloads}
    report.section(
        "An index larger than shared_buffers",
        f"""Exact top {K} of {rig.graphs:,} graphs, with an index {SHARE} times the size of
        shared_buffers. For the disk, the database's files are dropped from the kernel's cache
        before each query. Reading ahead is turned off by `effective_io_concurrency = 0`. A time is
        the median of {rig.queries} queries, and the two settings take turns.""",
    )
    report.table(columns)


def measure(rig: Rig, shared: Shared) -> report.Column:
    announce(f"Searching from the disk ({shared.table.name})")
    with rig.connect() as db:
        _, size = shared.table.sizes(db)
    column: dict[str, str] = {}
    with shared_buffers(rig.cluster, f"{size // SHARE // 1024}kB"), rig.connect() as db:
        for place, is_cold in {"the kernel's cache": False, "the disk": True}.items():
            without, ahead = compare(db, shared, is_cold)
            column |= {
                f"from {place}": f"{without * 1000:.1f} ms",
                f"from {place}, reading ahead": f"{ahead * 1000:.1f} ms, {without / ahead:.2f}×",
            }
    return column


def compare(db: Connection, shared: Shared, is_cold: bool) -> list[float]:
    client, queries = tables.client(db, shared.table.top()), shared.table.workload.queries
    [(folder,)] = db.execute(FOLDER)
    timing.run(client, queries)
    seconds: list[list[float]] = [[] for _ in SIDES]
    for turn in range(len(queries)):
        for side, setting in enumerate(SIDES.values()):
            # The sides ask different queries in a turn, or one would find the other's pages.
            number = (turn + side * len(queries) // 2) % len(queries)
            if is_cold:
                evict(Path(folder))
            with settings(db, setting):
                start = time.perf_counter()
                answer = client(queries[number])
                seconds[side].append(time.perf_counter() - start)
            truth.check_same([answer], [shared.exact[number]])
    return list(map(median, seconds))


def evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
