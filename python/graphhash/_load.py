"""Bulk loading by binary COPY."""

import re
import selectors
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from numpy.typing import ArrayLike
from psycopg import sql
from tqdm import tqdm

from graphhash._batches import Graphs, from_memory
from graphhash._matrix import HEADER, Array, as_array, to_binaries, to_binary
from graphhash._table import Column, Table

# The client hears of the server's error only when a COPY ends, so a long load is several.
BYTES_PER_COPY = 64 << 20
ROWS_PER_COPY = 100_000
BYTES_PER_BLOCK = 128 << 10
ROWS_PER_BLOCK = 256

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = b"\xff" * 2
NULL = b"\xff" * 4

# What a graph is called in errors, which is its id or else its position, and its binary form.
Encoded = tuple[Any, bytes | None]
# The same name, and the fields of its row in COPY's binary format.
Row = tuple[Any, bytes]


class Loaded(NamedTuple):
    rows: int
    first_id: int | None  # where the load numbered the graphs


def load(
    conn: psycopg.Connection[Any],
    table: str,
    graphs: Iterable[ArrayLike | None],
    *,
    ptr: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    ids: Iterable[int | str | UUID] | None = None,
    first_id: int | None = None,
    progress: bool | None = None,
) -> int:
    """Add graphs to the `id` and `embedding` columns of a table, all or none. Return how many.

    `graphs` is an iterable of matrices, or one of shape (nodes, width) with `ptr` or `batch`, or
    one of shape (graphs, nodes, width) with an optional `mask`. The table is created if absent.
    Without `ids` or `first_id`, the id column's default numbers the graphs, or else they follow
    the table's largest id, from 0. The progress bar is shown on a terminal, or as `progress` says.
    """
    source = from_memory(graphs, ptr=ptr, batch=batch, mask=mask)
    if ids is not None:
        if first_id is not None:
            raise ValueError("give ids or first_id, not both")
        source = source._replace(ids=ids.tolist() if hasattr(ids, "tolist") else ids)
    return copy_graphs(conn, table, source, first_id, progress).rows


def copy_graphs(
    conn: psycopg.Connection[Any],
    name: str,
    graphs: Graphs,
    first_id: int | None = None,
    progress: bool | None = None,
) -> Loaded:
    table, encoded = Table(conn, name), _encode(graphs)
    with conn.transaction():
        if not table.exists():
            encoded = _create(table, encoded)
        id_column, embedding = table.columns()
        if embedding.modifier > 0:
            encoded = _of_width(embedding.modifier, table, encoded)

        if graphs.ids is None and first_id is None and id_column.has_default:
            columns = ["embedding"]
            rows: Iterator[Row] = ((graph, _field(data)) for graph, data in encoded)
        else:
            if graphs.ids is None and first_id is None:
                first_id = table.next_id(id_column)
            columns = ["id", "embedding"]
            rows = _with_ids(table, id_column, first_id, encoded)

        hidden = None if progress is None else not progress
        with tqdm(rows, table.name, graphs.total, unit=" graphs", disable=hidden) as bar:
            rows = iter(bar)
            total = sum(_copy(table, columns, chain([first], rows)) for first in rows)
    return Loaded(total, first_id)


def _encode(graphs: Graphs) -> Iterator[Encoded]:
    for names, arrays in _blocks(graphs):
        try:
            encoded = to_binaries(arrays)
        except (TypeError, ValueError):  # of several widths, or one has a fault
            encoded = list(map(_encode_one, names, arrays))
        yield from zip(names, encoded, strict=True)


def _encode_one(name: Any, graph: Array) -> bytes | None:
    try:
        return to_binary(graph)
    except ValueError as error:
        raise ValueError(f"graph {name}: {error}") from None


def _blocks(graphs: Graphs) -> Iterator[tuple[list[Any], list[Array]]]:
    """Small graphs by the hundred, since NumPy takes longer to call than to convert one."""
    ids, end = count() if graphs.ids is None else iter(graphs.ids), object()
    names, arrays, size = [], [], 0
    for graph in graphs.matrices:
        if (name := next(ids, end)) is end:
            raise ValueError("there are more graphs than ids")
        try:
            array = as_array([] if graph is None else graph)
        except ValueError as error:
            raise ValueError(f"graph {name}: {error}") from None
        names.append(name)
        size += array.nbytes
        is_last = size >= BYTES_PER_BLOCK or len(names) == ROWS_PER_BLOCK
        arrays.append(array if is_last else array.copy())  # a generator may refill one buffer
        if is_last:
            yield names, arrays
            names, arrays, size = [], [], 0
    if graphs.ids is not None and next(ids, end) is not end:
        raise ValueError("there are more ids than graphs")
    yield names, arrays


def _create(table: Table, encoded: Iterator[Encoded]) -> Iterator[Encoded]:
    """Create the table to suit the first graph that has nodes, and give all the graphs back."""
    seen, width = [], None
    for name, data in encoded:
        seen.append((name, data))
        if data:
            _, width = HEADER.unpack_from(data)
            break
    table.create(width, text_ids=any(isinstance(name, str | UUID) for name, _ in seen))
    return chain(seen, encoded)


def _of_width(width: int, table: Table, encoded: Iterator[Encoded]) -> Iterator[Encoded]:
    for name, data in encoded:
        if data and (found := HEADER.unpack_from(data)[1]) != width:
            raise ValueError(f"graph {name} has width {found}, but {table.name} has width {width}")
        yield name, data


def _with_ids(
    table: Table, column: Column, first_id: int | None, encoded: Iterator[Encoded]
) -> Iterator[Row]:
    encode = table.id_encoder(column)
    for name, data in encoded:
        id = name if first_id is None else first_id + name
        try:
            key = encode(id)
        except (TypeError, ValueError, OverflowError):
            raise ValueError(
                f"id {id!r} does not fit the id column of {table.name}, which is {column.type}"
            ) from None
        yield name, _field(key) + _field(data)


def _field(value: bytes | None) -> bytes:
    return NULL if value is None else len(value).to_bytes(4) + value


def _copy(table: Table, columns: list[str], rows: Iterator[Row]) -> int:
    """Send one COPY's worth of `rows`, and return how many that was."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        table.identifier, sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    names, pending, sent = [], bytearray(COPY_HEADER), 0
    row_header = len(columns).to_bytes(2)
    try:
        with table.cursor.copy(statement) as copy:
            try:
                for name, fields in islice(rows, ROWS_PER_COPY):
                    names.append(name)
                    pending += row_header
                    pending += fields
                    if len(pending) >= BYTES_PER_BLOCK:
                        _send(copy, pending)
                        sent, pending = sent + len(pending), bytearray()
                        if sent >= BYTES_PER_COPY:
                            break
                _send(copy, pending + COPY_TRAILER)
            except KeyboardInterrupt:
                table.conn.cancel_safe()  # a blocked server would never read the end of the COPY
                raise
    except psycopg.Error as error:
        line = re.search(r"^COPY .*, line (\d+)", error.diag.context or "", re.MULTILINE)
        if line and 0 < int(line[1]) <= len(names):
            error.add_note(f"The server had reached graph {names[int(line[1]) - 1]}.")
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
