"""The fast way in: psycopg 3's binary COPY, for rows that are only an id and a matrix."""

import re
import selectors
from collections.abc import Iterator
from itertools import chain, islice

import psycopg
from psycopg import sql

from graphhash._write.catalog import Column
from graphhash._write.fields import Packed
from graphhash._write.rows import BYTES_PER_BLOCK, label
from graphhash._write.table import Table

# The client hears of the server's error only when a COPY ends, so a long load is several.
BYTES_PER_COPY = 64 << 20
ROWS_PER_COPY = 100_000

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff" * 2


def copy_rows(table: Table, columns: list[Column], rows: Iterator[Packed]) -> int:
    return sum(_copy(table, columns, chain([first], rows)) for first in rows)


def _copy(table: Table, columns: list[Column], rows: Iterator[Packed]) -> int:
    """Send one COPY's worth of `rows`, and return how many that was."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        table.identifier, sql.SQL(", ").join(sql.Identifier(column.name) for column in columns)
    )
    names, pending, sent = [], bytearray(COPY_HEADER), 0
    row_header = len(columns).to_bytes(2)
    try:
        with psycopg.Cursor(conn := table.session.conn).copy(statement) as copy:
            try:
                for name, place, fields in islice(rows, ROWS_PER_COPY):
                    names.append((name, place))
                    pending += row_header
                    for field in fields:
                        pending += field
                    if len(pending) >= BYTES_PER_BLOCK:
                        _send(copy, pending)
                        sent, pending = sent + len(pending), bytearray()
                        if sent >= BYTES_PER_COPY:
                            break
                _send(copy, pending + COPY_TRAILER)
            except KeyboardInterrupt:
                conn.cancel_safe()  # a blocked server would never read the end of the COPY
                raise
    except psycopg.Error as error:
        line = re.search(r"^COPY .*, line (\d+)", error.diag.context or "", re.MULTILINE)
        if line and 0 < int(line[1]) <= len(names):
            error.add_note(f"The server had reached {label(*names[int(line[1]) - 1])}.")
        raise
    return len(names)


def _send(copy: psycopg.Copy, data: bytearray) -> None:
    """Wait until the socket has taken `data`, where libpq would queue it without limit."""
    copy.write(memoryview(data))
    pgconn = copy.connection.pgconn
    while pgconn.flush():
        with selectors.DefaultSelector() as selector:
            selector.register(pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            selector.select()
