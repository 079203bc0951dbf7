"""Which of the table's columns takes what. Those that a load may create, it creates here."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from psycopg import sql

from graphhash._drivers.extension import Extension
from graphhash._matrix import HEADER
from graphhash._records import Kind, Source
from graphhash._report import Report, listed
from graphhash._write.catalog import Column
from graphhash._write.rows import Row
from graphhash._write.table import Table

NAME_BYTES = 63
SYSTEM_COLUMNS = {"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}
TYPES: dict[Kind, tuple[str, ...]] = {
    "matrix": ("nodematrix",),
    "vector": ("_float4", "_float8", "vector", "halfvec"),
    "graph": ("labelgraph",),
}


class Targets(NamedTuple):
    key: Column
    value: Column
    others: dict[int, Column]  # by their place among the source's


def prepare(
    table: Table, extension: Extension, source: Source, rows: Iterator[Row], report: Report
) -> tuple[Targets, Iterator[Row]]:
    """Make the table ready, by the first rows where need be, and give all the rows back."""
    options, first = report.options, _until_a_graph(rows)
    exists = table.exists()
    if not exists and options.mode == "update":
        raise ValueError(f"there is no table {table.name} to update")
    present = table.columns() if exists else {}
    into = options.into or _default_column(source.kind, present, options.mode == "update")
    names = _other_names(source, present, {options.key, into}, report)

    missing: dict[str, sql.Composable] = {}
    if not exists:
        missing[options.key] = sql.SQL(_id_type(first))
    elif options.key not in present:
        raise ValueError(
            f"{table.name} has no column named {options.key};"
            f" name its column of ids with {options.spell(key='NAME')}"
        )
    may_add = not exists or options.mode == "update"
    if into not in present:
        if not may_add:
            raise ValueError(
                f"{table.name} has no column named {into}; name another with"
                f" {options.spell(into='NAME')}, or add it with {options.spell(mode='update')}"
            )
        missing[into] = _value_type(source.kind, extension, first, table)
    for at, name in list(names.items()):
        other = source.others[at]
        if name in present:
            continue
        if not exists or (may_add and other.requested):
            missing[name] = sql.SQL(other.type)
        elif other.requested:
            raise ValueError(f"{table.name} has no column named {name}, for {other.name!r}")
        else:
            del names[at]
    if absent := [other.name for at, other in enumerate(source.others) if at not in names]:
        report.chose("Left out", f"{listed(absent, 40)}, which {table.name} lacks")

    if not exists:
        table.create(options.key, missing)
    for name, type in missing.items() if exists else ():
        table.add_column(name, type)
    columns = table.columns() if missing else present
    if unmade := missing.keys() - columns.keys():
        raise ValueError(f"{table.name} was created meanwhile, without {listed(sorted(unmade))}")
    if (found := columns[into].type) not in TYPES[source.kind]:
        expected = "real[]" if source.kind == "vector" else TYPES[source.kind][0]
        raise ValueError(f"the {into} column of {table.name} is {found}, not {expected}")
    others = {at: columns[name] for at, name in names.items()}
    return Targets(columns[options.key], columns[into], others), chain(first, rows)


def _until_a_graph(rows: Iterator[Row]) -> list[Row]:
    first = []
    for row in rows:
        first.append(row)
        if row.data:
            break
    return first


def _default_column(kind: Kind, present: dict[str, Column], may_add: bool) -> str:
    usual = "g" if kind == "graph" else "embedding"
    suitable = [name for name, column in present.items() if column.type in TYPES[kind]]
    return suitable[0] if usual not in present and len(suitable) == 1 and not may_add else usual


def _other_names(
    source: Source, present: dict[str, Column], taken: set[str], report: Report
) -> dict[int, str]:
    """The table's own name in any letter case, or else the source's in lower case."""
    by_folded = {name.casefold(): name for name in present}
    names = {}
    for at, other in enumerate(source.others):
        name = other.name.strip() or "unnamed"
        name = name if name in present else by_folded.get(name.casefold(), name.lower())
        usual = name = _cut(name)
        number = 1
        while name in taken or name in SYSTEM_COLUMNS:
            name = _cut(f"source{number if number > 1 else ''}_{usual}")
            number += 1
        if name != usual:
            report.chose("Renamed", f"{other.name!r} to {name}, since {usual} is taken")
        taken.add(name)
        names[at] = name
    return names


def _cut(name: str) -> str:
    return name.encode()[:NAME_BYTES].decode(errors="ignore")


def _id_type(first: list[Row]) -> str:
    if any(isinstance(row.name, bytes) for row in first):
        return "bytea"
    return "text" if any(isinstance(row.name, str | UUID) for row in first) else "bigint"


def _value_type(kind: Kind, extension: Extension, first: list[Row], table: Table) -> sql.Composable:
    if kind == "vector":
        return sql.SQL("real[]")
    if kind == "graph":
        return sql.Identifier(extension.schema, "labelgraph")
    if not first or not (data := first[-1].data):
        raise ValueError(f"no graph has a node, so the width of {table.name} is unknown")
    _, width = HEADER.unpack_from(data)
    return sql.SQL("{}({})").format(sql.Identifier(extension.schema, "nodematrix"), width)
