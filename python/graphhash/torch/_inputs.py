"""Graphs as the arrays that a network reads."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from graphhash._plain import Graph
from graphhash.torch import _structure

UNDIRECTED, OUTGOING, INCOMING, LOOP = range(DIRECTIONS := 4)
FEATURES = 2 * _structure.LENGTH
MAX_INPUT = 8


class Inputs(NamedTuple):
    """One graph, or several side by side."""

    labels: np.ndarray  # each node's row in the table of labels
    features: np.ndarray  # each node's paths and cycles, and the constant 1
    arcs: np.ndarray  # the node that hears, the node that speaks, the edge's row, the direction


def prepare(
    graphs: Sequence[Graph],
    node_rows: Mapping[str, int],
    edge_rows: Mapping[str, int],
    is_monotone: bool,
) -> list[Inputs]:
    if not graphs:
        return []
    arcs = [np.array(_arcs(graph, edge_rows), np.int32).reshape(-1, 4) for graph in graphs]
    starts = np.cumsum([0, *(len(graph.nodes) for graph in graphs)])
    ends = np.vstack([own[:, :2] + start for own, start in zip(arcs, starts, strict=False)])
    paths, cycles = _structure.count(int(starts[-1]), ends)
    cycles[cycles == _structure.UNKNOWN] = _structure.MAX_CYCLES if is_monotone else 0
    columns = paths * (MAX_INPUT / _structure.MAX_PATHS), cycles, np.ones((len(paths), 1))
    features = np.hstack(columns, dtype=np.float16)  # which holds each of them exactly
    return [
        Inputs(np.array([node_rows.get(n, 0) for n in graph.nodes], np.int32), features[a:b], own)
        for graph, own, (a, b) in zip(graphs, arcs, pairwise(starts), strict=True)
    ]


def joined(graphs: Sequence[Inputs]) -> Inputs:
    labels, features, arcs = map(np.concatenate, zip(*graphs, strict=True))
    starts = np.cumsum([0, *(len(graph.labels) for graph in graphs[:-1])], dtype=np.int32)
    arcs[:, :2] += starts.repeat([len(graph.arcs) for graph in graphs])[:, None]
    return Inputs(labels, features, arcs)


def replies(arcs: np.ndarray) -> np.ndarray:
    """For each arc, the one that runs back along its edge. A loop's is itself."""
    positions = np.arange(len(arcs))
    paired = positions[arcs[:, 3] != LOOP]
    positions[paired] = paired.reshape(-1, 2)[:, ::-1].ravel()
    return positions


def _arcs(graph: Graph, rows: Mapping[str, int]) -> list[int]:
    forth, back = (OUTGOING, INCOMING) if graph.directed else (UNDIRECTED, UNDIRECTED)
    numbers: list[int] = []
    for a, b, label in graph.edges:
        row = rows.get(label, 0)
        numbers += (a, a, row, LOOP) if a == b else (a, b, row, forth, b, a, row, back)
    return numbers
