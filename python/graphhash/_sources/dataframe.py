"""A DataFrame of pandas or polars, or a dict of columns, as a frame. Its cells may be tensors."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import islice, repeat
from typing import Any

import numpy as np

from graphhash._matrix import as_array
from graphhash._sources.cells import TypedColumn, as_list, python_value, typed_id
from graphhash._sources.frame import SAMPLE_ROWS, Field, FrameRow, Survey


class DataFrame:
    def __init__(self, frame: Any) -> None:
        indexes = []
        if hasattr(frame, "iloc"):
            levels = map(frame.index.get_level_values, range(frame.index.nlevels))
            indexes = [(str(i.name or ""), i) for i in levels if i.name not in frame.columns]
        if hasattr(frame, "iloc") or isinstance(frame, Mapping):
            named = [(str(name), column) for name, column in frame.items()]
        else:
            named = [(column.name, column) for column in frame.get_columns()]
        self.columns = [column for _, column in (*named, *indexes)]
        self.total = len(self.columns[0])
        self.fields = [_field(*pair) for pair in named]
        self.fields += [_field(*pair)._replace(is_index=True) for pair in indexes]

    def survey(self, id: int | None, others: list[int]) -> Survey:
        found = [TypedColumn(self._cells(at)).other(self.fields[at].name) for at in others]
        return Survey(typed_id, found, self.total)

    def rows(self, cells: list[int], values: list[int]) -> Iterator[FrameRow]:
        found: Any = repeat(None, self.total)
        for field in (self.fields[at] for at in values):
            if not (field.is_number or field.is_list):
                raise ValueError(f"column {field.name!r} holds neither numbers nor their lists")
        if values and self.fields[values[0]].is_list:
            found = map(_array, self.columns[values[0]])
        elif values:
            found = np.column_stack([np.array(self.columns[at], np.float64) for at in values])
        for row, (value, *rest) in enumerate(zip(found, *map(self._cells, cells), strict=True), 1):
            yield FrameRow(f"row {row}", rest, value)

    def _cells(self, at: int) -> Iterator[Any]:
        return map(python_value, self.columns[at])


def columns_of(source: Any) -> dict[Any, Any] | None:
    """The columns of a dict that has a list of matrices, or of a list of dicts that have arrays.

    Those of the dict's values that have another length, such as an epoch, are not among them.
    """
    if isinstance(source, Mapping):
        lists = [each for each in source.values() if isinstance(each, list | tuple) and each]
        graphs = [each for each in lists if len(getattr(each[0], "shape", ())) == 2]
        if not graphs:
            return None
        longest = max(map(len, graphs))
        return {
            k: each for k, each in source.items() if _is_sequence(each) and len(each) == longest
        }
    if not isinstance(source, list | tuple) or not all(isinstance(row, dict) for row in source):
        return None
    if not any(getattr(cell, "shape", ()) for row in source for cell in row.values()):
        return None
    names = dict.fromkeys(name for row in source for name in row)
    return {name: [row.get(name) for row in source] for name in names}


def _array(cell: Any) -> Any:
    try:
        return as_array(cell) if _is_sequence(cell) else None
    except ValueError as error:
        return error


def _is_sequence(cell: Any) -> bool:
    return isinstance(cell, list | tuple) or bool(getattr(cell, "shape", ()))


def _field(name: str, column: Any) -> Field:
    cells = list(islice(column, SAMPLE_ROWS))
    searched = column if any(cell is None or _is_sequence(cell) for cell in cells) else ()
    first = next((cell for cell in searched if _is_sequence(cell) and len(cell)), None)
    if first is not None:
        array = _array(first)
        lengths = [len(cell) if _is_sequence(cell) else None for cell in cells]
        if isinstance(array, ValueError):  # ragged, which its row will report
            return Field(name, "matrix", lengths)
        if array.dtype.kind in "fiub" and array.ndim <= 2:
            holds: Any = "matrix" if array.ndim == 2 else "vector"
            return Field(name, holds, lengths, has_fractions=array.dtype.kind == "f")
    sample = as_list(cells)
    types = {type(cell) for cell in sample if cell is not None}
    if types and types <= {int, bool, float, Decimal}:
        return Field(name, "integer" if types <= {int, bool} else "number", sample)
    return Field(name, "text" if types == {str} else "other", sample)
