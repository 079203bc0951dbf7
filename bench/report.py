"""The report, in Markdown on stdout."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from inspect import cleandoc
from pathlib import Path

from tabulate import tabulate

Column = Mapping[str, object]


def section(title: str, text: str) -> None:
    print(f"## {title}\n\n{cleandoc(text)}\n", flush=True)


def table(columns: Mapping[str, Column]) -> None:
    """Print columns side by side under their names. All have the same row labels."""
    labels: Sequence[str] = list(next(iter(columns.values())))
    rows = [[label, *(column[label] for column in columns.values())] for label in labels]
    print(tabulate(rows, ["", *columns], "github", disable_numparse=True), end="\n\n", flush=True)


def verdict(speedup: float, target: float) -> str:
    return f"{speedup:.1f}× ({target:g}× {'met' if speedup >= target else 'missed'})"


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)$", cpuinfo, re.M)
    vectors = [name for name in ("avx2", "avx512f", "asimd") if name in cpuinfo.split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0))
    parts = [model[1] if model else platform.machine(), *vectors]
    return ", ".join([*parts, f"{cores} cores", f"{memory / 2**30:.0f} GiB"])
