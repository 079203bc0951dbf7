"""Pictures of query results. Each takes the rows as they come, and returns Matplotlib's axes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import KDTree

from graphhash import _matchings
from graphhash._matchings import Rows
from graphhash._matrix import Array

__all__ = ["convergence", "heatmap", "matching"]

MAP = "viridis"
EDITED = "tab:red"
TURN = np.linspace(0, 2 * np.pi, 25)  # the angles around a loop
MOST_PRINTED = 12  # the layers on a side, beyond which a heat map has no room for numbers
APART = 2.6  # between the centres of two graphs of radius 1


def heatmap(rows: Rows, *, ax: Axes | None = None) -> Axes:
    """Layer against layer, from rows of (layer of one model, layer of the other, NSA).

    Layers keep the order in which they first appear. A NULL or missing pair is left blank.
    """
    cells = _by_pair(rows)
    down, across = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
    grid = np.array([[cells.get((a, b), np.nan) for b in across] for a in down])
    ax = ax or _new_axes()
    image = ax.imshow(grid, cmap=MAP, vmin=0)
    ax.figure.colorbar(image, ax=ax, label="NSA")
    crowded = sum(len(str(layer)) + 1 for layer in across) > 40
    ax.set_xticks(range(len(across)), map(str, across), rotation=90 if crowded else 0)
    ax.set_yticks(range(len(down)), map(str, down))
    ax.set(xlabel="layer of the second model", ylabel="layer of the first model")
    if (side := max(grid.shape)) <= MOST_PRINTED:
        for y, x in np.argwhere(~np.isnan(grid)):
            _print(ax, x, y, f"{grid[y, x]:.3f}", image.norm(grid[y, x]), min(10, 80 / side))
    return ax


def convergence(rows: Rows, *, ax: Axes | None = None) -> Axes:
    """A curve for each layer, from rows of (layer, epoch, NSA). A NULL leaves a gap."""
    curves = defaultdict(list)
    for (layer, epoch), value in _by_pair(rows).items():
        curves[layer].append((epoch, value))
    ax = ax or _new_axes()
    for layer, points in curves.items():
        ax.plot(*zip(*sorted(points), strict=True), marker=".", label=str(layer))
    ax.set(xlabel="epoch", ylabel="NSA", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(title="layer")
    return ax


def matching(
    rows: Rows,
    graph_edges: Any,
    query_edges: Any,
    *,
    graph_labels: Sequence[object] | None = None,
    query_labels: Sequence[object] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Two graphs with their matched nodes joined, from the rows of `graph_matching` or `ged_path`.

    Edges are as in PyG's `edge_index`: of shape (2, edges), with each graph's nodes from 0. A graph
    may be given for its edges, in any form in which a `labelgraph` is returned.

    A node's colour is its cost, and one with no partner is square. An edited edge is red.
    """
    found = _matchings.read(rows, (graph_edges, query_edges), (graph_labels, query_labels))
    nodes, costs = found.nodes, found.costs
    real = ~np.isnan(nodes)
    paired = real.all(axis=1)
    left, right = nodes[paired].astype(int).T
    graph, query = (_layout(side.edges, len(side.labels)) for side in (found.graph, found.query))
    if paired.any():
        # Turn the query to face as the graph does, so that the joining lines run side by side.
        query = query @ orthogonal_procrustes(query[right], graph[left] - graph[left].mean(0))[0]
    query = query * np.sqrt(len(query) / max(len(graph), len(query))) + [APART, 0]

    ax = ax or _new_axes(figsize=(9, 4.2))
    joins = list(np.stack([graph[left], query[right]], axis=1))
    ax.add_collection(LineCollection(joins, colors="0.6", linewidths=0.7, linestyles="dashed"))
    norm = Normalize(0, costs.max() or 1)
    points_per_unit = 72 * ax.bbox.width / ax.figure.dpi / (APART + 2.4)
    size = np.clip(0.7 * min(_spacing(graph), _spacing(query)) * points_per_unit, 6, 18) ** 2
    for number, (side, places) in enumerate([(found.graph, graph), (found.query, query)]):
        _draw_edges(ax, side, places, size**0.5, size**0.5 / points_per_unit)
        for marker, chosen in ("o", paired), ("s", real[:, number] & ~paired):
            at = nodes[chosen, number].astype(int)
            (xs, ys), shades = places[at].T, costs[chosen]
            dots = ax.scatter(xs, ys, size, shades, marker=marker, cmap=MAP, norm=norm, zorder=3)
            for node, x, y, cost in zip(at, xs, ys, shades, strict=True):
                _print(ax, x, y, str(side.labels[node]), norm(cost), size**0.5 / 2)
        ax.text(number * APART, 1.2, side.name, ha="center")
    ax.figure.colorbar(dots, ax=ax, label=f"cost, {found.total:.4g} in all", shrink=0.8)
    ax.set(aspect="equal", xlim=(-1.2, APART + 1.2), ylim=(-1.2, 1.4))
    ax.set_axis_off()
    return ax


def _draw_edges(
    ax: Axes, side: _matchings.Side, places: Array, points: float, units: float
) -> None:
    """`points` and `units` are the width of a node, on the page and on the axes."""
    loop = 0.6 * units * np.column_stack([np.sin(TURN), 1 - np.cos(TURN)])
    lines, colors = [], []
    for a, b in side.edges.tolist():
        label = side.edited.get((a, b), None if side.directed else side.edited.get((b, a)))
        lines.append(places[a] + loop if a == b else places[[a, b]])
        colors.append("0.15" if label is None else EDITED)
        if side.directed and a != b:
            head = {"arrowstyle": "-|>", "color": colors[-1], "shrinkB": points / 2}
            ax.annotate("", places[b], (places[a] + places[b]) / 2, arrowprops=head)
        if label:
            x, y = lines[-1].mean(axis=0)
            box = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
            ax.text(x, y, label, color=EDITED, size=points / 2, ha="center", va="center", bbox=box)
    ax.add_collection(LineCollection(lines, colors=colors))


def _new_axes(**options: Any) -> Axes:
    return plt.subplots(layout="constrained", **options)[1]


def _by_pair(rows: Rows) -> dict[tuple[Any, Any], float]:
    cells = {}
    for a, b, value in rows:
        if (a, b) in cells:
            raise ValueError(f"more than one row has {a!r} and {b!r}")
        cells[a, b] = np.nan if value is None else float(value)
    if not cells:
        raise ValueError("there are no rows to draw")
    return cells


def _print(ax: Axes, x: float, y: float, text: str, shade: Any, size: float) -> None:
    """Write in a colour that shows on this shade of the colour map."""
    color = "white" if shade < 0.55 else "black"
    ax.text(x, y, text, color=color, size=size, ha="center", va="center")


def _spacing(places: Array) -> float:
    """How far a typical node is from the next."""
    return np.median(KDTree(places).query(places, k=[2])[0]) if len(places) else np.inf


def _layout(edges: Array, nodes: int) -> Array:
    """Places within the unit circle, the same each time."""
    if nodes == 0:
        return np.empty((0, 2))
    graph = nx.empty_graph(nodes)
    graph.add_edges_from(edges.tolist())
    hops = dict(nx.shortest_path_length(graph))
    far = 2 + max(max(row.values()) for row in hops.values()) / 3  # between separate parts
    distances = {u: {v: hops[u].get(v, far) for v in graph} for u in graph}
    places = np.array(list(nx.kamada_kawai_layout(graph, distances).values()))
    return places / (np.linalg.norm(places, axis=1).max() or 1)
