"""PyTorch Geometric's `Data` and `Batch`, as embeddings or as labelled graphs."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from graphhash._extras import require
from graphhash._graph import is_pyg, labelgraph, pyg_label_names
from graphhash._matrix import as_array
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.arrays import as_arrays, read_arrays
from graphhash._sources.cells import python_value
from graphhash._sources.networks import Item, read_items

STRUCTURE = ("edge_index", "num_nodes", "directed")


def read(items: list[Any], report: Report) -> AbstractContextManager[Source]:
    for position, item in enumerate(items):
        if not is_pyg(item):
            raise ValueError(f"graph {position}: expected a PyG Data, not {type(item).__name__}")
    if _are_embeddings(items[0], report):
        batch = items[0]
        if len(items) > 1 or not is_pyg(batch, "Batch"):
            data = require("torch_geometric.data", "pyg", "a list of Data")
            batch = data.Batch.from_data_list(_singly(items))
        return nullcontext(read_arrays(as_arrays(batch.to_dict()), report))
    options, graphs = report.options, _singly(items)
    options.allow("graphs", "node_label", "edge_label", "id_column", "keep")
    labels = pyg_label_names(graphs[0], options.node_label, options.edge_label)
    report.chose(
        "Labels", "{} of nodes, and {} of edges".format(*(repr(n) if n else "none" for n in labels))
    )
    attributes = _of_whole_graphs(graphs, [*STRUCTURE, *labels], report)
    return read_items(_items(graphs, attributes, report), report)


def _singly(items: list[Any]) -> list[Any]:
    return [g for item in items for g in (item.to_data_list() if is_pyg(item, "Batch") else [item])]


def _are_embeddings(data: Any, report: Report) -> bool:
    options = report.options
    if options.node_label is not None or options.edge_label is not None:
        return False
    if options.columns or options.layout:
        return True
    matrices = {
        name: as_array(value)
        for name, value in data.to_dict().items()
        if getattr(value, "ndim", 0) == 2 and len(value) == data.num_nodes and "edge" not in name
    }
    x = matrices.get("x")
    if len(matrices) == 1 and x is not None and data.edge_index is not None:
        is_one_hot = np.isin(x, (0, 1)).all() and (x.sum(1) == 1).all()
        if is_one_hot or x.dtype.kind != "f":
            raise report.refusal(
                "x could be an embedding, or the labels of a graph's nodes",
                {"columns": "x"},
                {"node_label": "x"},
            )
    return bool(matrices) and "node_label" not in data


def _of_whole_graphs(graphs: list[Any], used: list[str], report: Report) -> list[str]:
    """The attributes that have one value, or one row, for each graph."""

    def is_single(value: Any) -> bool:
        return isinstance(value, str) or not np.ndim(value) or len(value) == 1

    names = [name for name in graphs[0].to_dict() if name not in used]
    single = [name for name in names if all(name in g and is_single(g[name]) for g in graphs)]
    report.left_out([name for name in names if name not in single])
    return single


def _items(graphs: list[Any], attributes: list[str], report: Report) -> Iterator[Item]:
    for position, data in enumerate(graphs):
        graph: str | ValueError
        try:
            graph = labelgraph(data, report.options.node_label, report.options.edge_label)
        except ValueError as error:
            graph = error
        cells = {name: python_value(data[name]) for name in attributes}
        for name in attributes:
            while isinstance(cells[name], list) and len(cells[name]) == 1:
                [cells[name]] = cells[name]
        yield Item(f"graph {position}", graph, cells)
