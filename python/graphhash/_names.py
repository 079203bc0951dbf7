"""The names of tables, columns and functions, as users give them."""

import csv
from typing import Any

import psycopg
from psycopg import sql

from graphhash._drivers import extension

Connection = psycopg.Connection[Any]


def parts(name: str, kind: str = "table") -> list[str]:
    """As in CSV, a dot divides a name except within double quotes."""
    found = next(csv.reader([name], delimiter="."))
    if not 1 <= len(found) <= 2 or not all(found):
        raise ValueError(f"expected a name of the form {kind} or schema.{kind}, not {name!r}")
    return found


def see_extension(conn: Connection) -> None:
    """Puts the extension's schema last on the session's search_path, and its labels in UTF-8."""
    conn.execute("SET client_encoding = 'UTF8'")
    schema = extension.found(conn.execute(extension.FIND_TYPES).fetchall()).schema
    conn.execute(
        """SELECT set_config('search_path', string_agg(quote_ident(name), ','), false)
           FROM unnest(current_schemas(false) || %s::name) AS name""",
        [schema],
    )


def require_type(
    conn: Connection, table: sql.Identifier, column: sql.Identifier, wanted: str
) -> None:
    """Or a domain over it, which COALESCE takes off."""
    type_of = sql.SQL("SELECT pg_typeof(coalesce((SELECT {} FROM {} LIMIT 0), NULL))::text")
    [(found,)] = conn.execute(type_of.format(column, table))
    if found != wanted:
        raise ValueError(f"the column {column.as_string()} has the type {found}, not {wanted}")
