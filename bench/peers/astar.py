"""AStar-BMao (Chang et al., TKDE 2022), as a program that the user has built."""

import json
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path


class AStar:
    """Scans a corpus for the graphs within a radius, at unit costs and on one thread."""

    def __init__(self, program: Path, folder: Path, corpus: Iterable[str]) -> None:
        self._program, self._folder = program, folder
        self._labels: dict[str, int] = {}
        self._write("corpus", corpus)

    def search(self, query: str, radius: float, limit: float) -> tuple[int, float] | None:
        """The hits and the seconds without loading, unless it all takes more than `limit`."""
        self._write("query", [query])
        files = ["-d", self._folder / "corpus", "-q", self._folder / "query"]
        method = ["-m", "search", "-p", "astar", "-l", "BMao", "-t", str(int(radius))]
        try:
            command = [str(part) for part in (self._program, *files, *method)]
            output = subprocess.check_output(command, text=True, timeout=limit)
        except subprocess.TimeoutExpired:
            return None
        hits, microseconds = (
            int(re.findall(rf"{name}: ([\d,]+)", output)[-1].replace(",", ""))
            for name in ("#matches", "Total time")
        )
        return hits, microseconds / 1e6

    def _write(self, name: str, graphs: Iterable[str]) -> None:
        """From labelgraph's text to gSpan's."""

        def number(label: str) -> int:
            return self._labels.setdefault(label, len(self._labels))

        with (self._folder / name).open("w") as file:
            for position, graph in enumerate(map(json.loads, graphs)):
                file.write(f"t # {position}\n")
                file.writelines(f"v {n} {number(own)}\n" for n, own in enumerate(graph["nodes"]))
                file.writelines(f"e {a} {b} {number(own)}\n" for a, b, own in graph["edges"])
