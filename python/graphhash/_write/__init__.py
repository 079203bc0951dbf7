"""Writing a source's records to a table, all or none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import psycopg
from tqdm import tqdm

from graphhash._drivers.extension import FIND_TYPES, Extension, found
from graphhash._drivers.wire import field
from graphhash._matrix import HEADER
from graphhash._records import Source
from graphhash._report import Report
from graphhash._scratch import Seen, seen_ids
from graphhash._write.columns import Targets, prepare
from graphhash._write.copy import copy_rows
from graphhash._write.fields import INTEGER_BYTES, Packed, id_encoder, text_encoder
from graphhash._write.rows import Row, encode, label
from graphhash._write.session import Psycopg, in_transaction
from graphhash._write.statements import Parameter, Statements
from graphhash._write.table import Table

TEXT = "pg_catalog", "text", psycopg.postgres.types["text"].oid
FLATTENED = "CASE WHEN {value} IS NOT NULL THEN ARRAY(SELECT unnest({value}::real[])) END::{type}"


class Loaded(NamedTuple):
    rows: int
    ids: range | None = None  # where the load numbered the graphs


def write(conn: Any, name: str, source: Source, report: Report) -> Loaded:
    options = report.options
    first_id = options.first_id
    has_ids = source.has_ids or first_id is not None
    if options.mode != "insert" and not has_ids:
        raise report.refusal(
            f"an {options.mode} finds rows by their ids, and these graphs have none",
            {"id_column": "NAME"},
            {"first_id": 0},
        )
    with in_transaction(conn) as session, ExitStack() as stack:
        table, extension = Table(session, name), found(session.execute(FIND_TYPES))
        if source.kind == "graph" and "labelgraph" not in extension.types:
            raise ValueError("labelgraph needs release 0.2: run ALTER EXTENSION graphhash UPDATE")
        targets, rows = prepare(table, extension, source, encode(source, report), report)
        if source.kind != "graph":
            rows = _of_one_width(rows, table, targets, source, report)
        if options.mode != "insert":
            rows = _distinct(rows, stack.enter_context(seen_ids()), report)
        numbers = not has_ids and not targets.key.has_default
        if numbers:
            if targets.key.type not in (*INTEGER_BYTES, "numeric"):
                raise ValueError(
                    f"the {options.key} column of {table.name} is {targets.key.type},"
                    " so graphs need ids"
                )
            first_id = table.next_id(targets.key)

        sends_ids = has_ids or numbers
        parameters = _parameters(extension, source, targets, sends_ids)
        packed = _packed(rows, table, source, targets, sends_ids, first_id, report)
        hidden = None if options.progress is None else not options.progress
        bar = stack.enter_context(
            tqdm(packed, table.name, source.total, unit=" graphs", disable=hidden)
        )
        is_plain = source.kind == "matrix" and options.mode == "insert" and not options.skip_bad
        is_binary = all(each.type_oid == each.column.type_oid for each in parameters)
        with _advice(table, numbers, report):
            if is_plain and is_binary and isinstance(session, Psycopg) and table.takes_copy():
                total = copy_rows(table, [each.column for each in parameters], iter(bar))
            else:
                total = Statements(table, parameters, report).write(iter(bar))
        bar.close()
        if report.skipped and not total:
            raise ValueError("every record is bad")
        if options.index:
            table.index(targets.value)
    ids = None if first_id is None else range(first_id, first_id + total + report.skipped)
    return Loaded(total, ids)


@contextmanager
def _advice(table: Table, numbers: bool, report: Report) -> Iterator[None]:
    """Says which option answers the server's refusal."""
    spell, errors = report.options.spell, table.session.errors
    [(isolation,)] = table.session.execute("SHOW transaction_isolation")
    try:
        yield
    except errors.NotNullViolation as error:
        if report.found:
            keep = spell(keep=[error.diag.column_name])
            error.add_note(f"If the source has that column, load it with {keep}.")
        raise
    except errors.UniqueViolation as error:
        is_of_key = f"({report.options.key})=" in (error.diag.message_detail or "")
        if numbers and is_of_key and isolation != "read committed":
            raise errors.SerializationFailure(
                f"{table.name} has ids that this transaction is too old to see: try it again"
            ) from error
        if is_of_key and report.has_chosen:
            error.add_note(f"To replace rows that the table has, give {spell(mode='upsert')}.")
        raise


def _of_one_width(
    rows: Iterator[Row], table: Table, targets: Targets, source: Source, report: Report
) -> Iterator[Row]:
    width, owner = targets.value.modifier, table.name
    for row in rows:
        if row.data:
            _, own = HEADER.unpack_from(row.data)
            if width <= 0 and source.kind == "vector":
                width, owner = own, "the first"
            if own != width > 0:
                record = label(row.name, row.place)
                report.bad(f"{record} has width {own}, but {owner} has width {width}")
                continue
        yield row


def _distinct(rows: Iterator[Row], seen: Seen, report: Report) -> Iterator[Row]:
    """Of two records with one id, the later would replace the earlier unnoticed."""
    for row in rows:
        if seen.repeats(row.name):
            report.bad(f"{label(row.name, row.place)}: an earlier record has the id {row.name!r}")
        else:
            yield row


def _parameters(
    extension: Extension, source: Source, targets: Targets, sends_ids: bool
) -> list[Parameter]:
    key = targets.key
    key_type = TEXT if key.type == "numeric" else (key.type_schema, key.type, key.type_oid)
    ids = [Parameter(key, *key_type)] if sends_ids else []
    type = "labelgraph" if source.kind == "graph" else "nodematrix"
    value = Parameter(targets.value, extension.schema, type, extension.types[type].oid)
    if source.kind == "vector":
        value = value._replace(conversion=FLATTENED)
    return [*ids, value, *(Parameter(column, *TEXT) for column in targets.others.values())]


def _packed(
    rows: Iterator[Row],
    table: Table,
    source: Source,
    targets: Targets,
    sends_ids: bool,
    first_id: int | None,
    report: Report,
) -> Iterator[Packed]:
    key = f"the {targets.key.name} column of {table.name}"
    encode_id = id_encoder(targets.key) if sends_ids else None
    if sends_ids and not encode_id:
        raise ValueError(f"{key} is {targets.key.type}, not an integer, text or uuid")
    others = [(at, text_encoder(source.others[at], to)) for at, to in targets.others.items()]
    for name, place, data, cells in rows:
        fields = [field(data)]
        if encode_id:
            id = name if first_id is None else first_id + name
            try:
                fields.insert(0, field(encode_id(id)))
            except (TypeError, ValueError, OverflowError):
                where = f"{place}: " if place else ""
                report.bad(f"{where}id {id!r} does not fit {key}, which is {targets.key.type}")
                continue
        for at, encode_cell in others:
            fields.append(field(encode_cell(cells[at])))
        yield name, place, fields
