"""The ids and the other columns of a source: their values, and the types that hold them."""

import datetime
import math
import re
import sys
from collections.abc import Iterable
from decimal import Decimal
from typing import Any
from uuid import UUID

from graphhash._records import Other
from graphhash._sources import numbers
from graphhash._sources.names import plain

MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
# Not 007, nor a run of digits too long for a bigint: as floats, they would lose some.
FLOAT = re.compile(r"[-+−]?((?!0\d|\d{16,}$)(\d+[.,]?\d*|[.,]\d+)(e[-+−]?\d{1,3})?|inf)", re.I)
TYPES: list[tuple[type, str]] = [
    (bool, "boolean"),
    (int, "bigint"),
    (float, "double precision"),
    (Decimal, "numeric"),
    (str, "text"),
    (bytes, "bytea"),
    (UUID, "uuid"),
    (datetime.datetime, "timestamp"),
    (datetime.date, "date"),
    (list, "jsonb"),
    (tuple, "jsonb"),
    (dict, "jsonb"),
]


def python_value(cell: Any) -> Any:
    """A cell of NumPy, PyTorch, pandas, polars or Arrow as Python has it. Missing is None."""
    if type(cell) in (str, int):
        return cell
    if (pandas := sys.modules.get("pandas")) and (cell is pandas.NA or cell is pandas.NaT):
        return None
    if getattr(getattr(cell, "dtype", None), "kind", "") == "M":
        cell = cell.astype("datetime64[us]")  # nanoseconds would become integers
    for method in ("tolist", "to_list", "as_py"):
        if hasattr(cell, method):
            cell = getattr(cell, method)()
            break
    if isinstance(cell, list):
        return list(map(python_value, cell))
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def as_list(cells: Iterable[Any]) -> list[Any]:
    try:
        return list(map(python_value, cells))
    except SystemError:  # NumPy takes any four bytes for a character, until it is read
        raise ValueError("an array of text is damaged: it is not Unicode") from None


def typed_id(cell: Any) -> Any:
    """An id from a source that has types."""
    if isinstance(cell, float | Decimal) and math.isfinite(cell) and cell == int(cell):
        if isinstance(cell, float) and abs(cell) > 2**53:
            raise ValueError(f"the graph's id, {cell}, was rounded when it became a float")
        return int(cell)
    if cell is None or isinstance(cell, float | list | dict):
        raise ValueError(f"the graph's id is {'null' if cell is None else cell}")
    return cell if isinstance(cell, int | str | bytes | UUID) else str(cell)


class TypedColumn:
    """Finds the type that holds all of a column's values."""

    def __init__(self, cells: Iterable[Any] = ()) -> None:
        self.types: set[str] = set()
        for cell in cells:
            self.add(cell)

    def add(self, cell: Any) -> None:
        if cell is not None:
            type = next((name for kind, name in TYPES if isinstance(cell, kind)), "text")
            if type == "bigint" and not -(2**63) <= cell < 2**63:
                type = "numeric"
            self.types.add("timestamptz" if type == "timestamp" and cell.tzinfo else type)

    def other(self, name: str) -> Other:
        if len(self.types) > 1 and self.types <= {"bigint", "double precision", "numeric"}:
            type = "numeric" if "numeric" in self.types else "double precision"
        elif len(self.types) == 1:
            [type] = self.types
        else:
            type = "jsonb" if "jsonb" in self.types else "text"
        return Other(name, type, lambda cell: cell)


class TextColumn:
    """Finds the type of a column of text: the narrowest that loses nothing, and guesses nothing."""

    def __init__(self, decimal_marks: str = ".") -> None:
        """`decimal_marks` are taken as such even where they could divide thousands, as in 1,200."""
        self.first: dict[str, str] = {}  # a cell of each kind
        self.decimal_marks = set(decimal_marks)

    def add(self, cell: str | None) -> None:
        if not cell or "text" in self.first or cell.lower() in MISSING:
            return
        if numbers.is_bigint(cell.replace(numbers.MINUS, "-")):
            kind = "integer"
        elif FLOAT.fullmatch(cell) and (math.isfinite(float(numbers.pointed(cell))) or "i" in cell):
            kind = "," if "," in cell else "." if "." in cell else "exponent"
            if kind not in self.decimal_marks and numbers.decimal_mark(cell):
                self.decimal_marks.add(kind)
        else:
            kind = "boolean" if cell.lower() in ("true", "false") else "text"
        self.first.setdefault(kind, cell)

    def obstacle(self) -> str | None:
        """A cell that keeps the column from being one of numbers."""
        marks = self.first.keys() & ",."
        unclear = marks if len(marks) > 1 else marks - self.decimal_marks
        kinds = "text", "boolean", *sorted(unclear)
        return next((self.first[kind] for kind in kinds if kind in self.first), None)

    def other(self, name: str) -> Other:
        kinds = self.first.keys()
        if kinds == {"boolean"}:
            return Other(name, "boolean", lambda cell: _known(cell) and cell.lower() == "true")
        if not kinds or self.obstacle():
            return Other(name, "text", _known)
        type = "bigint" if kinds == {"integer"} else "double precision"
        return Other(name, type, lambda cell: _known(cell) and numbers.pointed(cell))


def _known(cell: str) -> str | None:
    return None if cell.lower() in MISSING else cell


class TextIds:
    """Ids are integers if all are, and otherwise text. `add` sees them all before `read` any."""

    def __init__(self) -> None:
        self.has_integers = self.has_names = self.has_words = False
        self.fraction: str | None = None
        self.last = ""

    def add(self, cell: str | None) -> None:
        if not cell or cell == self.last:
            return
        self.last = cell
        if numbers.whole(cell) is not None:
            self.has_integers = True
        elif cell.lower() not in MISSING and plain(cell) not in SUMMARIES:
            self.has_names = True
            if numbers.number(cell) is None:
                self.has_words = True
            elif "." in cell or "," in cell:
                self.fraction = self.fraction or cell

    def suspicion(self) -> str | None:
        """Why a column that nobody named may not be one of ids."""
        if plain(self.last) in SUMMARIES and not self._are_integers():
            return f"{self.last!r} looks like a summary row; remove it, unless it is a graph"
        if self.fraction and not self.has_words:
            return f"{self.fraction!r} looks like a value, or a rounded number, and not an id"
        return None

    def read(self, cell: str | None) -> int | str:
        if not cell:
            raise ValueError("the graph's id is empty")
        if not self._are_integers():
            return cell
        if (id := numbers.whole(cell)) is None:
            raise ValueError(f"{cell!r} stands among numbered graphs; remove or number its rows")
        return id

    def _are_integers(self) -> bool:
        return self.has_integers and not self.has_names
