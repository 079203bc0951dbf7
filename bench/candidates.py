"""graphhash as a method to sweep: `graphhash.candidates` is its one setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench import report, tables, timing, truth
from bench.rig import Rig, prewarm
from bench.sweep import Ladder, Setting
from bench.tables import K, Shared, Table
from bench.timing import Client
from harness import Connection
from harness.queries import require_index

EXACT: Setting = {"candidates": 0}
SHOWN = [0, 10, 20, 50, 200]
LARGE = 128  # nodes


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


def run(rig: Rig) -> None:
    with rig.connect() as db:
        columns = {name: measure(db, tables.shared(rig, name)) for name in rig.workloads}
    report.section(
        "Candidates",
        f"""Recall of the top {K}, which counts ties, and the median time, at each setting of
        `graphhash.candidates`. In brackets is the recall of queries of {LARGE} nodes or more.""",
    )
    report.table(columns)


def measure(db: Connection, shared: Shared) -> report.Column:
    prewarm(db, shared.table.name)
    method, queries, column = Graphhash([db], shared.table), shared.table.workload.queries, {}
    is_large = np.array([len(query) >= LARGE for query in queries])
    for count in SHOWN:
        run = timing.run_warm(method.clients({"candidates": count}, 1)[0], queries)
        pairs = zip(run.answers, shared.exact, strict=True)
        recalls = np.array([truth.recall([answer], [exact]) for answer, exact in pairs])
        large = f" ({recalls[is_large].mean():.2f})" if is_large.any() else ""
        column[str(count)] = f"{recalls.mean():.3f}{large}, {run.median * 1000:.1f} ms"
    return column
