"""What passes from a source to the table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

Kind = Literal["matrix", "vector", "graph"]


class Record(NamedTuple):
    value: Any  # an array, a labelgraph's text, None, or the ValueError that spoils the record
    id: Any = None
    others: Sequence[Any] = ()
    place: str = ""  # as "line 3", where the id or the position would not find it as well


class Other(NamedTuple):
    """A column that is loaded beside the graphs."""

    name: str
    type: str  # for a new table
    parse: Callable[[Any], Any]  # gives a cell's value, for a column that is not of text
    requested: bool = True  # if not, a table that lacks the column does without it


class Source(NamedTuple):
    """What a load reads, once. `total` is the number of records, where that is known."""

    kind: Kind
    records: Iterable[Record]
    total: int | None = None
    has_ids: bool = False
    others: Sequence[Other] = ()

    def with_ids(self, ids: Iterable[Any]) -> "Source":
        pairs = _paired(self.records, ids, "ids")
        records = (Record(old.value, id, old.others, old.place) for old, id in pairs)
        return self._replace(records=records, has_ids=True)

    def with_other(self, other: Other, cells: Iterable[Any]) -> "Source":
        pairs = _paired(self.records, cells, f"values of {other.name}")
        records = (Record(old.value, old.id, (*old.others, cell), old.place) for old, cell in pairs)
        return self._replace(records=records, others=(*self.others, other))


def _paired(
    records: Iterable[Record], cells: Iterable[Any], what: str
) -> Iterator[tuple[Record, Any]]:
    cells, end = iter(cells), object()
    for record in records:
        if (cell := next(cells, end)) is end:
            raise ValueError(f"there are more graphs than {what}")
        yield record, cell
    if next(cells, end) is not end:
        raise ValueError(f"there are more {what} than graphs")
