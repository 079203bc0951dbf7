"""A source that has columns and rows, whatever its format."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from graphhash._records import Other

SAMPLE_ROWS = 500

Holds = Literal["integer", "number", "text", "vector", "matrix", "other"]


class Field(NamedTuple):
    name: str
    holds: Holds
    sample: Sequence[Any]  # its first cells, or the lengths of its first lists
    is_index: bool = False  # pandas'
    has_fractions: bool = True  # of lists: whether their numbers are not just integers

    @property
    def is_number(self) -> bool:
        return self.holds in ("integer", "number")

    @property
    def is_list(self) -> bool:
        return self.holds in ("vector", "matrix")

    @property
    def is_distinct(self) -> bool:
        known = [str(cell) for cell in self.sample if cell is not None]
        return len(set(known)) == len(known) > 0

    @property
    def counts_rows(self) -> bool:
        rows = len(self.sample)
        return any(list(self.sample) == list(range(first, first + rows)) for first in (0, 1))


class FrameRow(NamedTuple):
    place: str
    cells: Sequence[Any]
    values: Any  # a vector, a matrix, None for null, or the ValueError that spoils them


class Survey(NamedTuple):
    read_id: Callable[[Any], Any]  # from a cell; it raises ValueError
    others: list[Other]
    total: int | None


class Frame(Protocol):
    fields: list[Field]

    def survey(self, id: int | None, others: list[int]) -> Survey:
        """What must be known of some columns before the first row is written."""

    def rows(self, cells: list[int], values: list[int]) -> Iterator[FrameRow]:
        """`values` is one column of lists, or any number of columns of numbers."""
