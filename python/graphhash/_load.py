"""Bulk loading by binary COPY."""

import re
import selectors
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any, NamedTuple
from uuid import UUID

import psycopg
from numpy.typing import ArrayLike
from psycopg import sql
from psycopg.abc import Buffer
from psycopg.copy import LibpqWriter
from tqdm import tqdm

from graphhash._batches import Graphs, from_memory
from graphhash._matrix import HEADER, to_binary
from graphhash._table import Column, Table

# The client hears of the server's error only when a COPY ends, so a long load is several.
BYTES_PER_COPY = 64 << 20
ROWS_PER_COPY = 100_000

# What a graph is called in errors, which is its id or else its position, and its binary form.
Encoded = tuple[Any, bytes | None]
# The same name, and the binary values of a row.
Row = tuple[Any, tuple[bytes | None, ...]]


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
            rows: Iterator[Row] = ((graph, (data,)) for graph, data in encoded)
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
    names = count() if graphs.ids is None else iter(graphs.ids)
    end = object()
    for graph in graphs.matrices:
        if (name := next(names, end)) is end:
            raise ValueError("there are more graphs than ids")
        try:
            data = to_binary(graph)
        except ValueError as error:
            raise ValueError(f"graph {name}: {error}") from None
        yield name, data
    if graphs.ids is not None and next(names, end) is not end:
        raise ValueError("there are more ids than graphs")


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
        yield name, (key, data)


def _copy(table: Table, columns: list[str], rows: Iterator[Row]) -> int:
    """Send one COPY's worth of `rows`, and return how many that was."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT binary)").format(
        table.identifier, sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    names, writer = [], PacedWriter(table.cursor)
    try:
        with table.cursor.copy(statement, writer=writer) as copy:
            copy.set_types(["bytea"] * len(columns))  # COPY names no types: this passes bytes as is
            try:
                for name, values in rows:
                    names.append(name)
                    copy.write_row(values)
                    if writer.sent >= BYTES_PER_COPY or len(names) == ROWS_PER_COPY:
                        break
            except KeyboardInterrupt:
                table.conn.cancel_safe()  # a blocked server would never read the end of the COPY
                raise
    except psycopg.Error as error:
        if line := re.search(r"^COPY .*, line (\d+)", error.diag.context or "", re.MULTILINE):
            for name in names[int(line[1]) - 1 :][:1]:
                error.add_note(f"The server had reached graph {name}.")
        raise
    return len(names)


class PacedWriter(LibpqWriter):
    """Waits for the server to take each piece, where libpq would queue them without limit."""

    sent = 0

    def write(self, data: Buffer) -> None:
        super().write(data)
        self.sent += len(data)
        pgconn = self.connection.pgconn
        while pgconn.flush():
            with selectors.DefaultSelector() as selector:
                selector.register(pgconn.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
                selector.select()
