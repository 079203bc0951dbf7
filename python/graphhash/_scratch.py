"""Room on disk for what would otherwise make memory grow with a file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any


@contextmanager
def scratch(schema: str) -> Iterator[sqlite3.Connection]:
    """A private SQLite database under TMPDIR."""
    try:
        with closing(sqlite3.connect("")) as db:
            db.executescript(f"PRAGMA journal_mode = OFF; {schema}")
            yield db
    except sqlite3.OperationalError as error:
        raise OSError(f"a temporary file under TMPDIR failed: {error}") from error


class Seen:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def repeats(self, id: Any) -> bool:
        """Whether this was asked of the same id before."""
        return not self.db.execute("INSERT OR IGNORE INTO seen VALUES (?)", [repr(id)]).rowcount


@contextmanager
def seen_ids() -> Iterator[Seen]:
    with scratch("CREATE TABLE seen (id PRIMARY KEY) WITHOUT ROWID") as db:
        yield Seen(db)
