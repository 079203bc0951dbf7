"""Arrow's record batches as a frame."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from itertools import count, islice, repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphhash._matrix import Array
from graphhash._records import Source
from graphhash._report import Report, listed
from graphhash._sources.cells import TypedColumn, python_value, typed_id
from graphhash._sources.frame import SAMPLE_ROWS, Field, FrameRow, Holds, Survey
from graphhash._sources.tables import read_frame

GRAPHS_AT_ONCE = 64
NODES_AT_ONCE = 2048
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class Part(NamedTuple):
    """A file, or a table in memory."""

    name: str  # for messages, where there are several
    schema: Any
    rows: int
    batches: Callable[[list[str], int], Iterator[Any]]  # of these columns, and at most so long
    keys: dict[str, Any]  # from the names of its folders, as in split=train

    def range_indexes(self) -> dict[str, range]:
        """pandas saves an index of evenly spaced integers as a note, and not as a column."""
        try:
            return {
                str(index["name"] or ""): range(index["start"], index["stop"], index["step"])
                for index in self.indexes()
                if isinstance(index, dict)
            }
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"pandas' note of its index is damaged: {error!r}") from None

    def indexes(self) -> list[Any]:
        return (self.schema.pandas_metadata or {}).get("index_columns", [])

    def names(self) -> list[str]:
        stored = self.schema.names
        return [*stored, *(n for n in (*self.keys, *self.range_indexes()) if n not in stored)]

    def columns(self, names: list[str], rows: int) -> Iterator[list[Any]]:
        stored = [name for name in names if name in self.schema.names] or self.schema.names[:1]
        unstored = {name: self._unstored(name) for name in names if name not in stored}
        for batch in self.batches(list(dict.fromkeys(stored)), rows):
            made = {
                name: pa.array([*islice(cells, len(batch))]) for name, cells in unstored.items()
            }
            yield [made[name] if name in made else batch[name] for name in names]

    def _unstored(self, name: str) -> Iterator[Any]:
        if name in self.keys:
            return repeat(self.keys[name])
        if len(ids := self.range_indexes()[name]) == self.rows:
            return iter(ids)
        if name:
            raise ValueError(f"pandas' index {name!r} has {len(ids)} ids, for {self.rows} rows")
        return count()  # the note is of a table that this is only part of


class ArrowFrame:
    def __init__(self, parts: list[Part]) -> None:
        self.parts = [part for part in parts if part.rows]
        if not self.parts:
            raise ValueError("the file holds no graphs")
        self.names = self.parts[0].names()
        if not self.names:
            raise ValueError("the file holds no graphs: it has no columns")
        for name in self.names:
            if self.names.count(name) > 1:
                raise ValueError(f"there are {self.names.count(name)} columns named {name!r}")
        for part in self.parts:
            if differing := {*part.names()} ^ {*self.names}:
                raise ValueError(
                    f"only one of {self.parts[0].name} and {part.name}"
                    f" has {listed(sorted(differing))}"
                )
        self.types: list[Any] = []
        self.fields = self._describe()

    def survey(self, id: int | None, others: list[int]) -> Survey:
        columns = [TypedColumn() for _ in others]
        for row in self.rows(others, []) if others else ():
            for column, cell in zip(columns, row.cells, strict=True):
                column.add(cell)
        found = [column.other(self.names[at]) for column, at in zip(columns, others, strict=True)]
        is_text = id is not None and self._is_inexact_decimal(id)
        read_id = _id_as_text if is_text else typed_id
        return Survey(read_id, found, sum(part.rows for part in self.parts))

    def rows(self, cells: list[int], values: list[int]) -> Iterator[FrameRow]:
        for at in values:
            if not (self.fields[at].is_number or self.fields[at].is_list):
                kind = self.types[at]
                raise ValueError(f"column {self.names[at]!r} is {kind}, not numbers or their lists")
        names = [self.names[at] for at in (*cells, *values)]
        is_large = any(self.fields[at].holds == "matrix" for at in values)
        for part in self.parts:
            places = (f"{part.name}{', ' * bool(part.name)}row {row}" for row in count(1))
            for columns in part.columns(names, GRAPHS_AT_ONCE if is_large else NODES_AT_ONCE):
                scalars = [map(python_value, each.to_pylist()) for each in columns[: len(cells)]]
                found = _values(columns[len(cells) :]) if values else repeat(None, len(columns[0]))
                for value, *row in zip(found, *scalars, strict=True):
                    yield FrameRow(next(places), row, value)

    def _is_inexact_decimal(self, at: int) -> bool:
        """Whether a column is of decimals that a bigint cannot hold."""
        if not pa.types.is_decimal(self.types[at]):
            return False
        cells = (row.cells[0] for row in self.rows([at], []))
        return any(cell and (cell != int(cell) or abs(cell) >= 2**63) for cell in cells)

    def _describe(self) -> list[Field]:
        samples: list[list[Any]] = [[] for _ in self.names]
        batches = (batch for p in self.parts for batch in p.columns(self.names, GRAPHS_AT_ONCE))
        for columns in batches:
            self.types = self.types or [column.type for column in columns]
            for sample, column in zip(samples, columns, strict=True):
                sample += _sample(column)
            if len(samples[0]) >= SAMPLE_ROWS or "matrix" in map(_holds, self.types):
                break
        indexes = [*self.parts[0].indexes(), *self.parts[0].range_indexes()]
        return [
            Field(name, _holds(kind), sample, name in indexes, pa.types.is_floating(_core(kind)[1]))
            for name, kind, sample in zip(self.names, self.types, samples, strict=True)
        ]


def read_table(table: Any, report: Report) -> AbstractContextManager[Source]:
    return read_frame(ArrowFrame([_in_memory(pa.table(table))]), report)


def _in_memory(table: Any) -> Part:
    def batches(names: list[str], rows: int) -> Iterator[Any]:
        return filter(len, table.select(names).to_batches(rows))

    return Part("", table.schema, table.num_rows, batches, {})


def _id_as_text(cell: Any) -> Any:
    return typed_id(None if cell is None else str(cell))


def _core(kind: Any) -> tuple[int, Any]:
    """How many lists lie around the values, and their type."""
    if isinstance(kind, pa.FixedShapeTensorType):
        return len(kind.shape), kind.value_type
    if isinstance(kind, pa.DictionaryType):
        return _core(kind.value_type)
    if isinstance(kind, LISTS):
        depth, inner = _core(kind.value_type)
        return depth + 1, inner
    return 0, kind


def _holds(kind: Any) -> Holds:
    depth, inner = _core(kind)
    is_whole = pa.types.is_integer(inner) or pa.types.is_boolean(inner)
    if is_whole or pa.types.is_floating(inner) or pa.types.is_decimal(inner):
        kinds: list[Holds] = ["integer" if is_whole else "number", "vector", "matrix", "other"]
        return kinds[min(depth, 3)]
    return "text" if not depth and "string" in str(inner) else "other"


def _sample(column: Any) -> list[Any]:
    if isinstance(column.type, pa.FixedShapeTensorType):
        return [column.type.shape[0]] * len(column)
    if isinstance(column.type, LISTS) and _holds(column.type) != "other":
        return column.value_lengths().to_pylist()
    return list(map(python_value, column.to_pylist()))


def _values(columns: list[Any]) -> Any:
    """Each row's vector or matrix."""
    first = columns[0]
    if isinstance(first.type, pa.FixedShapeTensorType):
        return [cell.to_numpy() if cell.is_valid else None for cell in first]
    if _holds(first.type) == "matrix":
        return [_matrix(cell.values) if cell.is_valid and len(cell) else None for cell in first]
    if _holds(first.type) == "vector":
        return np.split(_numbers(first.flatten()), _lengths(first).cumsum()[:-1])
    return np.column_stack(list(map(_numbers, columns)))


def _matrix(rows: Any) -> Array | ValueError:
    widths = _lengths(rows)
    if (ragged := widths != widths[0]).any():
        row, found = ragged.argmax() + 1, widths[ragged][0]
        return ValueError(f"node {row} has width {found}, but the first has {widths[0]}")
    return _numbers(rows.flatten()).reshape(len(widths), widths[0])


def _lengths(lists: Any) -> Array:
    return np.nan_to_num(lists.value_lengths().to_numpy(zero_copy_only=False)).astype(int)


def _numbers(cells: Any) -> Array:
    """A null becomes NaN."""
    exact = cells if pa.types.is_floating(cells.type) else cells.cast(pa.float64(), safe=False)
    return exact.to_numpy(zero_copy_only=False)
