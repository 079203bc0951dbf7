"""JSON of graphs, in NetworkX's node-link form or labelgraph's own: one to a line, or in a list."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from graphhash._graph import Network
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.networks import Item, read_items
from graphhash._sources.streams import format_of, open_text

STRUCTURE = ("nodes", "edges", "links", "directed", "multigraph")


def read(paths: list[Path], folder: Path | None, report: Report) -> AbstractContextManager[Source]:
    report.options.allow("JSON", "node_label", "edge_label", "id_column", "keep")

    def items() -> Iterator[Item]:
        for path in paths:
            name = str(path.relative_to(folder)) if folder else ""
            for place, document in _documents(path, report.options.encoding):
                place = f"{name}, {place}" if name else place
                try:
                    graph, attributes = _graph(document)
                except ValueError as error:
                    yield Item(place, error, {})
                else:
                    yield Item(place, graph, ({"file": name} if name else {}) | attributes)

    return read_items(items(), report)


def _documents(path: Path, encoding: str) -> Iterator[tuple[str, Any]]:
    with open_text(path, encoding) as file:
        if format_of(path) == ".json":
            whole = _parsed(file.read())
            if not (isinstance(whole, json.JSONDecodeError) and whole.msg == "Extra data"):
                documents = whole if isinstance(whole, list) else [whole]
                yield from ((f"graph {at}", each) for at, each in enumerate(documents, 1))
                return
            file.seek(0)
        for line, text in enumerate(file, 1):
            if text.strip():
                document = _parsed(text.rstrip("\n"))
                if isinstance(document, json.JSONDecodeError):
                    document = ValueError(f"{document.msg} at character {document.pos + 1}")
                yield f"line {line}", document


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        return ValueError("it is nested too deeply")
    except ValueError as error:
        return error


def _graph(document: Any) -> tuple[Network | str, dict[str, Any]]:
    if isinstance(document, ValueError):
        raise ValueError(f"the JSON is not valid: {document}")
    if not isinstance(document, dict) or "nodes" not in document:
        raise ValueError('expected an object that has "nodes"')
    form = {key: value for key, value in document.items() if key in STRUCTURE}
    attributes = {key: value for key, value in document.items() if key not in STRUCTURE}
    if isinstance(attributes.get("graph"), dict):
        inner = attributes.pop("graph")
        attributes |= {f"graph_{k}" if k in attributes else k: value for k, value in inner.items()}
    if ("edges" in form) == ("links" in form):
        raise ValueError('expected either "edges" or "links"')
    nodes, edges = form["nodes"], form["edges" if "edges" in form else "links"]
    if not (_are_objects(nodes) and _are_objects(edges)):
        return json.dumps(form), attributes  # labelgraph's own form, or for the server to refuse
    if not isinstance(directed := form.get("directed", False), bool):
        raise ValueError('"directed" must be true or false')
    by_position = not any("id" in node for node in nodes)
    try:
        named = [(at if by_position else _key(n.pop("id")), n) for at, n in enumerate(nodes)]
        joined = [(_key(edge.pop("source")), _key(edge.pop("target")), edge) for edge in edges]
    except KeyError as error:
        raise ValueError(f"a node or an edge has no {error}") from None
    for edge in edges if form.get("multigraph") else ():
        edge.pop("key", None)
    return Network(named, joined, directed), attributes


def _are_objects(parts: Any) -> bool:
    return isinstance(parts, list) and all(isinstance(part, dict) for part in parts)


def _key(id: Any) -> Any:
    """NetworkX writes a tuple as a list."""
    return (json.dumps(id),) if isinstance(id, list | dict) else id
