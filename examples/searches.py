"""Six ways to choose graphs from a corpus, and the mean average precision of each, in SQL.

A method builds what it needs, and returns a query that lists ids, the most promising first, for
the row `query` of the table `queries`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from psycopg import sql
from scipy.cluster.vq import kmeans, vq
from torch import Tensor
from torch_geometric.utils import scatter

import graphhash
from harness import Connection
from harness.queries import plan_nodes, settings

MEAN_AVERAGE_PRECISION = sql.SQL("""
    SELECT avg(total / wanted), avg(retrieved)::float8
    FROM queries AS query,
    LATERAL (SELECT nullif(count(*), 0) AS wanted FROM relevant WHERE query_id = query.id) AS truth,
    LATERAL (
        SELECT count(*) AS retrieved, coalesce(sum(precision) FILTER (WHERE hit), 0) AS total
        FROM (
            SELECT relevant.id IS NOT NULL AS hit,
                   count(relevant.id) OVER reranked / count(*) OVER reranked::float8 AS precision
            FROM ({search} LIMIT {limit}) AS found
            JOIN corpus USING (id)
            LEFT JOIN relevant ON query_id = query.id AND relevant.id = found.id
            WINDOW reranked AS (ORDER BY corpus.embedding {operator} query.embedding, found.id)
        ) AS ranked
    ) AS result""")

# With one candidate, an index gives its rows in the order in which it chooses them.
STREAMING = {"graphhash.candidates": "1", "enable_seqscan": "off", "jit": "off"}
BITS = 160  # of a hyperplane code: the most that a default Fourier index has at width 16


class Score(NamedTuple):
    """Means over the queries."""

    map: float
    retrieved: float  # the graphs whose nodes were read, even as a quantized matrix
    solved: float  # those whose exact distance was computed
    entries: float | None = None  # the signatures or codes that a graphhash index read


@dataclass
class Library:
    """The temporary tables `corpus`, `queries` and `relevant`, in place of any earlier ones."""

    db: Connection
    corpus: list[Tensor]
    queries: list[Tensor]
    relevant: Tensor  # query × graph
    insert_cost: int

    def __post_init__(self) -> None:
        self.operator = sql.SQL("<->" if self.insert_cost else "@->")
        self.nodes = torch.cat(self.corpus)
        columns = f"id bigint PRIMARY KEY, embedding nodematrix({self.nodes.shape[1]})"
        for table, matrices in ("corpus", self.corpus), ("queries", self.queries):
            self.create(table, columns)
            graphhash.load(self.db, table, matrices)
        self.create("relevant", "query_id bigint, id bigint, PRIMARY KEY (query_id, id)")
        self.copy("relevant", self.relevant.nonzero().tolist())
        self.db.execute("VACUUM ANALYZE corpus, queries, relevant")

    def create(self, table: str, columns: str) -> None:
        self.db.execute(f"DROP TABLE IF EXISTS pg_temp.{table}")
        self.db.execute(f"CREATE TEMPORARY TABLE {table} ({columns})")

    def copy(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        with self.db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def index(self, **options: object) -> sql.Composed:
        """Replace the graphhash index, and return the search that uses it."""
        listed = (sql.SQL("{} = {}").format(sql.Identifier(k), v) for k, v in options.items())
        create = sql.SQL("CREATE INDEX hashed ON corpus USING graphhash (embedding) WITH ({})")
        self.db.execute("DROP INDEX IF EXISTS pg_temp.hashed")
        self.db.execute(create.format(sql.SQL(", ").join(listed)))
        search = sql.SQL("SELECT id FROM corpus ORDER BY embedding {} query.embedding")
        return search.format(self.operator)

    def score(self, search: sql.Composable, limit: int) -> Score:
        """Rerank each query's first `limit` graphs exactly. A relevant one left out scores 0."""
        statement = MEAN_AVERAGE_PRECISION.format(
            search=search, limit=limit, operator=self.operator
        )
        with settings(self.db, STREAMING):
            [(precision, rows)] = self.db.execute(statement, prepare=False)
            if not any("Order By" in node for node in plan_nodes(self.db, statement)):
                return Score(precision, rows, rows)
        [work] = self.db.execute("""
            SELECT greatest(copies_read, heap_rows_fetched), assignments_solved, signatures_read
            FROM graphhash_last_scan()""")
        return Score(precision, *(count / len(self.queries) for count in work))


def sorted_hash(library: Library) -> sql.Composable:
    return library.index(hash="sorted")


def learned_hash(library: Library) -> sql.Composable:
    return library.index(hash="fourier", insert_cost=library.insert_cost, seed=torch.initial_seed())


def plain_hash(library: Library, reach: float, bandwidth: float, bits: int) -> sql.Composable:
    """`reach` is in standard deviations of the values."""
    return library.index(
        hash="fourier",
        form="plain",
        insert_cost=library.insert_cost,
        reach=reach * library.nodes.std().item(),
        bandwidth=bandwidth,
        bits=bits,
        seed=torch.initial_seed(),
    )


def hyperplanes(library: Library, pool: str, centred: bool) -> sql.Composable:
    """Pool each graph's nodes, and order by the Hamming distance of random projections' signs."""
    corpus, queries = (
        scatter(torch.cat(matrices), owners(matrices), reduce=pool)
        for matrices in (library.corpus, library.queries)
    )
    origin, planes = corpus.mean(0) * centred, torch.randn(corpus.shape[1], BITS)
    for table, vectors in ("codes", corpus), ("query_codes", queries):
        codes = np.packbits((vectors - origin) @ planes > 0, axis=1)
        library.create(table, f"id bigint, code bit({BITS})")
        library.copy(table, [(id, "x" + code.tobytes().hex()) for id, code in enumerate(codes)])
    return sql.SQL("""
        SELECT id FROM codes
        ORDER BY bit_count(code # (SELECT code FROM query_codes WHERE id = query.id)), id""")


def node_lookup(library: Library, cells: int, probes: int, operator: str) -> sql.Composable:
    """File nodes in k-means cells. Each query node votes for the graphs in its nearest cells."""
    sample = library.nodes[torch.randperm(len(library.nodes))[: 40 * cells]].unique(dim=0)
    centroids, _ = kmeans(sample, min(cells, len(sample)), 1, 1e-3, rng=torch.initial_seed())
    nearest = np.concatenate([vq(nodes, centroids)[0] for nodes in library.nodes.split(10_000)])
    graphs = owners(library.corpus).numpy()
    members = [np.unique(graphs[nearest == cell]).tolist() for cell in range(len(centroids))]
    library.create("cells", "centroid nodematrix, graphs integer[]")
    library.copy("cells", zip(centroids[:, None], members, strict=True))
    return sql.SQL("""
        SELECT id
        FROM node_rows(query.embedding) AS node,
        LATERAL (
            SELECT graphs FROM cells ORDER BY centroid {} node.embedding::nodematrix LIMIT {}
        ) AS probed, unnest(graphs) AS id
        GROUP BY id ORDER BY count(*) DESC, id""").format(sql.SQL(operator), probes)


def random_order(_: Library) -> sql.Composable:
    search = sql.SQL("SELECT id FROM corpus ORDER BY hashint8extended(id, query.id + {})")
    return search.format(torch.initial_seed())


def owners(matrices: list[Tensor]) -> Tensor:
    """The graph of each node."""
    return torch.repeat_interleave(torch.tensor([len(matrix) for matrix in matrices]))


METHODS: dict[str, tuple[Callable[..., sql.Composable], dict[str, list[object]]]] = {
    "sorted hash": (sorted_hash, {}),
    "Fourier hash, learned": (learned_hash, {}),
    "Fourier hash, plain": (
        plain_hash,
        {"reach": [0.2, 0.7, 3], "bandwidth": [0.5, 4], "bits": [6, 10, 16]},
    ),
    "hyperplanes": (hyperplanes, {"pool": ["sum", "mean", "max"], "centred": [True, False]}),
    "node lookup": (
        node_lookup,
        {"cells": [64, 512], "probes": [1, 4], "operator": ["<->", "@->"]},
    ),
    "random order": (random_order, {}),
}
"""Each method, with the settings to choose among."""
