"""A workload's table and index, and the few that the suites share."""

from dataclasses import dataclass
from functools import cache

from psycopg import sql

from bench import timing, truth, workloads
from bench.rig import Rig, prewarm
from bench.timing import Answer, Client, Run
from bench.workloads import Workload
from harness import Connection
from harness.progress import announce
from harness.queries import require_index, timed

K = 10
EVERY_ROW = sql.SQL("true")
SORTED = sql.SQL("hash = 'sorted'")


@dataclass(frozen=True)
class Table:
    name: str
    workload: Workload

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.name)

    @property
    def index(self) -> sql.Identifier:
        return sql.Identifier(f"{self.name}_nearest")

    def load(self, db: Connection) -> None:
        self.workload.create_table(db, self.name)

    def build(self, db: Connection, options: sql.SQL = SORTED) -> float:
        """Create the index, and return the seconds that it took."""
        announce(f"Building the index ({self.name})")
        create = sql.SQL("CREATE INDEX {} ON {} USING graphhash (embedding) WITH ({})")
        return timed(db, create.format(self.index, self.identifier, options))[1]

    def drop_index(self, db: Connection) -> None:
        db.execute(sql.SQL("DROP INDEX {}").format(self.index))

    def sizes(self, db: Connection) -> tuple[int, int]:
        """Bytes in the table, TOAST included, and in its index."""
        statement = "SELECT pg_table_size(t), pg_indexes_size(t) FROM quote_ident(%s) AS t"
        [(table, index)] = db.execute(statement, [self.name])
        return table, index

    def top(self, k: int = K, where: sql.Composable = EVERY_ROW) -> sql.Composed:
        top = sql.SQL("SELECT id, embedding {} %s AS d FROM {} WHERE {} ORDER BY d LIMIT {}")
        return top.format(self.workload.operator, self.identifier, where, k)

    def search(self, db: Connection) -> Run:
        """Time the workload's queries from shared buffers. The planner must choose the index."""
        prewarm(db, self.name)
        require_index(db, self.top(), self.workload.queries[:1])
        return timing.run_warm(client(db, self.top()), self.workload.queries)


def client(db: Connection, statement: sql.Composed) -> Client:
    text = statement.as_bytes(db)
    # Never prepared: a cached plan would outlive a change of planner settings.
    return lambda query: db.execute(text, [query], prepare=False).fetchall()


@dataclass(frozen=True)
class Shared:
    table: Table
    build_seconds: float
    exact: list[Answer]


@cache
def shared(rig: Rig, name: str) -> Shared:
    """The indexed table of a workload, with answers that the reference has confirmed."""
    table = Table(name, workloads.make(name, rig.graphs, rig.queries, rig.query_seed))
    with rig.connect() as db:
        table.load(db)
        seconds = table.build(db)
        exact = table.search(db).answers
    truth.check_rows(table.workload, exact)
    truth.check_nearest(table.workload, exact, K)
    return Shared(table, seconds, exact)
