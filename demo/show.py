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


def block(text: str) -> None:
    print("\n" + indent(text, "    "), flush=True)


def statement(db: Connection, query: sql.SQL, parameters: Params) -> None:
    """Print a query with its parameters filled in, ready to paste into psql."""
    block(ClientCursor(db).mogrify(query, parameters) + ";")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    block(tabulate(rows, headers, floatfmt=".3f"))
