"""How the demo looks in a terminal."""

from collections.abc import Iterable, Sequence
from textwrap import fill, indent

from psycopg import ClientCursor, sql
from psycopg.abc import Params
from tabulate import tabulate

from harness import Connection


def heading(title: str) -> None:
    print(f"\n{title}\n{'=' * len(title)}")


def say(text: str) -> None:
    print("\n" + fill(" ".join(text.split()), 88), flush=True)


def line(text: str) -> None:
    print(indent(text, "    "), flush=True)


def block(text: str) -> None:
    line("\n" + text)


def filled(db: Connection, query: sql.SQL, parameters: Params) -> str:
    """A query with its parameters filled in, ready to paste into psql."""
    return ClientCursor(db).mogrify(query, parameters) + ";"


def statement(db: Connection, query: sql.SQL, parameters: Params) -> None:
    block(filled(db, query, parameters))


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    block(tabulate(rows, headers, floatfmt=".3f"))
