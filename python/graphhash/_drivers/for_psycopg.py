"""Teaching psycopg 3 the types."""

from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import Format
from psycopg.rows import tuple_row
from psycopg.types import TypeInfo

from graphhash._drivers.extension import FIND_TYPES, Codec, Extension, codecs, found
from graphhash._graph import GraphFormat


def register(conn: psycopg.Connection[Any], graphs: GraphFormat) -> None:
    with conn.transaction(), conn.cursor(row_factory=tuple_row) as cursor:
        _adapt(conn, found(cursor.execute(FIND_TYPES).fetchall()), graphs)


async def register_async(conn: psycopg.AsyncConnection[Any], graphs: GraphFormat) -> None:
    async with conn.transaction(), conn.cursor(row_factory=tuple_row) as cursor:
        await cursor.execute(FIND_TYPES)
        _adapt(conn, found(await cursor.fetchall()), graphs)


def _adapt(conn: psycopg.BaseConnection[Any], extension: Extension, graphs: GraphFormat) -> None:
    for name, oids in extension.types.items():
        TypeInfo(name, *oids).register(conn.adapters)
        _adapt_type(conn, oids.oid, codecs(graphs)[name])


def _adapt_type(conn: psycopg.BaseConnection[Any], type_oid: int, codec: Codec) -> None:
    class TextDumper(Dumper):
        oid = type_oid

        def dump(self, graph: Any) -> bytes | None:
            text = codec.to_text(graph)
            return None if text is None else text.encode(_encoding(self.connection))

    class BinaryDumper(Dumper):
        oid = type_oid
        format = Format.BINARY

        def dump(self, graph: Any) -> bytes | None:
            return codec.to_binary(graph)

    class TextLoader(Loader):
        def load(self, data: Buffer) -> Any:
            return codec.from_text(str(data, _encoding(self.connection)))

    class BinaryLoader(Loader):
        format = Format.BINARY

        def load(self, data: Buffer) -> Any:
            return codec.from_binary(data)

    for kind in codec.classes:
        conn.adapters.register_dumper(kind, TextDumper)
        conn.adapters.register_dumper(kind, BinaryDumper)  # the later one serves %s
    conn.adapters.register_loader(type_oid, TextLoader)
    conn.adapters.register_loader(type_oid, BinaryLoader)


def _encoding(conn: psycopg.BaseConnection[Any] | None) -> str:
    """SQL_ASCII converts nothing, so labels there are UTF-8, as in the binary form."""
    return "utf-8" if conn is None or conn.info.encoding == "ascii" else conn.info.encoding
