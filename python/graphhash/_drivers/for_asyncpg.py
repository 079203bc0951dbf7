"""Teaching asyncpg the types."""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from graphhash import _matrix
from graphhash._drivers.extension import FIND_TYPES, codecs, found
from graphhash._drivers.wire import binary_array, field
from graphhash._graph import GraphFormat

if TYPE_CHECKING:
    import asyncpg


async def register_asyncpg(
    conn: "asyncpg.Connection[Any]", graphs: GraphFormat = "networkx"
) -> None:
    """Teach an asyncpg connection graphhash's types, as `register` does for psycopg."""
    extension = found(await conn.fetch(FIND_TYPES))
    for name, oids in extension.types.items():
        codec = codecs(graphs)[name]
        encode: Any = _encode_matrix if name == "nodematrix" else codec.to_binary
        # asyncpg takes any iterable in an array for a further dimension, and has no public way to
        # give an array its own codec. Without this one, elements must be text.
        with suppress(AttributeError, TypeError):
            conn._protocol.get_settings().add_python_codec(  # type: ignore[attr-defined]
                oids.array_oid,
                f"_{name}",
                extension.schema,
                [],
                "scalar",
                partial(_encode_array, oids.oid, encode),
                partial(_decode_array, codec.from_binary),
                "binary",
            )
        await conn.set_type_codec(
            name,
            schema=extension.schema,
            encoder=encode,
            decoder=codec.from_binary,
            format="binary",
        )


def _encode_matrix(graph: ArrayLike) -> bytes:
    data = _matrix.to_binary(_matrix.from_text(graph) if isinstance(graph, str) else graph)
    if data is None:  # asyncpg's encoders cannot return NULL
        raise ValueError("pass None for a graph with no nodes")
    return data


def _encode_array(oid: int, encode: Callable[[Any], bytes], graphs: Any) -> bytes:
    if isinstance(graphs, str):
        raise TypeError("expected a list of graphs, not a string")
    items = list(graphs)
    shape = [len(items)]
    while items and all(map(_is_dimension, items)):
        if len({*map(len, items)}) > 1:
            raise ValueError("the lists of an array must be equally long")
        shape.append(len(items[0]))
        items = [item for row in items for item in row]
    fields = [field(None if item is None else encode(item)) for item in items]
    return binary_array(oid, shape, fields)


def _is_dimension(item: Any) -> bool:
    """Whether it is a list of graphs, as against a matrix's list of rows."""
    inner, depth = item, 0
    while isinstance(inner, list | tuple) and inner:
        inner, depth = inner[0], depth + 1
    if hasattr(inner, "ndim") or isinstance(inner, int | float):
        depth += np.ndim(inner) - 2
    return isinstance(item, list) and depth > 0


def _decode_array(decode: Callable[[Any], Any], data: bytes) -> list[Any]:
    [dimensions] = struct.unpack_from(">i", data)
    shape = struct.unpack_from(f">{2 * dimensions}i", data, 12)[::2]
    items = [None if item is None else decode(item) for item in _fields(data, 12 + 8 * dimensions)]
    for length in reversed(shape[1:]):
        items = [items[start : start + length] for start in range(0, len(items), length)]
    return items


def _fields(data: bytes, at: int) -> Iterator[bytes | None]:
    while at < len(data):
        [size] = struct.unpack_from(">i", data, at)
        yield None if size < 0 else data[at + 4 : at + 4 + size]
        at += 4 + max(size, 0)
