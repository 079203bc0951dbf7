"""The report, in Markdown on stdout."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from inspect import cleandoc
from pathlib import Path
from textwrap import fill

import numpy as np
from tabulate import tabulate

Column = Mapping[str, object]


def section(title: str, text: str) -> None:
    paragraphs = [fill(part, 100, break_on_hyphens=False) for part in cleandoc(text).split("\n\n")]
    print(f"## {title}", *paragraphs, sep="\n\n", end="\n\n", flush=True)


def subsection(title: str) -> None:
    print(f"### {title}\n")


def table(columns: Mapping[str, Column]) -> None:
    """Print columns side by side under their names. All have the same row labels."""
    labels: Sequence[str] = list(next(iter(columns.values())))
    rows = [[label, *(column[label] for column in columns.values())] for label in labels]
    print(tabulate(rows, ["", *columns], "github", disable_numparse=True), end="\n\n", flush=True)


def rows(named: Mapping[str, Column]) -> None:
    """Print a table with a line for each name. The first has every heading."""
    headings = next(iter(named.values()))
    table({h: {name: row.get(h, "") for name, row in named.items()} for h in headings})


def ratio(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 2 else 2}f}×"


def spread(seconds: Sequence[float]) -> str:
    """The median and the 95th percentile."""
    median, tail = np.percentile(seconds, [50, 95]) * 1000
    digits = 2 if median < 10 else 1
    return f"{median:,.{digits}f} / {tail:,.{digits}f} ms"


def megabytes(size: float) -> str:
    return f"{size / 2**20:,.0f} MB"


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", cpuinfo, re.M)
    vectors = [name for name in ("avx2", "avx512f", "asimd") if name in cpuinfo.split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0))
    parts = [model[1] if model else platform.machine(), *vectors]
    return ", ".join([*parts, f"{cores} cores", f"{memory / 2**30:.0f} GiB"])
