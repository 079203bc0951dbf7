"""The folders of the TUDataset collection, and the .zip files that they come in."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from graphhash._graph import own_form
from graphhash._matrix import Array
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.networks import Item, read_items
from graphhash._sources.streams import open_zip

INDICATOR = "_graph_indicator.txt"
File = Path | zipfile.Path


def is_indicator(file: File) -> bool:
    return file.name.endswith(INDICATOR) and not file.name.startswith(".")


@contextmanager
def read_zip(path: Path, report: Report) -> Iterator[Source]:
    try:
        with open_zip(path) as archive:
            files = [zipfile.Path(archive, name) for name in archive.namelist()]
            with read(files, report) as source:
                yield source
    except zipfile.BadZipFile as error:
        raise ValueError(error) from None


def read(files: Sequence[File], report: Report) -> AbstractContextManager[Source]:
    options = report.options
    options.allow("a TUDataset", "node_label", "edge_label", "directed", "id_column", "keep")
    indicators = list(filter(is_indicator, files))
    if len(indicators) != 1:
        raise ValueError(f"expected one file whose name ends in {INDICATOR}, not {len(indicators)}")
    prefix = indicators[0].name.removesuffix(INDICATOR) + "_"
    parts = {
        file.name.removeprefix(prefix).removesuffix(".txt"): file
        for file in files
        if file.name.startswith(prefix) and file.name.endswith(".txt")
    }
    if "A" not in parts:
        raise ValueError(f"there is no {prefix}A.txt, with the edges")
    dataset = Dataset(parts, report)
    labels = dataset.labels("node", options.node_label), dataset.labels("edge", options.edge_label)
    columns = {
        name: dataset.lines(f"graph_{name}s", dataset.graphs)
        for name in ("label", "attribute")
        if f"graph_{name}s" in parts
    }
    report.left_out([file.name for file in dataset.unread.values()])
    directed = dataset.is_directed(labels[1])
    report.chose("Edges", "directed" if directed else "undirected")
    return read_items(dataset.items(*labels, columns, directed), report, is_text=True)


class Dataset:
    """Its files count nodes and graphs from 1, and this from 0."""

    def __init__(self, parts: dict[str, File], report: Report) -> None:
        self.unread, self.report = dict(parts), report
        self.graph_of = self._integers("graph_indicator", 1, None)[:, 0]
        self.edges = self._integers("A", 2, len(self.graph_of))
        self.graphs = int(self.graph_of.max(initial=-1)) + 1
        ends = self.graph_of[self.edges]
        if (crossing := ends[:, 0] != ends[:, 1]).any():
            line = crossing.argmax() + 1
            raise ValueError(f"{parts['A'].name}, line {line}: the edge joins two graphs")

    def lines(self, part: str, expected: int | None = None) -> list[str]:
        file = self.unread.pop(part)
        with file.open(encoding=self.report.options.encoding) as stream:
            lines = [line.strip() for line in stream.read().rstrip().splitlines()]
        if expected not in (None, len(lines)):
            raise ValueError(f"{file.name} has {len(lines):,} lines, and should have {expected:,}")
        return lines

    def labels(self, what: str, asked: str | None) -> list[str]:
        count = len(self.graph_of if what == "node" else self.edges)
        part = f"{what}_{asked or 'label'}".removesuffix("s") + "s"
        if asked and part not in self.unread:
            raise ValueError(f"the dataset has no {part}.txt")
        is_labelled = asked != "" and part in self.unread
        self.report.chose(
            "Labels", f"{self.unread[part].name if is_labelled else 'none'} of {what}s"
        )
        return self.lines(part, count) if is_labelled else [""] * count

    def is_directed(self, labels: list[str]) -> bool:
        """The format gives an undirected edge both ways."""
        if self.report.options.directed is not None:
            return self.report.options.directed
        _, codes = np.unique(labels, return_inverse=True)
        one, other = (np.unique(np.c_[e, codes], axis=0) for e in (self.edges, self.edges[:, ::-1]))
        if not np.array_equal(one, other):
            problem = "some edges are given only one way"
            raise self.report.refusal(problem, {"directed": True}, {"directed": False})
        return False

    def items(
        self, nodes: list[str], edges: list[str], columns: dict[str, list[str]], directed: bool
    ) -> Iterator[Item]:
        members, joins = (
            self._by_graph(self.graph_of),
            self._by_graph(self.graph_of[self.edges[:, 0]]),
        )
        position = np.empty_like(self.graph_of)
        for graph, (own, lines) in enumerate(zip(members, joins, strict=True)):
            position[own] = np.arange(len(own))
            ends = position[self.edges[lines]].tolist()
            labelled = [[*pair, edges[line]] for pair, line in zip(ends, lines, strict=True)]
            text = own_form([nodes[node] for node in own], labelled, directed)
            cells: dict[str, Any] = {name: values[graph] for name, values in columns.items()}
            yield Item(f"graph {graph + 1}", text, {"id": str(graph + 1)} | cells)

    def _by_graph(self, graph_of: Array) -> list[Array]:
        ends = np.bincount(graph_of, minlength=self.graphs).cumsum()
        return np.split(graph_of.argsort(kind="stable"), ends)[:-1]

    def _integers(self, part: str, columns: int, most: int | None) -> Array:
        name, lines = self.unread[part].name, self.lines(part)
        pattern = re.compile(r"[,\s]+".join([r"(\d{1,18})"] * columns), re.ASCII)
        most = len(lines) if most is None else most
        values = np.empty((len(lines), columns), np.int64)
        for at, line in enumerate(lines):
            match = pattern.fullmatch(line)
            values[at] = [*map(int, match.groups())] if match else 0
        if (bad := ((values < 1) | (values > most)).any(axis=1)).any():
            what = "an integer" if columns == 1 else f"{columns} integers"
            raise ValueError(
                f"{name}, line {bad.argmax() + 1}: expected {what} from 1 to {most:,},"
                f" not {lines[bad.argmax()][:40]!r}"
            )
        return values - 1
