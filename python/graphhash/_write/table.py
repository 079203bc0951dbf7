"""The table that a load writes to: its name, its columns and its index."""

from collections.abc import Mapping
from contextlib import suppress

from psycopg import sql

from graphhash import _names
from graphhash._write.catalog import COLUMNS, Column
from graphhash._write.session import Session

NUMBERING_LOCK = 0x67726168  # the first key of an advisory lock; the table is the second

HAS_INDEX = """
    SELECT true FROM pg_catalog.pg_index
    JOIN pg_catalog.pg_class AS c ON c.oid = indexrelid
    JOIN pg_catalog.pg_am AS am ON am.oid = relam
    JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
    WHERE indrelid = $1::regclass AND attname = $2
      AND amname = 'graphhash' AND indisvalid AND indpred IS NULL
"""


class Table:
    def __init__(self, session: Session, name: str) -> None:
        self.parts = _names.parts(name)
        self.identifier = sql.Identifier(*self.parts)
        self.name = self.identifier.as_string()
        self.session = session

    def exists(self) -> bool:
        folded = sql.Identifier(*map(str.lower, self.parts)).as_string()
        [(exact, other)] = self.session.execute(
            "SELECT to_regclass($1), to_regclass($2)", self.name, folded
        )
        if other and not exact:
            raise ValueError(f"there is no table {self.name}, but there is {other}: case counts")
        return exact is not None

    def create(self, key: str, types: Mapping[str, sql.Composable]) -> None:
        columns = [sql.SQL("{} {}").format(sql.Identifier(name), types[name]) for name in types]
        statement = sql.SQL("CREATE TABLE {} ({}, PRIMARY KEY ({}))").format(
            self.identifier, sql.SQL(", ").join(columns), sql.Identifier(key)
        )
        errors = self.session.errors
        # Either error means that another load has just created it.
        with (
            suppress(errors.UniqueViolation, errors.DuplicateTable),
            self.session.transaction(),
        ):
            self.session.execute(statement)

    def add_column(self, name: str, type: sql.Composable) -> None:
        statement = sql.SQL("ALTER TABLE {} ADD COLUMN {} {}")
        self.session.execute(statement.format(self.identifier, sql.Identifier(name), type))

    def columns(self) -> dict[str, Column]:
        return {row[0]: Column(*row) for row in self.session.execute(COLUMNS, self.name)}

    def takes_copy(self) -> bool:
        """Whether COPY may write to it, as it may not to a view or under row security."""
        [(takes,)] = self.session.execute(
            """SELECT relkind <> 'v' AND NOT pg_catalog.row_security_active(oid)
               FROM pg_catalog.pg_class WHERE oid = $1::regclass
               UNION ALL SELECT true LIMIT 1""",  # an old snapshot may not show the table
            self.name,
        )
        return takes

    def next_id(self, column: Column) -> int:
        """The id after the largest. Other loads that ask wait until this transaction ends."""
        self.session.execute(
            "SELECT pg_advisory_xact_lock($1, $2::regclass::oid::int)", NUMBERING_LOCK, self.name
        )
        query = sql.SQL("SELECT max({}) FROM {}")
        [(largest,)] = self.session.execute(
            query.format(sql.Identifier(column.name), self.identifier)
        )
        return 0 if largest is None else int(largest) + 1

    def index(self, column: Column) -> None:
        if not self.session.execute(HAS_INDEX, self.name, column.name):
            statement = sql.SQL("CREATE INDEX ON {} USING graphhash ({})")
            self.session.execute(statement.format(self.identifier, sql.Identifier(column.name)))
        self.session.execute(sql.SQL("ANALYZE {}").format(self.identifier))
