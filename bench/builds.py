"""CREATE INDEX on one thread and on all."""

from psycopg import sql

from bench import report, tables
from bench.rig import Rig, prewarm
from bench.tables import Table
from harness import Connection
from harness.queries import settings

ROUNDS = 5


def run(rig: Rig) -> None:
    with rig.connect() as db:
        columns = {name: measure(db, tables.shared(rig, name).table) for name in rig.workloads}
    report.section(
        "Building on threads",
        f"""`CREATE INDEX` on {rig.graphs:,} graphs, with `graphhash.threads` at 1 and at its
        default. A time is the best of {ROUNDS}, taken in turn, and includes writing the WAL.""",
    )
    report.table(columns)


def measure(db: Connection, table: Table) -> report.Column:
    def build(threads: int) -> float:
        db.execute(sql.SQL("DROP INDEX {}; CHECKPOINT").format(table.index))
        with settings(db, {"graphhash.threads": str(threads)}):
            return table.build(db)

    prewarm(db, table.name)
    alone, threaded = map(min, zip(*((build(1), build(0)) for _ in range(ROUNDS)), strict=True))
    return {
        "one thread": f"{alone:.2f} s",
        "the default": f"{threaded:.2f} s",
        "speed-up": f"{alone / threaded:.2f}×",
    }
