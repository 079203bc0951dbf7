"""The general way in: an INSERT or UPDATE for each batch of rows, which go as arrays.

Unlike COPY, it casts text to any column's type, replaces rows, obeys row security, and can go on
past a row that the server refuses.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from psycopg import sql

from graphhash._options import Mode
from graphhash._report import Report
from graphhash._write.catalog import Column
from graphhash._write.fields import Packed
from graphhash._write.rows import label
from graphhash._write.table import Table

BYTES_PER_BATCH = 4 << 20
ROWS_PER_BATCH = 5000
BAD_DATA = "22"
# The classes of SQLSTATE that one row can cause: bad data, a constraint, a view's check, a limit
# and a trigger's exception.
ROW_FAULTS = (BAD_DATA, "23", "44", "54", "P0")


class Parameter(NamedTuple):
    """A column, and how its values travel."""

    column: Column
    type_schema: str
    type: str
    type_oid: int
    conversion: str = "{value}::{type}"


class Statements:
    def __init__(self, table: Table, parameters: list[Parameter], report: Report) -> None:
        self.table, self.parameters, self.report = table, parameters, report
        self.statement = _statement(table, parameters, report.options.mode)

    def write(self, rows: Iterator[Packed]) -> int:
        written, batch, size = 0, [], 0
        for row in rows:
            batch.append(row)
            size += sum(map(len, row[2]))
            if size >= BYTES_PER_BATCH or len(batch) == ROWS_PER_BATCH:
                written += self._write(batch)
                batch, size = [], 0
        return written + (self._write(batch) if batch else 0)

    def _write(self, batch: list[Packed]) -> int:
        """A batch that fails is halved, until the row at fault is alone."""
        session = self.table.session
        columns = zip(*(fields for *_, fields in batch), strict=True)
        arrays = [
            session.array(parameter.type, parameter.type_oid, fields)
            for parameter, fields in zip(self.parameters, columns, strict=True)
        ]
        try:
            with session.transaction():
                updated = session.execute(self.statement, *arrays)
        except session.Error as error:
            if not (error.diag.sqlstate or "").startswith(ROW_FAULTS):
                raise
            if len(batch) == 1:
                self._refused(label(*batch[0][:2]), error)
                return 0
        else:
            is_update = self.report.options.mode == "update"
            return self._count_updates(batch, updated) if is_update else len(batch)
        half = len(batch) // 2
        return self._write(batch[:half]) + self._write(batch[half:])

    def _refused(self, record: str, error: Any) -> None:
        if self.report.options.skip_bad or error.diag.sqlstate.startswith(BAD_DATA):
            parts = error.diag.message_primary, error.diag.message_detail, error.diag.message_hint
            self.report.bad(f"{record}: {'. '.join(part.rstrip('.') for part in parts if part)}")
        else:
            error.add_note(f"The server had reached {record}.")
            raise error

    def _count_updates(self, batch: list[Packed], returned: list[tuple[Any, ...]]) -> int:
        updated = {number for (number,) in returned}
        for number, (name, place, _) in enumerate(batch, 1):
            if number not in updated:
                self.report.bad(f"{label(name, place)}: {self.table.name} has no row with its id")
        return len(updated)


def _statement(table: Table, parameters: list[Parameter], mode: Mode) -> sql.Composed:
    """The first parameter is the key, unless the mode is insert."""
    comma = sql.SQL(", ").join
    names = [sql.Identifier(parameter.column.name) for parameter in parameters]
    aliases = [f"c{at}" for at in range(len(parameters))]
    # A cast names no length or precision, so that assignment refuses what a cast would cut short.
    values = [
        sql.SQL(parameter.conversion).format(
            value=sql.Identifier("batch", alias),
            type=sql.Identifier(parameter.column.type_schema, parameter.column.type),
        )
        for parameter, alias in zip(parameters, aliases, strict=True)
    ]
    batch = sql.SQL("unnest({}) WITH ORDINALITY AS batch ({}, number)").format(
        comma(
            sql.SQL(f"${at}::{{}}[]").format(sql.Identifier(parameter.type_schema, parameter.type))
            for at, parameter in enumerate(parameters, 1)
        ),
        comma(map(sql.Identifier, aliases)),
    )
    if mode == "update":
        changes = comma(
            sql.SQL("{} = {}").format(*pair) for pair in zip(names[1:], values[1:], strict=True)
        )
        return sql.SQL(
            "UPDATE {} AS target SET {} FROM {} WHERE target.{} = {} RETURNING batch.number"
        ).format(table.identifier, changes, batch, names[0], values[0])
    insert = sql.SQL(
        "INSERT INTO {} AS target ({}) OVERRIDING SYSTEM VALUE SELECT {} FROM {}"
    ).format(table.identifier, comma(names), comma(values), batch)
    if mode == "upsert":
        changes = comma(sql.SQL("{0} = excluded.{0}").format(name) for name in names[1:])
        return insert + sql.SQL(" ON CONFLICT ({}) DO UPDATE SET {}").format(names[0], changes)
    return insert
