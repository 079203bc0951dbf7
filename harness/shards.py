"""A table in three shards on loopback, made by the recipe in docs/shards.md."""

import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from psycopg.conninfo import make_conninfo

from harness.cluster import Cluster, Connection, Settings
from harness.installation import PROJECT, Installation

COUNT = 3
DATABASE = "chemistry"
LOOPBACK = "127.0.0.1"
ACCESS = f"local all all trust\nhost all all {LOOPBACK}/32 scram-sha-256\n"


class Shard(Cluster):
    """A server that also listens on a free loopback port, where it asks for a password."""

    def __init__(self, installation: Installation, settings: Settings, number: int) -> None:
        with socket.create_server((LOOPBACK, 0)) as unused:
            self.port = unused.getsockname()[1]
        self.number = number
        self.password = secrets.token_hex()
        super().__init__(
            installation, {**settings, "listen_addresses": LOOPBACK, "port": self.port}
        )

    def conninfo(self, dbname: str = "postgres") -> str:
        return make_conninfo(super().conninfo(dbname), port=self.port)

    def adapt(self, script: str) -> str:
        """Turn a step that is written for shard 0 into the step for this one."""
        script = script.replace("'shard0.internal'", f"'{LOOPBACK}'")
        script = script.replace("'5432'", f"'{self.port}'")
        script = script.replace("'secret'", f"'{self.password}'")
        return re.sub(r"(shard|_|REMAINDER )0\b", rf"\g<1>{self.number}", script)

    def _create(self) -> None:
        super()._create()
        (self.data / "pg_hba.conf").write_text(ACCESS)


def examples(heading: str) -> list[str]:
    """The SQL in one section of docs/shards.md."""
    page = (PROJECT / "docs/shards.md").read_text()
    [section] = [part for part in page.split("\n## ") if part.startswith(f"{heading}\n")]
    return re.findall(r"```sql\n(.*?)```", section, re.S)


@contextmanager
def sharded(coordinator: Cluster, settings: Settings) -> Iterator[list[Shard]]:
    """Start the shards with `settings`, and give `coordinator` an empty `molecules` across them."""
    on_shard, on_coordinator, attach = examples("Setting up")
    expose_work, import_work, _ = examples("Looking inside")
    with ExitStack() as stack:
        installation = coordinator.installation
        shards = [stack.enter_context(Shard(installation, settings, n)) for n in range(COUNT)]
        with _new_database(coordinator) as db:
            stack.callback(coordinator.drop_database, DATABASE)
            db.execute(on_coordinator)
            for shard in shards:
                with _new_database(shard) as remote:
                    remote.execute(shard.adapt(on_shard + expose_work))
                db.execute(shard.adapt(attach + import_work))
        yield shards


def _new_database(cluster: Cluster) -> Connection:
    with cluster.connect() as admin:
        admin.execute(f"CREATE DATABASE {DATABASE}")
    return cluster.connect(DATABASE)
