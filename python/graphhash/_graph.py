"""NetworkX graphs and PyG `Data` to and from labelgraph's text and binary forms."""

import json
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from graphhash._extras import require
from graphhash._matrix import as_array

GraphFormat = Literal["networkx", "pyg", "text"]
Attributes = Mapping[str, Any]

VERSION = b"\x01"
PYG_NODE_LABELS = ("node_label", "z", "x")
PYG_EDGE_LABELS = ("edge_label", "edge_type", "edge_attr")


class Network(NamedTuple):
    """A graph as NetworkX, node-link JSON and GraphML all have it."""

    nodes: Iterable[tuple[Hashable, Attributes]]
    edges: Iterable[tuple[Hashable, Hashable, Attributes]]
    directed: bool

    def text(self, node_label: str = "label", edge_label: str = "label") -> str:
        positions: dict[Hashable, int] = {}
        labels: list[str] = []
        for node, attributes in self.nodes:
            if node in positions:
                raise ValueError(f"two nodes have the id {node!r}")
            positions[node] = len(labels)
            labels.append(_label(attributes.get(node_label)))
        try:
            edges = [
                [positions[source], positions[target], _label(attributes.get(edge_label))]
                for source, target, attributes in self.edges
            ]
        except KeyError as error:
            raise ValueError(f"an edge ends at {error}, which is not a node") from None
        return own_form(labels, edges, self.directed)


def labelgraph(graph: Any, node_label: str | None = None, edge_label: str | None = None) -> str:
    """The text that a `labelgraph` reads, for a NetworkX graph or a PyG `Data`.

    `node_label` and `edge_label` name the attributes that are the labels, or are '' for none. Text
    is returned as it is, and a dict as JSON.
    """
    if isinstance(graph, str):
        return graph
    if isinstance(graph, dict):
        return json.dumps(graph)
    if is_networkx(graph):
        labels = ("label" if name is None else name for name in (node_label, edge_label))
        return from_networkx(graph).text(*labels)
    if is_pyg(graph):
        return _from_pyg(graph, node_label, edge_label)
    raise ValueError(
        f"expected SMILES, JSON, a NetworkX graph or a PyG Data, not {type(graph).__name__}"
    )


def checked_format(graphs: GraphFormat) -> GraphFormat:
    if graphs not in get_args(GraphFormat):
        raise ValueError(f"graphs must be one of {get_args(GraphFormat)}, not {graphs!r}")
    return graphs


def is_networkx(value: Any) -> bool:
    networkx = sys.modules.get("networkx")  # whoever holds a graph has imported it
    return networkx is not None and isinstance(value, networkx.Graph)


def is_pyg(value: Any, kind: str = "Data") -> bool:
    pyg = sys.modules.get("torch_geometric.data")
    return pyg is not None and isinstance(value, getattr(pyg, kind))


def from_networkx(graph: Any) -> Network:
    return Network(graph.nodes(data=True), graph.edges(data=True), graph.is_directed())


def own_form(labels: list[str], edges: list[list[Any]], directed: bool) -> str:
    """The text in which the server writes a graph."""
    form = {"nodes": labels, "edges": edges} | ({"directed": True} if directed else {})
    return json.dumps(form, ensure_ascii=False)


def _label(value: Any) -> str:
    """As the server takes a label in JSON."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is not None and not isinstance(value, int | float):
        raise ValueError(f"a label is text, a number or a boolean, not {value!r:.40}")
    return "" if value is None else json.dumps(value)


def _from_pyg(data: Any, node_label: str | None, edge_label: str | None) -> str:
    if is_pyg(data, "Batch"):
        raise ValueError("a Batch is several graphs: take them from its to_data_list()")
    if data.edge_index is None and ("adj" in data or "adj_t" in data):
        raise ValueError("the Data has its edges in a sparse matrix, and not in edge_index")
    ends = [] if data.edge_index is None else as_array(data.edge_index).T.tolist()
    node_label, edge_label = pyg_label_names(data, node_label, edge_label)
    nodes = _pyg_labels(data, "node", node_label, data.num_nodes or 0)
    labels = _pyg_labels(data, "edge", edge_label, len(ends))
    edges = [[*pair, label] for pair, label in zip(ends, labels, strict=True)]
    if "directed" in data:
        return own_form(nodes, edges, bool(data.directed))
    present = set(map(tuple, edges))
    return own_form(nodes, edges, any((b, a, label) not in present for a, b, label in present))


def pyg_label_names(data: Any, node_label: str | None, edge_label: str | None) -> tuple[str, str]:
    """The attributes that were asked for, or else the first usual ones that the `Data` has."""
    if node_label is None:
        node_label = next((name for name in PYG_NODE_LABELS if name in data), "")
    if edge_label is None:
        edge_label = next((name for name in PYG_EDGE_LABELS if name in data), "")
    return node_label, edge_label


def _pyg_labels(data: Any, what: str, name: str, count: int) -> list[str]:
    if not name or not count:
        return [""] * count
    if name not in data:
        raise ValueError(f"the Data has no attribute {name!r}")
    values = data[name]
    if not isinstance(values, list | tuple):
        values = as_array(values)
        values = values.reshape(len(values), -1)
        if values.shape[1] > 1 and np.isin(values, (0, 1)).all() and (values.sum(1) == 1).all():
            values = values.argmax(1)
        elif values.shape[1] == 1 and (values.dtype.kind != "f" or (values % 1 == 0).all()):
            values = values[:, 0].astype(int) if values.dtype.kind == "f" else values[:, 0]
        else:
            raise ValueError(
                f"{name} is neither one-hot nor one whole number for each {what}, so it gives no"
                f" labels; name their attribute with {what}_label, or give {what}_label='' for"
                " none, to graphhash.labelgraph or graphhash.load"
            )
    if len(values) != count:
        raise ValueError(f"{name} has {len(values)} labels, for {count} {what}s")
    return list(map(_label, values))


def to_binary(graph: Any) -> bytes:
    return VERSION + labelgraph(graph).encode(errors="surrogatepass")  # for the server to refuse


def from_binary(data: bytes | bytearray | memoryview, format: GraphFormat) -> Any:
    return from_text(str(data[len(VERSION) :], "utf-8"), format)


def from_text(text: str, format: GraphFormat) -> Any:
    if format == "text":
        return text
    form = json.loads(text)
    build = _to_pyg if format == "pyg" else _to_networkx
    return build(form["nodes"], form["edges"], form.get("directed", False))


def _to_networkx(labels: list[str], edges: list[list[Any]], directed: bool) -> Any:
    networkx = require("networkx", "networkx", "a labelgraph result")
    graph = networkx.DiGraph() if directed else networkx.Graph()
    graph.add_nodes_from((node, {"label": label}) for node, label in enumerate(labels))
    graph.add_edges_from((source, target, {"label": label}) for source, target, label in edges)
    return graph


def _to_pyg(labels: list[str], edges: list[list[Any]], directed: bool) -> Any:
    pyg = require("torch_geometric.data", "pyg", "a labelgraph result as Data")
    torch = sys.modules["torch"]
    if not directed:
        edges = sorted(edges + [[b, a, label] for a, b, label in edges if a != b])
    ends = torch.tensor([edge[:2] for edge in edges], dtype=torch.long).reshape(-1, 2)
    return pyg.Data(
        edge_index=ends.T.contiguous(),
        num_nodes=len(labels),
        node_label=labels,
        edge_label=[label for *_, label in edges],
        directed=directed,
    )
