"""pgvector's HNSW index on the sum of each graph's rows, on a server of its own."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import zip_longest

import numpy as np
from psycopg import pq, sql
from psycopg.adapt import Dumper

from bench import rig as rigs
from bench.peers import compiled
from bench.sweep import Ladder, Setting
from bench.timing import Answer, Client
from harness import Cluster, Connection, Installation
from harness.installation import PROJECT
from harness.progress import announce
from harness.queries import require_index, timed

PG_CONFIG = PROJECT / "build/pgvector/bin/pg_config"
OPERATORS = {"l2": sql.SQL("<->"), "l1": sql.SQL("<+>"), "cosine": sql.SQL("<=>")}
EF_SEARCH = [100, 1000]  # the iterative scan goes on from there, so this matters little
TUNING = {
    "maintenance_work_mem": "1GB",  # the whole graph is built in memory,
    "min_parallel_table_scan_size": "0",  # and in parallel
    "enable_seqscan": "off",
    "jit": "off",
    "work_mem": "256MB",
    "hnsw.iterative_scan": "relaxed_order",
    "hnsw.max_scan_tuples": "1000000",
}


@contextmanager
def server(rig: rigs.Rig) -> Iterator[Cluster]:
    with Installation(PG_CONFIG) as installation:
        cluster = rigs.server(installation, rig.cluster.settings["shared_buffers"])
        cluster.settings.update(TUNING)
        with cluster:
            with cluster.connect() as db:
                db.execute("CREATE EXTENSION vector; CREATE EXTENSION pg_prewarm")
            yield cluster


def version(db: Connection) -> str:
    [(ours,)] = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
    [(postgres,)] = db.execute("SHOW server_version")
    return f"pgvector {ours} on PostgreSQL {postgres}"


def pooled(graph: np.ndarray) -> bytes:
    """The sum of the rows, in `vector`'s binary form."""
    return struct.pack(">hh", graph.shape[1], 0) + graph.sum(0).astype(">f4").tobytes()


def create_table(db: Connection, table: str, width: int) -> None:
    name = sql.Identifier(table)
    create = sql.SQL("CREATE TABLE {} (id bigint, pooled vector({}), matrix bytea)")
    db.execute(create.format(name, width))
    db.execute(sql.SQL("ALTER TABLE {} ALTER matrix SET STORAGE external").format(name))


def load(
    db: Connection, table: str, vectors: Sequence[bytes], matrices: Iterable[bytes | None] = ()
) -> None:
    statement = sql.SQL("COPY {} FROM STDIN (FORMAT binary)").format(sql.Identifier(table))
    with db.cursor().copy(statement) as copy:
        copy.set_types(["bigint", "bytea", "bytea"])
        for row in zip_longest(range(len(vectors)), vectors, matrices):
            copy.write_row(row)


def build(db: Connection, table: str, metric: str) -> float:
    create = sql.SQL("CREATE INDEX ON {} USING hnsw (pooled {})")
    return timed(db, create.format(*map(sql.Identifier, [table, f"vector_{metric}_ops"])))[1]


class VectorDumper(Dumper):
    """Sends a matrix as the sum of its rows. The statement must cast it to `vector`."""

    format = pq.Format.BINARY

    def dump(self, graph: np.ndarray) -> bytes:
        return pooled(graph)


class Pooled:
    """The index names candidates, and the client reranks them."""

    def __init__(self, connections: Sequence[Connection], corpus: compiled.Corpus) -> None:
        self.connections, self.corpus = connections, corpus
        db, workload = connections[0], corpus.workload
        announce(f"Building pgvector's HNSW ({workload.name})")
        create_table(db, workload.name, workload.width)
        load(db, workload.name, [pooled(graph) for graph in workload.corpus])
        db.execute(sql.SQL("VACUUM ANALYZE {}").format(sql.Identifier(workload.name)))
        # Under the other metrics, and the inner product, even an exact search of sums finds less.
        metrics = ["cosine"] if workload.is_subgraph else ["l2", "l1"]
        self.build_seconds = min(build(db, workload.name, metric) for metric in metrics)
        rigs.prewarm(db, workload.name)
        self.ladders = [
            Ladder({"metric": metric, "ef_search": ef}, ef, len(workload.corpus))
            for metric in metrics
            for ef in EF_SEARCH
        ]
        for connection in connections:
            connection.adapters.register_dumper(np.ndarray, VectorDumper)

    def clients(self, setting: Setting, count: int) -> list[Client]:
        return [
            self._client(db, setting, compiled.threads(count)) for db in self.connections[:count]
        ]

    def _client(self, db: Connection, setting: Setting, threads: int) -> Client:
        db.execute("SELECT set_config('hnsw.ef_search', %s, false)", [str(setting["ef_search"])])
        # The ids come as one value, which spares the client a Python object for each.
        statement = sql.SQL(
            """SELECT string_agg(int8send(id), '')
            FROM (SELECT id FROM {} ORDER BY pooled {} %b::vector LIMIT {}) AS nearest"""
        ).format(
            sql.Identifier(self.corpus.workload.name),
            OPERATORS[str(setting["metric"])],
            setting["candidates"],
        )
        require_index(db, statement, self.corpus.workload.queries[:1])
        text = statement.as_bytes(db)

        def search(query: np.ndarray) -> Answer:
            [(ids,)] = db.execute(text, [query], prepare=True, binary=True)
            return self.corpus.rerank(query, np.frombuffer(ids, ">i8").astype(np.int64), threads)

        return search
