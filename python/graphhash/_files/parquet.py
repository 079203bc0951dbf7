"""Parquet with a row for each graph or for each node."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from graphhash._batches import Graphs
from graphhash._files import columns
from graphhash._files.columns import Choice
from graphhash._files.nodes import Nodes, gathering
from graphhash._matrix import Array

GRAPHS_AT_ONCE = 64
NODES_AT_ONCE = 2048


@contextmanager
def read_parquet(path: Path, choice: Choice) -> Iterator[Graphs]:
    try:
        with (
            path.open("rb") as stream,
            ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as file,
            gathering() as nodes,
        ):
            yield _read(file, choice, nodes)
    except pa.ArrowException as error:
        raise ValueError(error) from None


def _read(file: Any, choice: Choice, nodes: Nodes) -> Graphs:
    names, types = file.schema_arrow.names, file.schema_arrow.types
    depths = list(map(_depth, types))
    lists = [at for at, depth in enumerate(depths) if depth]
    texts = [at for at, depth in enumerate(depths) if depth is None]
    for name in _range_indexes(file):
        if len(names) in columns.graph_columns([*names, name], choice, lists):
            names = [*names, name]
    roles = columns.assign(names, choice, lists, texts)
    values = [names[at] for at in roles.values]
    for at in roles.values:
        if depths[at] not in (0, 1, 2):
            raise ValueError(f"column {names[at]!r} is {types[at]}, not numbers or lists of them")
        if depths[at] and len(values) > 1:
            raise ValueError(f"choose one of {', '.join(map(repr, values[:6]))} with --columns")

    ids = None if roles.graph is None else _ids(file, names[roles.graph])
    if depths[roles.values[0]] == 2:
        named = count() if roles.graph is None else _ids(file, names[roles.graph])
        return Graphs(_matrices(file, values[0], named), file.metadata.num_rows, ids)
    if ids is None:
        raise columns.no_graph_column(names, choice)
    node = None if roles.node is None or depths[roles.node] != 0 else names[roles.node]
    _gather(file, ids, node, values, nodes)
    return nodes.graphs()


def _depth(kind: Any) -> int | None:
    """How many lists lie around a number, or None if the type holds something else."""
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        inner = _depth(kind.value_type)
        return None if inner is None else inner + 1
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean
    return 0 if any(test(kind) for test in tests) else None


def _batches(file: Any, names: list[str], rows: int) -> Iterator[Any]:
    # One row group at a time, since a reader keeps its buffers until it ends.
    for group in range(file.num_row_groups):
        yield from file.iter_batches(rows, [group], names, use_threads=False)


def _range_indexes(file: Any) -> dict[str, range]:
    """pandas saves an index of evenly spaced integers as a note, and not as a column."""
    indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    return {
        str(index["name"] or ""): range(index["start"], index["stop"], index["step"])
        for index in indexes
        if isinstance(index, dict)
    }


def _ids(file: Any, name: str) -> Iterator[Any]:
    if name not in file.schema_arrow.names:
        ids, rows = _range_indexes(file)[name], file.metadata.num_rows
        if len(ids) != rows:
            raise ValueError(f"pandas' index {name!r} has {len(ids)} ids, for {rows} rows")
        yield from ids
        return
    cells = (id for batch in _batches(file, [name], NODES_AT_ONCE) for id in batch[0].to_pylist())
    for row, id in enumerate(cells, 1):
        if isinstance(id, float) and id.is_integer():
            id = int(id)
        if id is None or isinstance(id, float | list | dict):
            raise ValueError(f"row {row} has {'null' if id is None else id} for its graph's id")
        yield id


def _matrices(file: Any, name: str, ids: Iterator[Any]) -> Iterator[Array | None]:
    for batch in _batches(file, [name], GRAPHS_AT_ONCE):
        for graph, id in zip(batch[0], ids, strict=False):
            if not graph.is_valid or len(graph) == 0:
                yield None
                continue
            widths = _widths(graph.values)
            if (ragged := widths != widths[0]).any():
                raise _ragged(id, ragged.argmax() + 1, widths[ragged][0], widths[0])
            yield _numbers(graph.values.flatten()).reshape(len(widths), widths[0])


def _gather(
    file: Any, ids: Iterator[Any], node: str | None, values: list[str], nodes: Nodes
) -> None:
    width = None
    for batch in _batches(file, [*values, node] if node else values, NODES_AT_ONCE):
        if _depth(batch[values[0]].type):
            widths, flat = _widths(batch[values[0]]), _numbers(batch[values[0]].flatten())
        else:
            widths = np.full(len(batch), len(values))
            flat = np.column_stack([_numbers(batch[name]) for name in values]).ravel()
        width = widths[0] if width is None else width
        # Up to the first ragged row, whose place in its graph is known once those are added.
        even = np.append(widths != width, True).argmax()
        numbers = _numbers(batch[node])[:even] if node else np.full(even, np.nan)
        rows = np.column_stack([numbers, flat[: even * width].reshape(even, width)])
        for row, id in zip(rows.astype(np.float64), ids, strict=False):
            nodes.add(id, row.tobytes())
        if even < len(widths):
            id = next(ids)
            raise _ragged(id, nodes.count(id) + 1, widths[even], width)


def _widths(lists: Any) -> Array:
    return np.nan_to_num(lists.value_lengths().to_numpy(zero_copy_only=False)).astype(int)


def _numbers(cells: Any) -> Array:
    """A null becomes NaN."""
    exact = cells if pa.types.is_floating(cells.type) else cells.cast(pa.float64(), safe=False)
    return exact.to_numpy(zero_copy_only=False)


def _ragged(graph: Any, row: Any, found: int, expected: int) -> ValueError:
    return ValueError(f"graph {graph}: row {row} has width {found}, but the first has {expected}")
