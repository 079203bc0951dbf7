"""Choosing the reader of an object in memory, by its type."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from typing import Any

from numpy.typing import ArrayLike

from graphhash._graph import from_networkx, is_networkx, is_pyg
from graphhash._matrix import as_array
from graphhash._options import Layout
from graphhash._records import Other, Record, Source
from graphhash._report import Report
from graphhash._sources import pyg
from graphhash._sources.arrays import as_arrays, read_arrays
from graphhash._sources.batches import divide, doubt_inverted, doubt_restarts, of_values
from graphhash._sources.cells import python_value
from graphhash._sources.dataframe import DataFrame, columns_of
from graphhash._sources.networks import Item, read_items
from graphhash._sources.tables import read_frame

# The layouts that each argument of `load` can have, with its own first.
LAYOUTS: dict[str, tuple[Layout, ...]] = {
    "ptr": ("ptr",),
    "batch": ("batch", "groups", "runs"),
    "mask": ("mask", "padding"),
    "": ("stack", "single", "vectors"),
}


def read_object(
    graphs: Any, dividers: Mapping[str, ArrayLike], report: Report
) -> AbstractContextManager[Source]:
    if len(dividers) > 1:
        raise ValueError(f"give one of ptr, batch and mask, not {' and '.join(dividers)}")
    if dividers:
        return nullcontext(_array(graphs, *next(iter(dividers.items())), report))
    if hasattr(graphs, "column_names") and hasattr(graphs, "__arrow_c_stream__"):
        from graphhash._sources.arrow import read_table

        return read_table(graphs, report)
    if hasattr(graphs, "columns") and hasattr(graphs, "dtypes"):
        return read_frame(DataFrame(graphs), report) if len(graphs) else _nothing()
    if is_pyg(graphs) or is_networkx(graphs):
        return _iterable([graphs], report)
    if columns := columns_of(graphs):
        if isinstance(graphs, Mapping):
            report.left_out([str(name) for name in graphs if name not in columns])
        return read_frame(DataFrame(columns), report)
    if isinstance(graphs, Mapping):
        if graphs and all(is_networkx(each) or is_pyg(each) for each in graphs.values()):
            raise ValueError("give a dict's values as the graphs, and its keys as ids")
        return nullcontext(read_arrays(as_arrays(graphs), report))
    if len(getattr(graphs, "shape", ())) > 1:
        return nullcontext(_array(graphs, "", None, report))
    return _iterable(graphs, report)


def _nothing() -> AbstractContextManager[Source]:
    return nullcontext(of_values([], 0))


def _array(graphs: Any, name: str, by: ArrayLike | None, report: Report) -> Source:
    options = report.options
    options.allow("an array", "layout")
    if (layout := options.layout or LAYOUTS[name][0]) not in LAYOUTS[name]:
        raise ValueError(f"here the layout is one of {', '.join(LAYOUTS[name])}, not {layout}")
    divider = None if by is None else as_array(by)
    source = divide(as_array(graphs), layout, name, divider)
    report.promised = True
    if divider is not None and options.layout is None and name == "batch":
        doubt_restarts(divider, name, layout, report)
    if divider is not None and options.layout is None and name == "mask":
        doubt_inverted(divider, name, report)
    return source if options.wants_ids else source._replace(has_ids=False)


def _iterable(graphs: Iterable[Any], report: Report) -> AbstractContextManager[Source]:
    total = len(graphs) if isinstance(graphs, Sized) else None
    index = getattr(getattr(graphs, "index", None), "name", None)  # of a pandas Series
    if index and report.options.wants_ids:
        report.warn(f"the index {index!r} could be the ids; give it as ids, or no_ids=True")
    first, every = _peek(graphs)
    if is_pyg(first):
        return pyg.read(list(every), report)
    if is_networkx(first):
        report.options.allow("graphs", "node_label", "edge_label", "id_column", "keep")
        return read_items(_networks(every), report)
    if isinstance(first, str):
        report.options.allow("SMILES")
        return nullcontext(_texts(every, total, is_smiles=not first.lstrip().startswith("{")))
    report.options.allow("matrices", "layout")
    if report.options.layout not in (None, "arrays", "vectors"):
        raise ValueError(f"the {report.options.layout} layout needs an array, and not a list")
    is_vectors = report.options.layout == "vectors"
    return nullcontext(of_values(every, total, "vector" if is_vectors else "matrix"))


def _peek(graphs: Iterable[Any]) -> tuple[Any, Iterator[Any]]:
    """The first that is not missing, and then all of them."""
    rest = iter(graphs)
    seen: list[Any] = []
    for graph in rest:
        seen.append(graph)
        if graph is not None and not isinstance(graph, float):
            return graph.as_py() if hasattr(graph, "as_py") else graph, chain(seen, rest)
    return None, iter(seen)


def _networks(graphs: Iterable[Any]) -> Iterator[Item]:
    for position, graph in enumerate(graphs):
        if is_networkx(graph):
            yield Item(f"graph {position}", from_networkx(graph), graph.graph)
        else:
            fault = ValueError(f"expected a NetworkX graph, not {type(graph).__name__}")
            yield Item(f"graph {position}", None if graph is None else fault, {})


def _texts(texts: Iterable[Any], total: int | None, is_smiles: bool) -> Source:
    def record(text: Any) -> Record:
        if text is not None and not isinstance(text, str):
            return Record(ValueError(f"expected text, not {type(text).__name__}"))
        return Record(text or None, None, [text] * is_smiles)

    others = [Other("smiles", "text", str, requested=False)] * is_smiles
    return Source("graph", map(record, map(python_value, texts)), total, others=others)
