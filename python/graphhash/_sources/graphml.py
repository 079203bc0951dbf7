"""GraphML, a graph at a time. Unlike NetworkX's reader, this applies defaults and knows lines."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from graphhash._graph import Network
from graphhash._records import Source
from graphhash._report import Report
from graphhash._sources.networks import Item, read_items
from graphhash._sources.streams import open_bytes

BYTES_AT_ONCE = 1 << 16


class Key(NamedTuple):
    name: str
    domain: str
    default: str | None


def read(paths: list[Path], folder: Path | None, report: Report) -> AbstractContextManager[Source]:
    report.options.allow("GraphML", "node_label", "edge_label", "id_column", "keep")

    def items() -> Iterator[Item]:
        for path in paths:
            name = str(path.relative_to(folder)) if folder else ""
            for place, graph, attributes in _items(path):
                place = f"{name}, {place}" if name else place
                yield Item(place, graph, ({"file": name} if name else {}) | dict(attributes))

    return read_items(items(), report, is_text=True)


def _items(path: Path) -> Iterator[Item]:
    keys: dict[str | None, Key] = {}
    try:
        for line, element in _children_of_root(path):
            if element.tag == "key":
                name = element.get("attr.name") or element.get("yfiles.type") or element.get("id")
                default = element.findtext("default")
                keys[element.get("id")] = Key(name or "", element.get("for", "all"), default)
            elif element.tag == "graph":
                try:
                    yield Item(f"line {line}", _network(element, keys), _attributes(element, keys))
                except ValueError as error:
                    yield Item(f"line {line}", error, {})
    except expat.ExpatError as error:
        yield Item(f"line {error.lineno}", ValueError(f"from here it is not XML: {error}"), {})


def _children_of_root(path: Path) -> Iterator[tuple[int, Element]]:
    """Each with the line on which it starts, and with no namespaces."""
    parser, builder = expat.ParserCreate(namespace_separator=" "), TreeBuilder()
    parents: list[tuple[int, Element]] = []
    done: list[tuple[int, Element]] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = builder.start(tag.rpartition(" ")[2], attributes)
        parents.append((parser.CurrentLineNumber, element))

    def end(tag: str) -> None:
        builder.end(tag.rpartition(" ")[2])
        line, element = parents.pop()
        if len(parents) == 1:
            parents[0][1].remove(element)
            done.append((line, element))

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = builder.data
    with open_bytes(path) as file:
        while True:
            data = file.read(BYTES_AT_ONCE)
            try:
                parser.Parse(data, not data)
            except LookupError as error:
                raise ValueError(f"the XML declares an {error}") from None
            finally:
                yield from done
                done.clear()
            if not data:
                return


def _network(graph: Element, keys: dict[str | None, Key]) -> Network:
    if graph.find("hyperedge") is not None or graph.find("*/graph") is not None:
        raise ValueError("the graph has a hyperedge or a nested graph, as a labelgraph cannot")
    by_default = graph.get("edgedefault") == "directed"
    edges = graph.findall("edge")
    kinds = {edge.get("directed", str(by_default)).lower() in ("true", "1") for edge in edges}
    if len(kinds) > 1:
        raise ValueError("the graph has both directed and undirected edges")
    return Network(
        [(node.get("id"), _data(node, keys)) for node in graph.findall("node")],
        [(edge.get("source"), edge.get("target"), _data(edge, keys)) for edge in edges],
        kinds.pop() if kinds else by_default,
    )


def _attributes(graph: Element, keys: dict[str | None, Key]) -> dict[str, Any]:
    attributes = {name: text or None for name, text in _data(graph, keys).items()}
    id = graph.get("id", "G")  # as most tools call every graph
    return attributes if id == "G" else {"graph": id} | attributes


def _data(element: Element, keys: dict[str | None, Key]) -> dict[str, str]:
    found = {
        key.name: key.default.strip()
        for key in keys.values()
        if key.default is not None and key.domain in (element.tag, "all")
    }
    for data in element.findall("data"):
        if (key := keys.get(data.get("key"))) is None:
            raise ValueError(f"the key {data.get('key')!r} is not declared")
        found[key.name] = "".join(data.itertext()).strip()
    return found
