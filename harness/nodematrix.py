"""NumPy arrays to and from nodematrix's text and binary forms."""

import json
import struct
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from psycopg import sql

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


def load(
    connection: Connection, table: str, matrices: Iterable[ArrayLike | None], first_id: int = 0
) -> None:
    """Add rows by binary COPY to a table with the columns `id bigint` and `embedding`."""
    statement = sql.SQL("COPY {} (id, embedding) FROM STDIN (FORMAT binary)")
    with connection.cursor().copy(statement.format(sql.Identifier(table))) as copy:
        copy.set_types(["bigint", "bytea"])  # binary COPY names no types: bytea passes bytes as is
        for number, matrix in enumerate(matrices, first_id):
            copy.write_row((number, None if matrix is None else to_binary(matrix)))
