"""A frame with a row for each node. The rows, in any order, are gathered into graphs."""

import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
from tqdm import tqdm

from graphhash._records import Record, Source
from graphhash._report import Report, listed
from graphhash._sources import names as like
from graphhash._sources.batches import doubt_restarts
from graphhash._sources.frame import Frame, FrameRow, Survey
from graphhash._sources.numbers import number
from graphhash._sources.roles import Roles
from graphhash._sources.values import chosen_lists, implied_values

LAYOUTS = (None, "groups", "runs", "single", "mask", "padding")


class Columns(NamedTuple):
    graph: int | None
    node: int | None
    mask: int | None
    kept: list[int]
    values: list[int]


class Nodes:
    """The rows wait in a file. Memory holds where each run of one graph's rows starts and ends.

    A row is float64: the node's number, or NaN if it has none, and then its embedding.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self.spool = spool
        self.runs: dict[Any, array[int]] = {}
        self.others: dict[Any, Sequence[Any]] = {}
        self.spoiled: set[Any] = set()
        self.rows = self.width = 0

    def add(self, graph: Any, node: float, values: Any) -> None:
        if values is None or not len(values):
            raise ValueError("the node has no values")
        if len(values) != (width := self.width or len(values)):
            raise ValueError(f"the node has width {len(values)}, but the first has {width}")
        self.width = width
        is_list = isinstance(values, list)
        row = array("d", [node, *values] if is_list else [node]).tobytes()
        self.spool.write(row if is_list else row + values.astype(np.float64).tobytes())
        runs = self.runs.setdefault(graph, array("q"))
        if runs and runs[-1] == self.rows:
            runs[-1] += 1
        else:
            runs.extend((self.rows, self.rows + 1))
        self.rows += 1

    def count(self, graph: Any) -> int:
        runs = self.runs.get(graph, ())
        return sum(runs[1::2]) - sum(runs[::2])

    def order_of_graphs(self) -> list[Any]:
        """The graph of each run, in the order of the rows."""
        starts = ((start, graph) for graph, runs in self.runs.items() for start in runs[::2])
        return [graph for _, graph in sorted(starts, key=lambda run: run[0])]

    def records(self) -> Iterator[Record]:
        for graph in self.runs:
            if graph not in self.spoiled:
                yield Record(self._matrix(graph), graph, self.others.get(graph, ()))

    def _matrix(self, graph: Any) -> Any:
        data, runs, size = bytearray(), self.runs[graph], 8 * (1 + self.width)
        for start, end in zip(runs[::2], runs[1::2], strict=True):
            self.spool.seek(start * size)
            data += self.spool.read((end - start) * size)
        rows = np.frombuffer(data).reshape(-1, 1 + self.width)
        if np.isnan(rows[:, 0]).any():
            return rows[:, 1:]
        numbers, order, times = np.unique(rows[:, 0], return_index=True, return_counts=True)
        if len(numbers) < len(rows):
            return ValueError(f"node {numbers[times.argmax()]:.0f} is there more than once")
        return rows[order, 1:]


@contextmanager
def read_nodes(frame: Frame, roles: Roles, values: list[int] | None) -> Iterator[Source]:
    """`values` are the embedding's columns, if those have been sought."""
    report, options = roles.report, roles.options
    if options.layout not in LAYOUTS:
        raise ValueError(f"{options.spell(layout=options.layout)} does not apply to rows of nodes")
    columns = _choose(roles, values)
    survey = frame.survey(columns.graph, columns.kept)
    with TemporaryFile() as spool:
        nodes = Nodes(spool)
        _gather(frame, columns, survey, nodes, report)
        if columns.graph is not None and options.layout is None:
            _doubt_grouping(nodes, roles, columns.graph)
        total = len(nodes.runs.keys() - nodes.spoiled)
        has_ids = columns.graph is not None and options.layout != "runs" and options.wants_ids
        yield Source("matrix", nodes.records(), total, has_ids, survey.others)


def _choose(roles: Roles, values: list[int] | None) -> Columns:
    report, options, names = roles.report, roles.options, roles.names
    is_masked = options.layout in ("mask", "padding")
    if is_masked and options.by is None:
        raise report.refusal("a mask needs its column", {"by": "NAME"})
    by = None if options.by is None else roles.named(options.by)
    graph = None
    if options.layout != "single":
        graph = roles.graph_column() if by is None or is_masked else by
        if graph is None:
            rivals = roles.other_groupings(None) or ["NAME"]
            raise report.refusal(
                f"none of {listed(names, 6)} says which graph a row belongs to",
                *({"id_column": name} for name in rivals[:3]),
                {"layout": "single"},
                {"layout": "vectors"},
                *roles.as_molecules(),
            )
    node = roles.node_column()
    values = (chosen_lists(roles) if values is None else values) or implied_values(roles, graph)
    if options.layout is None and (masks := roles.masks(values[0])):
        problem = f"{listed([mask['by'] for mask in masks])} may say which rows are padding"
        report.doubt(problem, *masks, {"layout": "groups"})

    report.chose(
        "Embedding", f"{listed([names[at] for at in values], 6)}, with a row for each node"
    )
    if graph is not None:
        how = "at each change of" if options.layout == "runs" else "by"
        report.chose("Divided", f"{how} {names[graph]!r}")
    report.chose("Order", "that of the rows" if node is None else f"by {names[node]!r}")
    has_ids = graph is not None and options.wants_ids and options.layout != "runs"
    report.chose_ids(repr(names[graph]) if graph is not None and has_ids else None)
    free = list(roles.free)
    kept = roles.kept()
    roles.free = free  # a kept column may yet be a rival grouping
    return Columns(graph, node, by if is_masked else None, kept, values)


def _gather(frame: Frame, columns: Columns, survey: Survey, nodes: Nodes, report: Report) -> None:
    options = report.options
    roles = [at for at in columns[:3] if isinstance(at, int)]
    rows = frame.rows([*roles, *columns.kept], columns.values)
    hidden = None if options.progress is None else not options.progress
    graph: Any = 0
    last: Any = object()
    runs = 0
    for row in tqdm(rows, "Reading", survey.total, unit=" nodes", disable=hidden, leave=False):
        if columns.graph is not None and row.cells[0] != last:
            try:
                id = survey.read_id(row.cells[0])
            except ValueError as error:
                report.bad(f"{row.place}: {error}")
                continue
            graph, last, runs = runs if options.layout == "runs" else id, row.cells[0], runs + 1
        if graph in nodes.spoiled:
            continue
        try:
            _add(row, graph, dict(zip(roles, row.cells, strict=False)), columns, nodes, report)
            if columns.kept:
                _keep(row.cells[len(roles) :], graph, survey, nodes)
        except ValueError as error:
            nodes.spoiled.add(graph)
            report.bad(f"{row.place}: graph {graph}: {error}")


def _add(
    row: FrameRow, graph: Any, cells: dict[int, Any], columns: Columns, nodes: Nodes, report: Report
) -> None:
    try:
        if columns.mask is not None and _flag(cells[columns.mask]) != (
            report.options.layout == "mask"
        ):
            nodes.runs.setdefault(graph, array("q"))
            return
        if isinstance(row.values, ValueError):
            raise row.values
        node = math.nan if columns.node is None else _node_number(cells[columns.node], report)
        nodes.add(graph, node, row.values)
    except ValueError as error:
        raise ValueError(f"row {nodes.count(graph) + 1}, {error}") from None


def _keep(cells: Sequence[Any], graph: Any, survey: Survey, nodes: Nodes) -> None:
    first = nodes.others.setdefault(graph, cells)
    for other, cell, expected in zip(survey.others, cells, first, strict=True):
        if cell != expected:
            raise ValueError(
                f"{other.name!r} is {cell!r} after {expected!r}, and a column can be kept only if"
                " it has one value for a graph"
            )


def _flag(cell: Any) -> bool:
    if (text := str(cell).lower()) not in ("true", "false", "1", "0", "1.0", "0.0"):
        raise ValueError(f"the mask is {cell!r}, not true, false, 1 or 0")
    return text[0] in "t1"


def _node_number(cell: Any, report: Report) -> float:
    value = None if cell is None else number(str(cell))
    if value is None or not math.isfinite(value):
        raise ValueError(
            f"the node's number is {'empty' if cell is None else repr(cell)}; for the order of the"
            f" rows, give {report.options.spell(node_column='')}"
        )
    return value


def _doubt_grouping(nodes: Nodes, roles: Roles, graph: int) -> None:
    report, name = roles.report, roles.names[graph]
    rivals = roles.other_groupings(graph)
    if len(nodes.runs) == nodes.rows > 1:
        report.doubt(
            f"{name!r} differs on every row, which makes each row a graph of one node",
            *({"id_column": rival} for rival in rivals[:3]),
            *roles.as_molecules(),
            {"layout": "vectors"},
            {"layout": "groups"},
        )
    elif parts := roles.parts_within_graphs(graph):
        report.doubt(
            f"{parts[0]!r} changes among rows with one {name!r}, which may be several graphs",
            {"layout": "runs"},
            {"layout": "groups"},
        )
        return
    elif roles.options.id_column is None and not like.GRAPH_NAMES[0](name):
        finer = roles.finer_groupings(graph)
        named = [
            each for each in rivals if each in finer or like.is_graph(each) or like.is_title(each)
        ]
        if named:
            report.doubt(
                f"{listed(named)} would divide the rows otherwise than {name!r} does",
                *({"id_column": rival} for rival in (*named[:3], name)),
            )
    if len(order := nodes.order_of_graphs()) > len(nodes.runs):
        doubt_restarts(np.array(order), name, "groups", report)
