"""The rows of `graph_matching` or `ged_path`, read as two graphs and the pairs of their nodes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphhash import _graph
from graphhash._matrix import Array, as_array

Rows = Iterable[Sequence[Any]]


class Side(NamedTuple):
    """One of the graphs, with its nodes from 0."""

    name: str
    labels: Sequence[object]
    edges: Array
    """Of shape (edges, 2)."""
    directed: bool
    edited: dict[tuple[int, int], str]
    """The label that each edited edge has on this side, by its ends."""


class Matching(NamedTuple):
    nodes: Array
    """A row for each pair: its node in the graph and in the query, or NaN."""
    costs: Array
    """The cost of each pair."""
    total: float
    """The distance, which includes the edits of edges."""
    graph: Side
    query: Side


def read(rows: Rows, graphs: Sequence[Any], labels: Sequence[Sequence[object] | None]) -> Matching:
    """`graphs` and `labels` each have the graph's, and then the query's."""
    given = [tuple(row) for row in rows]
    if not given:
        raise ValueError("there are no rows to draw")
    if (widths := set(map(len, given))) not in ({3}, {6}):
        raise ValueError("expected the 3 columns of graph_matching, or the 6 of ged_path")
    edits = given if widths == {6} else []
    pairs = [(g[0], q[0], cost) for _, g, q, _, _, cost in edits if len(g) == 1] or given
    table = np.array(pairs, float)  # NULL is NaN
    nodes = table[:, :2] - 1

    def side(number: int, name: str) -> Side:
        count = np.count_nonzero(~np.isnan(nodes[:, number]))
        parts = [  # The graph has an edit's new label, and the query its old one.
            (tuple(end - 1 for end in ends[number]), label)
            for _, *ends, old, new, _ in edits
            if (label := (new, old)[number]) is not None
        ]
        own = {ends[0]: label for ends, label in parts if len(ends) == 1}
        names = labels[number]
        if names is None:
            names = [own.get(node) or node + 1 for node in range(count)]
        if len(names) != count:
            raise ValueError(f"the {name} has {count} nodes, but {len(names)} labels")
        edited = {ends: label for ends, label in parts if len(ends) == 2}
        return Side(name, names, *_edges(graphs[number], int(count)), edited)

    total = sum(row[-1] for row in given)
    return Matching(nodes, table[:, 2], total, side(0, "graph"), side(1, "query"))


def _edges(graph: Any, nodes: int) -> tuple[Array, bool]:
    """The ends of the edges of a graph or of an `edge_index`, and whether they have directions."""
    directed = False
    if isinstance(graph, str) or _graph.is_networkx(graph) or _graph.is_pyg(graph):
        text = _graph.labelgraph(graph, node_label="", edge_label="")
        if not text.startswith("{"):
            raise ValueError("only the server reads SMILES: select it as a labelgraph first")
        form = json.loads(text)
        graph, directed = np.transpose([e[:2] for e in form["edges"]]), form.get("directed", False)
    ends = as_array(graph).astype(int)
    if ends.size and (ends.ndim != 2 or len(ends) != 2):
        raise ValueError(f"edges must have shape (2, edges), not {ends.shape}")
    if (stray := (ends < 0) | (ends >= nodes)).any():
        raise ValueError(f"an edge ends at node {ends[stray][0]}, outside 0 to {nodes - 1}")
    return ends.reshape(2, -1).T, directed
