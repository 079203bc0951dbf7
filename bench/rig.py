"""What every suite is given: the user's options, and databases to measure in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import graphhash
from harness import Cluster, Connection, Installation

SHARED = "bench"  # the database whose tables outlast a suite
MAX_WAL_SIZE = "8GB"
PREWARM = """
    WITH heaps AS (
        SELECT unnest(ARRAY[oid, reltoastrelid]) AS oid
        FROM pg_class WHERE oid = quote_ident(%s)::regclass
    )
    SELECT sum(pg_prewarm(oid))
           < (SELECT setting::int FROM pg_settings WHERE name = 'shared_buffers')
    FROM pg_class
    WHERE oid IN (TABLE heaps UNION SELECT indexrelid FROM pg_index WHERE indrelid IN (TABLE heaps))
"""


@dataclass(frozen=True, eq=False)
class Rig:
    cluster: Cluster
    workloads: list[str]
    graphs: int
    scale_graphs: int
    queries: int
    query_seed: int
    points: int
    table_rows: int
    zinc: Path | None
    astar: Path | None
    cora: Path | None
    corpora: list[Path]
    plot: Path

    @contextmanager
    def database(self) -> Iterator[Connection]:
        """An empty database for a `with` block."""
        self.create_database("scratch")
        with self.connect("scratch") as db:
            yield db
        self.cluster.drop_database("scratch")

    def create_database(self, name: str) -> None:
        with self.cluster.create_database(name) as db:
            db.execute("CREATE EXTENSION pg_prewarm")

    def connect(self, database: str = SHARED) -> Connection:
        db = self.cluster.connect(database)
        graphhash.register(db)
        return db


def server(installation: Installation, shared_buffers: object) -> Cluster:
    """PostgreSQL's defaults, but with room for the data and for its loading."""
    settings = {"shared_buffers": shared_buffers, "max_wal_size": MAX_WAL_SIZE, "fsync": "on"}
    return Cluster(installation, settings)


@contextmanager
def shared_buffers(cluster: Cluster, size: str) -> Iterator[None]:
    """Restart the server with another size, for a `with` block."""
    ours, cluster.settings["shared_buffers"] = cluster.settings["shared_buffers"], size
    cluster.restart()
    yield
    cluster.settings["shared_buffers"] = ours
    cluster.restart()


def prewarm(db: Connection, table: str) -> None:
    """Bring a table, its TOAST table and their indexes into shared buffers, with none dirty."""
    db.execute("CHECKPOINT")
    [(fits,)] = db.execute(PREWARM, [table])
    if not fits:
        sys.exit("The table and its index do not fit in shared buffers: raise --shared-buffers.")
