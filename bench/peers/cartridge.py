"""RDKit's PostgreSQL cartridge, with its GiST index, on a server of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from bench import rig as rigs
from harness import Connection, Installation
from harness.installation import PROJECT

PG_CONFIG = PROJECT / "build/cartridge/bin/pg_config"


@contextmanager
def database(rig: rigs.Rig) -> Iterator[Connection]:
    with (
        Installation(PG_CONFIG) as installation,
        rigs.server(installation, rig.cluster.settings["shared_buffers"]) as cluster,
        cluster.connect() as db,
    ):
        db.execute("CREATE EXTENSION rdkit; CREATE EXTENSION pg_prewarm")
        yield db


def version(db: Connection) -> str:
    [(toolkit, postgres)] = db.execute(
        "SELECT rdkit_toolkit_version(), current_setting('server_version')"
    )
    return f"RDKit {toolkit} on PostgreSQL {postgres}"
