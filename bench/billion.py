"""Rewrite the extrapolation in docs/shards.md from the figures in docs/benchmarks.md."""

import math
import re
from collections.abc import Callable

from tabulate import tabulate

from harness.installation import PROJECT

GRAPHS = 10**9
SHARDS = 100
MEASURED = 10**6  # graphs in the scale suite, which gives the growth from a tenth as many
WORKLOADS = ["edit", "subgraph"]
PAGE = PROJECT / "docs/shards.md"
TABLE = re.compile(r"(^## A billion graphs\n.*?)^\|.*?\n$", re.M | re.S)


def figures(report: str, heading: str, column: str) -> Callable[[str], float]:
    """Looks up the first number in each row of one column of a section's table."""
    [section] = [part for part in report.split("\n## ") if part.startswith(f"{heading}\n")]
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    headings, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in lines)
    cells = {row[0]: row[headings.index(column)] for row in rows}
    return lambda row: float(re.findall(r"[\d.]+", cells[row].replace(",", ""))[0])


def extrapolate(report: str, workload: str) -> dict[str, str]:
    million = figures(report, f"Top 10 of {MEASURED:,} graphs", workload)
    shards = figures(report, "Shards", f"{workload}, nearest")
    times = GRAPHS / SHARDS / MEASURED
    search = million("exact") * million("growth in time") ** math.log10(times)
    slowest = search * shards("slowest against the mean")
    coordinator = shards("coordinator, for each shard") * SHARDS
    return {
        "Table on each shard": rounded(million("table size") * times / 1024, "GB"),
        "Index on each shard": rounded(million("index size") * times / 1024, "GB"),
        "Building the indexes, side by side": rounded(million("build time") * times, "s"),
        "Exact top 10 on one shard": rounded(search, "ms"),
        "The coordinator's work": rounded(coordinator, "ms"),
        "`graphhash_nearest`": rounded(slowest + coordinator, "ms"),
        "Asking the shards in turn": rounded((search * SHARDS + coordinator) / 1000, "s"),
    }


def rounded(value: float, unit: str) -> str:
    return f"{float(f'{value:.2g}'):,g} {unit}"


def main() -> None:
    report = (PROJECT / "docs/benchmarks.md").read_text()
    columns = [extrapolate(report, workload) for workload in WORKLOADS]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    table = tabulate(rows, ["Extrapolated", *WORKLOADS], "github")
    PAGE.write_text(TABLE.sub(lambda old: f"{old[1]}{table}\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
