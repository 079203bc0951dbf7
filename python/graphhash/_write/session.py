"""What a load asks of its connection, on psycopg 3 and on psycopg2. Parameters are $1, $2, …"""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import Any, Protocol

import psycopg
from psycopg import sql
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg.rows import tuple_row

from graphhash._drivers import for_psycopg2
from graphhash._drivers.wire import binary_array
from graphhash._write.fields import as_text

Query = str | sql.Composed
READ_COMMITTED = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"
IDENTIFIER_OR_PARAMETER = re.compile(r'"[^"]*"|\$(\d+)')


class Session(Protocol):
    conn: Any
    errors: Any  # the driver's module of them
    Error: Any

    def transaction(self) -> AbstractContextManager[Any]:
        """A transaction, or a savepoint if one is open."""

    def in_utf8(self) -> AbstractContextManager[None]:
        """Lets the text in binary fields be UTF-8, inside a transaction."""

    def execute(self, query: Query, *parameters: Any) -> list[tuple[Any, ...]]: ...

    def array(self, type: str, oid: int, fields: Sequence[bytes]) -> Any:
        """A parameter that the statement must cast to an array of that type."""


class ArrayDumper(Dumper):
    """For an array that is already in binary form."""

    format = Format.BINARY

    def dump(self, array: bytes) -> bytes:
        return array


class Psycopg:
    errors: Any = psycopg.errors
    Error: Any = psycopg.Error

    def __init__(self, conn: Any) -> None:
        self.conn = conn

    def transaction(self) -> AbstractContextManager[Any]:
        return self.conn.transaction()

    @contextmanager
    def in_utf8(self) -> Iterator[None]:
        encoding = self.conn.info.parameter_status("client_encoding")
        set_encoding = "SELECT set_config('client_encoding', $1, true)"
        if encoding != "UTF8":
            self.execute(set_encoding, "UTF8")
        yield
        if encoding != "UTF8":
            self.execute(set_encoding, encoding)

    def execute(self, query: Query, *parameters: Any) -> list[tuple[Any, ...]]:
        with psycopg.RawCursor(self.conn, row_factory=tuple_row) as cursor:
            cursor.adapters.register_dumper(bytes, ArrayDumper)
            cursor.execute(query, parameters or None, prepare=False)
            return [] if cursor.description is None else cursor.fetchall()

    def array(self, type: str, oid: int, fields: Sequence[bytes]) -> Any:
        return binary_array(oid, [len(fields)], fields)


class Psycopg2:
    """It has no binary parameters, so values go as text."""

    def __init__(self, conn: Any) -> None:
        self.conn = conn
        self.Error = sys.modules["psycopg2"].Error
        self.errors = import_module("psycopg2.errors")

    def transaction(self) -> AbstractContextManager[Any]:
        return for_psycopg2.transaction(self.conn)

    def in_utf8(self) -> AbstractContextManager[None]:
        return nullcontext()

    def execute(self, query: Query, *parameters: Any) -> list[tuple[Any, ...]]:
        text = (query if isinstance(query, str) else query.as_string()).replace("%", "%%")
        text = IDENTIFIER_OR_PARAMETER.sub(lambda m: f"%({m[1]})s" if m[1] else m[0], text)
        with for_psycopg2.plain_cursor(self.conn) as cursor:
            # Never empty, or psycopg2 would leave %% as it is.
            cursor.execute(text, {str(at): value for at, value in enumerate((None, *parameters))})
            return [] if cursor.description is None else cursor.fetchall()

    def array(self, type: str, oid: int, fields: Sequence[bytes]) -> Any:
        return [as_text(type, field) for field in fields]


@contextmanager
def in_transaction(conn: Any) -> Iterator[Session]:
    session: Session
    if for_psycopg2.is_connection(conn):
        session = Psycopg2(conn)
    elif hasattr(conn, "adapters") and not isinstance(conn, psycopg.AsyncConnection):
        session = Psycopg(conn)
    else:
        raise TypeError(
            f"expected a synchronous connection of psycopg or psycopg2, not {type(conn).__name__}"
        )
    is_own = conn.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
    with session.transaction():
        if is_own:  # so that it sees the ids of the load that it waited for
            session.execute(READ_COMMITTED)
        with session.in_utf8():
            yield session
