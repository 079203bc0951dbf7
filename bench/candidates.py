"""graphhash as a method to sweep: `graphhash.candidates` is its one setting."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench import tables
from bench.sweep import Ladder, Setting
from bench.tables import K, Table
from bench.timing import Client
from harness import Connection
from harness.queries import require_index

EXACT: Setting = {"candidates": 0}


@dataclass(frozen=True)
class Graphhash:
    connections: Sequence[Connection]
    table: Table

    @property
    def ladders(self) -> Sequence[Ladder]:
        return [Ladder({}, K, len(self.table.workload.corpus))]

    def clients(self, setting: Setting, count: int) -> list[Client]:
        choose = "SELECT set_config('graphhash.candidates', %s, false)"
        for db in self.connections[:count]:
            db.execute(choose, [str(setting["candidates"])])
            require_index(db, self.table.top(), self.table.workload.queries[:1])
        return [tables.client(db, self.table.top()) for db in self.connections[:count]]
