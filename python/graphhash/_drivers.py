"""Teaching psycopg and asyncpg the nodematrix type."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
import psycopg
from numpy.typing import ArrayLike
from psycopg.abc import Buffer
from psycopg.adapt import Dumper, Loader
from psycopg.pq import Format
from psycopg.rows import tuple_row
from psycopg.types import TypeInfo

from graphhash._matrix import Matrix, from_binary, from_text, to_binary, to_text

if TYPE_CHECKING:
    import asyncpg

# By way of the extension, whose schema need not be on the search_path.
FIND_TYPE = """
    SELECT n.nspname, t.oid, t.typarray
    FROM pg_catalog.pg_extension AS e
    JOIN pg_catalog.pg_namespace AS n ON n.oid = e.extnamespace
    JOIN pg_catalog.pg_type AS t ON t.typnamespace = n.oid
    WHERE e.extname = 'graphhash' AND t.typname = 'nodematrix'"""


class MatrixType(NamedTuple):
    schema: str
    oid: int
    array_oid: int


@overload
def register(conn: psycopg.Connection[Any]) -> None: ...
@overload
def register(conn: psycopg.AsyncConnection[Any]) -> Coroutine[Any, Any, None]: ...
def register(
    conn: psycopg.Connection[Any] | psycopg.AsyncConnection[Any],
) -> Coroutine[Any, Any, None] | None:
    """Make a psycopg connection send arrays and tensors as nodematrix, and return arrays.

    For an `AsyncConnection`, await the result.
    """
    if isinstance(conn, psycopg.AsyncConnection):
        return _register_async(conn)
    with conn.transaction():
        _adapt(conn.adapters, find_type(conn))
    return None


async def _register_async(conn: psycopg.AsyncConnection[Any]) -> None:
    async with conn.transaction(), conn.cursor(row_factory=tuple_row) as cursor:
        await cursor.execute(FIND_TYPE)
        _adapt(conn.adapters, _found(await cursor.fetchone()))


async def register_asyncpg(conn: "asyncpg.Connection[Any]") -> None:
    """Make an asyncpg connection take arrays and tensors for nodematrix, and return arrays."""
    await conn.set_type_codec(
        "nodematrix",
        schema=_found(await conn.fetchrow(FIND_TYPE)).schema,
        encoder=_encode_for_asyncpg,
        decoder=from_binary,
        format="binary",
    )


def _encode_for_asyncpg(graph: ArrayLike) -> bytes:
    data = to_binary(from_text(graph) if isinstance(graph, str) else graph)
    if data is None:  # asyncpg's encoders cannot return NULL
        raise ValueError("pass None for a graph with no nodes")
    return data


def find_type(conn: psycopg.Connection[Any]) -> MatrixType:
    return _found(conn.cursor(row_factory=tuple_row).execute(FIND_TYPE).fetchone())


def _found(row: Any) -> MatrixType:
    if row is None:
        raise psycopg.ProgrammingError(
            "this database lacks the extension: have a superuser run CREATE EXTENSION graphhash"
        )
    return MatrixType(*row)


def _adapt(adapters: psycopg.adapt.AdaptersMap, found: MatrixType) -> None:
    class TextDumper(Dumper):
        oid = found.oid

        def dump(self, graph: ArrayLike) -> bytes | None:
            text = to_text(graph)
            return None if text is None else text.encode()

    class BinaryDumper(Dumper):
        oid = found.oid
        format = Format.BINARY

        def dump(self, graph: ArrayLike) -> bytes | None:
            return to_binary(graph)

    TypeInfo("nodematrix", found.oid, found.array_oid).register(adapters)
    for kind in (np.ndarray, "torch.Tensor"):
        adapters.register_dumper(kind, TextDumper)
        adapters.register_dumper(kind, BinaryDumper)  # the later one serves %s
    adapters.register_loader(found.oid, TextLoader)
    adapters.register_loader(found.oid, BinaryLoader)


class TextLoader(Loader):
    def load(self, data: Buffer) -> Matrix:
        return from_text(str(data, "ascii"))


class BinaryLoader(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> Matrix:
        return from_binary(data)
