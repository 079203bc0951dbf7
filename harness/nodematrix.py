"""NumPy arrays to and from nodematrix's text and binary forms."""

import json
import struct
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from psycopg import pq, sql
from psycopg.adapt import Dumper
from psycopg.types import TypeInfo

from harness.cluster import Connection

Matrix = NDArray[np.float32]
HEADER = struct.Struct(">ii")


def to_text(matrix: ArrayLike) -> str:
    """A literal that reads back as the same float32 values."""
    return json.dumps(np.asarray(matrix, np.float32).tolist(), separators=(",", ":"))


def from_text(text: str) -> Matrix:
    return np.array(json.loads(text, parse_int=float), np.float32)  # as an int, -0 loses its sign


def to_binary(matrix: ArrayLike) -> bytes:
    values = np.asarray(matrix, ">f4")
    return HEADER.pack(*values.shape) + values.tobytes()


def from_binary(data: bytes) -> Matrix:
    values = np.frombuffer(data, ">f4", offset=HEADER.size)
    return values.reshape(HEADER.unpack_from(data)).astype(np.float32)


def register(connection: Connection) -> None:
    """Make this connection send NumPy arrays as binary nodematrix values."""
    info = TypeInfo.fetch(connection, "nodematrix")
    if info is None:
        raise RuntimeError("this database has no nodematrix type on its search_path")
    info.register(connection)
    type_oid = info.oid

    class MatrixDumper(Dumper):
        format = pq.Format.BINARY
        oid = type_oid

        def dump(self, matrix: ArrayLike) -> bytes:
            return to_binary(matrix)

    connection.adapters.register_dumper(np.ndarray, MatrixDumper)


def load(
    connection: Connection, table: str, matrices: Iterable[ArrayLike | None], first_id: int = 0
) -> None:
    """Add rows by binary COPY to a table with the columns `id bigint` and `embedding`."""
    statement = sql.SQL("COPY {} (id, embedding) FROM STDIN (FORMAT binary)")
    with connection.cursor().copy(statement.format(sql.Identifier(table))) as copy:
        copy.set_types(["bigint", "bytea"])  # binary COPY names no types: bytea passes bytes as is
        for number, matrix in enumerate(matrices, first_id):
            copy.write_row((number, None if matrix is None else to_binary(matrix)))
