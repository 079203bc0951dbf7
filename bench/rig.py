"""What every suite is given: the user's options, and databases to measure in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from harness import Cluster, Connection, Installation, nodematrix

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


@dataclass(frozen=True)
class Rig:
    installation: Installation
    workloads: list[str]
    graphs: int
    queries: int
    query_seed: int
    shared_buffers: str

    @contextmanager
    def database(self) -> Iterator[Connection]:
        """A database on a new server with PostgreSQL's defaults, but for shared_buffers."""
        settings = {"shared_buffers": self.shared_buffers, "fsync": "on"}
        with (
            Cluster(self.installation, settings) as cluster,
            cluster.create_database("bench") as db,
        ):
            db.execute("CREATE EXTENSION pg_prewarm")
            nodematrix.register(db)
            yield db


def prewarm(db: Connection, table: str) -> None:
    """Bring a table, its TOAST table and their indexes into shared buffers, with none dirty."""
    db.execute("CHECKPOINT")
    [(fits,)] = db.execute(PREWARM, [table])
    if not fits:
        sys.exit("The table and its index do not fit in shared buffers: raise --shared-buffers.")
