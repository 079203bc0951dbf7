"""Gathering rows of nodes, which may come in any order, into graphs."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from graphhash._batches import Graphs
from graphhash._matrix import Array


class Nodes:
    """The rows wait in a file. Memory holds where each run of one graph's rows starts and ends.

    A row is float64: the node's number, or NaN if it has none, and then its embedding.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.runs: dict[Any, array[int]] = defaultdict(lambda: array("q"))
        self.rows = self.row_bytes = 0

    def add(self, graph: Any, row: bytes) -> None:
        self.row_bytes = self.spool.write(row)
        runs = self.runs[graph]
        if runs and runs[-1] == self.rows:
            runs[-1] += 1
        else:
            runs.extend((self.rows, self.rows + 1))
        self.rows += 1

    def count(self, graph: Any) -> int:
        return sum(end - start for start, end in self._runs(graph))

    def rename(self, ids: Mapping[Any, Any]) -> None:
        old, self.runs = self.runs, defaultdict(lambda: array("q"))
        for graph, runs in old.items():
            self.runs[ids[graph]] += runs

    def graphs(self) -> Graphs:
        return Graphs(map(self._matrix, self.runs), len(self.runs), self.runs)

    def _runs(self, graph: Any) -> list[tuple[int, int]]:
        runs = self.runs[graph]
        return sorted(zip(runs[::2], runs[1::2], strict=True))

    def _matrix(self, graph: Any) -> Array:
        data = bytearray()
        for start, end in self._runs(graph):
            self.spool.seek(start * self.row_bytes)
            data += self.spool.read((end - start) * self.row_bytes)
        rows = np.frombuffer(data).reshape(-1, self.row_bytes // 8)
        if np.isnan(rows[:, 0]).any():
            return rows[:, 1:]
        numbers, order, times = np.unique(rows[:, 0], return_index=True, return_counts=True)
        if len(numbers) < len(rows):
            raise ValueError(f"graph {graph} has node {numbers[times.argmax()]:.0f} more than once")
        return rows[order, 1:]


@contextmanager
def gathering() -> Iterator[Nodes]:
    with TemporaryFile() as spool:
        yield Nodes(spool)
