"""The table that a load writes to: its name, its two columns, and the form of its ids."""

import csv
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from psycopg import sql
from psycopg.rows import tuple_row

from graphhash._drivers import find_type

INTEGER_BYTES = {"int2": 2, "int4": 4, "int8": 8}
TEXT_TYPES = {"text", "varchar", "bpchar", "citext"}
NUMBERING_LOCK = 0x67726168  # the first key of an advisory lock; the table is the second

# Each column, with the type that lies under any domains.
COLUMNS = """
    WITH RECURSIVE c (name, type, modifier, has_default) AS (
        SELECT attname, atttypid, atttypmod, atthasdef OR attidentity <> ''
        FROM pg_catalog.pg_attribute WHERE attrelid = %s::regclass
        UNION ALL
        SELECT name, typbasetype, typtypmod, has_default
        FROM c JOIN pg_catalog.pg_type AS t ON t.oid = type WHERE typtype = 'd'
    )
    SELECT name, typname, modifier, has_default
    FROM c JOIN pg_catalog.pg_type AS t ON t.oid = type WHERE typtype <> 'd'
"""


class Column(NamedTuple):
    type: str
    modifier: int
    has_default: bool


class Table:
    def __init__(self, conn: psycopg.Connection[Any], name: str) -> None:
        # As in CSV, a dot divides the name except within double quotes.
        self.parts = next(csv.reader([name], delimiter="."))
        if not 1 <= len(self.parts) <= 2 or not all(self.parts):
            raise ValueError(f"expected a name of the form table or schema.table, not {name!r}")
        self.identifier = sql.Identifier(*self.parts)
        self.name = self.identifier.as_string(conn)
        self.conn = conn
        self.cursor = psycopg.Cursor(conn, row_factory=tuple_row)

    def exists(self) -> bool:
        folded = sql.Identifier(*map(str.lower, self.parts)).as_string(self.conn)
        [(exact, other)] = self.cursor.execute(
            "SELECT to_regclass(%s), to_regclass(%s)", [self.name, folded]
        )
        if other and not exact:
            raise ValueError(f"there is no table {self.name}, but there is {other}: case counts")
        return exact is not None

    def create(self, width: int | None, text_ids: bool) -> None:
        matrix_type = sql.Identifier(find_type(self.conn).schema, "nodematrix")
        if width is None:
            raise ValueError(f"no graph has a node, so the width of {self.name} is unknown")
        statement = sql.SQL("CREATE TABLE {} (id {} PRIMARY KEY, embedding {}({}))")
        id_type = sql.SQL("text" if text_ids else "bigint")
        self.cursor.execute(statement.format(self.identifier, id_type, matrix_type, width))

    def columns(self) -> tuple[Column, Column]:
        """The columns `id` and `embedding`."""
        found = {name: Column(*rest) for name, *rest in self.cursor.execute(COLUMNS, [self.name])}
        for name in ("id", "embedding"):
            if name not in found:
                raise ValueError(f"{self.name} has no column named {name}")
        if (kind := found["embedding"].type) != "nodematrix":
            raise ValueError(f"the embedding column of {self.name} is {kind}, not nodematrix")
        return found["id"], found["embedding"]

    def next_id(self, column: Column) -> int:
        """The id after the largest. Other loads that ask wait until this transaction ends."""
        if column.type not in INTEGER_BYTES:
            raise ValueError(f"the id column of {self.name} is {column.type}, so graphs need ids")
        self.cursor.execute(
            "SELECT pg_advisory_xact_lock(%s, %s::regclass::oid::int)", [NUMBERING_LOCK, self.name]
        )
        [(largest,)] = self.cursor.execute(
            sql.SQL("SELECT max(id) FROM {}").format(self.identifier), prepare=False
        )
        return 0 if largest is None else largest + 1

    def id_encoder(self, column: Column) -> Callable[[Any], bytes]:
        """What gives an id's binary form, or raises an error if the column would change it."""
        if column.type in TEXT_TYPES:
            encoding = self.conn.info.encoding
            return lambda id: (id if isinstance(id, str) else _spelled(id)).encode(encoding)
        if column.type == "uuid":
            return lambda id: UUID(str(id)).bytes
        if size := INTEGER_BYTES.get(column.type):
            return lambda id: _integer(id).to_bytes(size, signed=True)
        raise ValueError(
            f"the id column of {self.name} is {column.type}, not an integer, text or uuid"
        )


def _spelled(id: Any) -> str:
    return str(id if isinstance(id, UUID) else operator.index(id))


def _integer(id: Any) -> int:
    return int(id) if isinstance(id, str) and is_bigint(id) else operator.index(id)


def is_bigint(text: str) -> bool:
    """Whether a bigint would print as this very text."""
    return bool(re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text)) and -(2**63) <= int(text) < 2**63
