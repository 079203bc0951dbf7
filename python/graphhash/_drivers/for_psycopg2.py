"""Teaching psycopg2 the types, which it sends and fetches as text."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import sql

from graphhash._drivers.extension import FIND_TYPES, Codec, codecs, found
from graphhash._graph import GraphFormat

IDLE = 0

_schemas: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # the extension's, by connection


def is_connection(conn: Any) -> bool:
    extensions = sys.modules.get("psycopg2.extensions")
    return extensions is not None and isinstance(conn, extensions.connection)


def plain_cursor(conn: Any) -> Any:
    """One that gives tuples, whatever the connection's own factory does."""
    return conn.cursor(cursor_factory=sys.modules["psycopg2.extensions"].cursor)


@contextmanager
def transaction(conn: Any) -> Iterator[None]:
    """As psycopg 3's: a transaction of its own, or a savepoint if one is open."""
    if conn.info.transaction_status == IDLE:
        with conn:
            yield
        return
    with plain_cursor(conn) as cursor:
        cursor.execute("SAVEPOINT graphhash")
        try:
            yield
        except BaseException:
            if not conn.closed:
                cursor.execute("ROLLBACK TO graphhash; RELEASE graphhash")
            raise
        cursor.execute("RELEASE graphhash")


class Literal:
    """psycopg2's adapters serve the whole process, so each finds its connection's schema."""

    def __init__(self, type: str, codec: Codec, value: Any) -> None:
        self.type, self.text = type, codec.to_text(value)
        self.conn: Any = None

    def prepare(self, conn: Any) -> None:
        self.conn = conn

    def getquoted(self) -> bytes:
        schema = None if self.conn is None else _schemas.get(self.conn)
        if schema is None:
            raise ValueError(f"to send a {self.type}, call graphhash.register on this connection")
        type = sql.Identifier(schema, self.type).as_string().replace("%", "%%")
        with plain_cursor(self.conn) as cursor:
            return cursor.mogrify(f"%s::{type}", [self.text])


def register(conn: Any, graphs: GraphFormat) -> None:
    extensions = sys.modules["psycopg2.extensions"]
    with transaction(conn), plain_cursor(conn) as cursor:
        cursor.execute(FIND_TYPES)
        extension = found(cursor.fetchall())
    _schemas[conn] = extension.schema
    for name, oids in extension.types.items():
        codec = codecs(graphs)[name]
        caster = extensions.new_type((oids.oid,), name, partial(_cast, codec))
        extensions.register_type(caster, conn)
        extensions.register_type(extensions.new_array_type((oids.array_oid,), name, caster), conn)
        for kind in filter(None, map(_class, codec.classes)):
            extensions.register_adapter(kind, partial(Literal, name, codec))


def _cast(codec: Codec, text: str | None, _: Any) -> Any:
    return None if text is None else codec.from_text(text)


def _class(kind: type | str) -> type | None:
    """PyTorch takes seconds to import, so its classes count only if it has been."""
    if isinstance(kind, type):
        return kind
    module, _, name = kind.rpartition(".")
    is_wanted = module in sys.modules or (module.startswith("networkx") and find_spec("networkx"))
    return getattr(import_module(module), name) if is_wanted else None
