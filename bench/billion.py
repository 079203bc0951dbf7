"""Rewrite the extrapolation in docs/shards.md from the figures in docs/benchmarks.md."""

import re
from collections.abc import Callable

from tabulate import tabulate

from harness.installation import PROJECT

SHARDS = 100
EACH = f"{10**9 // SHARDS:,}"  # graphs, as the growth suite has it
PAGE = PROJECT / "docs/shards.md"
TABLE = re.compile(r"(^## A billion graphs\n.*?)^\|.*?\n$", re.M | re.S)


def figures(report: str, heading: str, column: str) -> Callable[[str], float]:
    """Looks up the first number in each row of one column of a section's table."""
    [section] = [part for part in report.split("\n## ") if part.startswith(f"{heading}\n")]
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    headings, *rows = ([cell.strip() for cell in line.split("|")[1:]] for line in lines)
    cells = {row[0]: row[headings.index(column)] for row in rows}
    return lambda row: float(re.findall(r"[\d.]+", cells[row].replace(",", ""))[0])


def extrapolate(report: str) -> dict[str, str]:
    shard = figures(report, f"Growing to {EACH} graphs", EACH)
    shards, search = figures(report, "Shards", "edit, nearest"), shard("exact")
    slowest = search * shards("slowest against the mean")
    coordinator = shards("coordinator, for each shard") * SHARDS
    return {
        "All the tables": rounded(shard("table size") * SHARDS / 1024, "GB"),
        "All the indexes": rounded(shard("index size") * SHARDS / 1024, "GB"),
        "The coordinator's work": rounded(coordinator, "ms"),
        "`graphhash_nearest`": rounded(slowest + coordinator, "ms"),
        "Asking the shards in turn": rounded((search * SHARDS + coordinator) / 1000, "s"),
    }


def rounded(value: float, unit: str) -> str:
    return f"{float(f'{value:.2g}'):,g} {unit}"


def main() -> None:
    report = (PROJECT / "docs/benchmarks.md").read_text()
    table = tabulate(extrapolate(report).items(), ["Extrapolated", "edit"], "github")
    PAGE.write_text(TABLE.sub(lambda old: f"{old[1]}{table}\n", PAGE.read_text()))


if __name__ == "__main__":
    main()
