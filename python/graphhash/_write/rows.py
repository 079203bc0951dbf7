"""Checking each record, and putting its graph in binary form."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphhash import _graph
from graphhash._matrix import Array, as_array, to_binaries, to_binary
from graphhash._records import Source
from graphhash._report import Report

BYTES_PER_BLOCK = 128 << 10
ROWS_PER_BLOCK = 256


class Row(NamedTuple):
    name: Any  # the id, or else the position
    place: str
    data: bytes | None  # a vector is a matrix of one row
    others: Sequence[Any]


def label(name: Any, place: str) -> str:
    """What a record is called in a message."""
    return place or f"graph {name}"


def encode(source: Source, report: Report) -> Iterator[Row]:
    if source.others and (report.has_chosen or report.options.dry_run):
        report.chose("Columns", ", ".join(f"{each.name!r} ({each.type})" for each in source.others))
    if source.kind == "graph":
        return _graphs(source, report)
    return _matrices(source, report)


def _graphs(source: Source, report: Report) -> Iterator[Row]:
    nulls = 0
    for position, (text, id, others, place) in enumerate(source.records):
        name = id if source.has_ids else position
        if isinstance(text, ValueError):
            report.bad(f"{label(name, place)}: {text}")
        else:
            nulls += text is None
            yield Row(name, place, None if text is None else _graph.to_binary(text), others)
    if nulls:
        report.chose("Empty", f"{nulls:,} without a graph, which is then NULL")


def _matrices(source: Source, report: Report) -> Iterator[Row]:
    shapes = Shapes()
    for rows, arrays in _blocks(source, report):
        try:
            encoded = list(zip(rows, arrays, to_binaries(arrays), strict=True))
        except (TypeError, ValueError):  # of several widths, or one has a fault
            encoded = []
            for row, array in zip(rows, arrays, strict=True):
                try:
                    encoded.append((row, array, to_binary(array)))
                except ValueError as error:
                    report.bad(f"{label(*row[:2])}: {error}")
        if report.has_chosen or report.options.dry_run:
            shapes.add([array for _, array, _ in encoded])
        for (name, place, others), _, data in encoded:
            yield Row(name, place, data, others)
    if shapes.widths:
        report.chose("Width", " and ".join(map(str, sorted(shapes.widths))))
        if source.kind == "matrix":
            report.chose("Nodes", shapes.describe_nodes())


def _blocks(
    source: Source, report: Report
) -> Iterator[tuple[list[tuple[Any, str, Sequence[Any]]], list[Array]]]:
    """Small graphs by the hundred, since NumPy takes longer to call than to convert one."""
    rows, arrays, size = [], [], 0
    for position, (value, id, others, place) in enumerate(source.records):
        name = id if source.has_ids else position
        try:
            if isinstance(value, ValueError):
                raise value
            array = as_array([] if value is None else value)
            if source.kind == "vector" and array.size:
                if array.ndim != 1:
                    raise ValueError(f"expected a vector, not shape {array.shape}")
                array = array[None]
        except ValueError as error:
            report.bad(f"{label(name, place)}: {error}")
            continue
        rows.append((name, place, others))
        size += array.nbytes
        is_last = size >= BYTES_PER_BLOCK or len(rows) == ROWS_PER_BLOCK
        arrays.append(array if is_last else array.copy())  # a generator may refill one buffer
        if is_last:
            yield rows, arrays
            rows, arrays, size = [], [], 0
    yield rows, arrays


class Shapes:
    def __init__(self) -> None:
        self.widths: set[int] = set()
        self.graphs = self.empty = self.nodes = self.most = 0
        self.fewest = math.inf

    def add(self, matrices: list[Array]) -> None:
        counts = [len(matrix) for matrix in matrices if len(matrix)]
        self.widths.update(matrix.shape[1] for matrix in matrices if len(matrix))
        self.graphs += len(counts)
        self.empty += len(matrices) - len(counts)
        self.nodes += sum(counts)
        self.fewest, self.most = min([self.fewest, *counts]), max([self.most, *counts])

    def describe_nodes(self) -> str:
        text = f"{self.most:,} a graph"
        if self.fewest < self.most:
            text = f"{self.fewest:,} to {text}, {self.nodes / self.graphs:,.1f} on average"
        return text + f"; {self.empty:,} with none, and so NULL" * bool(self.empty)
