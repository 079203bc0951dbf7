"""Graphs that each bring their own attributes, gathered into a frame."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from graphhash._graph import Network
from graphhash._records import Source
from graphhash._report import Report, listed
from graphhash._sources.cells import TextColumn, TextIds, TypedColumn, python_value, typed_id
from graphhash._sources.frame import SAMPLE_ROWS, Field, FrameRow, Survey
from graphhash._sources.tables import read_graphs


class Item(NamedTuple):
    place: str
    graph: Network | str | ValueError | None
    attributes: Mapping[str, Any]


class Labels:
    """Notes the attributes that nodes or edges have, since one may be their label."""

    def __init__(self, what: str, asked: str | None) -> None:
        self.what, self.asked = what, asked
        self.name = "label" if asked is None else asked
        self.seen: set[Any] = set()
        self.has_any = False

    def note(self, parts: Iterable[tuple[Any, ...]]) -> None:
        for part in parts:
            self.has_any = True
            self.seen.update(part[-1])

    def settle(self, report: Report) -> None:
        others = sorted(map(str, self.seen - {self.name}))
        remedies = [{f"{self.what}_label": name} for name in (*others[:4], "")]
        if self.name and self.name not in self.seen and (others or (self.asked and self.has_any)):
            has = f", but they have {listed(others)}" * bool(others)
            raise report.refusal(f"no {self.what} has a {self.name!r}{has}", *remedies)
        if self.has_any:
            label = repr(self.name) if self.name in self.seen else "none"
            report.chose("Labels", f"{label} of {self.what}s")
        if others:
            report.chose("Left out", f"{listed(others, 40)} of {self.what}s")


class ItemFrame:
    """The items wait in a file, since the last may bring a new column. The graph is column 0."""

    def __init__(self, spool: IO[bytes], is_text: bool) -> None:
        self.spool, self.is_text, self.total = spool, is_text, 0
        self.columns: dict[str, Any] = defaultdict(TextColumn if is_text else TypedColumn)
        self.sample: list[Mapping[str, Any]] = []
        self.fields: list[Field] = []

    def add(self, place: str, graph: Any, attributes: Mapping[str, Any]) -> None:
        cells = {str(name): python_value(cell) for name, cell in attributes.items()}
        for name, cell in cells.items():
            self.columns[name].add(cell)
        if self.total < SAMPLE_ROWS:
            self.sample.append(cells)
        pickle.dump((place, graph, cells), self.spool)
        self.total += 1

    def finish(self) -> None:
        self.fields = [Field("", "other", [])]
        for name, column in self.columns.items():
            holds: Any = {"bigint": "integer", "text": "text"}.get(column.other(name).type, "other")
            self.fields.append(Field(name, holds, [cells.get(name) for cells in self.sample]))

    def survey(self, id: int | None, others: list[int]) -> Survey:
        names = [self.fields[at].name for at in others]
        found = [self.columns[name].other(name) for name in names]
        if id is None or (self.fields[id].holds != "text" and not self.is_text):
            return Survey(typed_id, found, self.total)
        if not self.is_text:  # if one is text, all are
            return Survey(lambda cell: str(typed_id(cell)), found, self.total)
        ids = TextIds()
        for row in self.rows([id], []):
            ids.add(row.cells[0])
        return Survey(ids.read, found, self.total)

    def rows(self, cells: list[int], values: list[int]) -> Iterator[FrameRow]:
        self.spool.seek(0)
        for _ in range(self.total):
            place, graph, found = pickle.load(self.spool)
            row = [found.get(self.fields[at].name) if at else graph for at in cells]
            yield FrameRow(place, row, None)


@contextmanager
def read_items(items: Iterable[Item], report: Report, is_text: bool = False) -> Iterator[Source]:
    """`is_text` says that the attributes are text, whose types are to be found."""
    nodes = Labels("node", report.options.node_label)
    edges = Labels("edge", report.options.edge_label)
    with TemporaryFile() as spool:
        frame = ItemFrame(spool, is_text)
        for place, graph, attributes in items:
            if isinstance(graph, Network):
                nodes.note(graph.nodes)
                edges.note(graph.edges)
                try:
                    graph = graph.text(nodes.name, edges.name)
                except ValueError as error:
                    graph = error
            if isinstance(graph, ValueError) and not report.options.skip_bad:
                report.bad(f"{place}: {graph}")
            frame.add(place, graph, attributes)
        frame.finish()
        nodes.settle(report)
        edges.settle(report)
        with read_graphs(frame, report, graphs=0) as source:
            yield source
