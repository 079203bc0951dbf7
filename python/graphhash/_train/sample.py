"""The graphs that a model learns from, and those that are held out to judge it."""

from collections import Counter
from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from psycopg import sql

from graphhash._names import Connection
from graphhash._plain import Graph
from graphhash._train.pieces import pieces

SIZE = 50_000
FEWEST = 20
HELD_OUT = 200
# A node's row depends only on what is near it, so what pieces teach holds for whole graphs.
MOST_NODES = 40
MOST_PIECES = 8
# Rarer labels are left unknown, and so teach the model what to make of a label that is new.
FEWEST_USES = 3
MOST_LABELS = 10_000

SHUFFLED = sql.SQL("""
    SELECT DISTINCT ON (hash) g::text FROM (
        SELECT labelgraph_hash_extended({g}, {seed}), {g} FROM {table}
        WHERE graph_node_count({g}) > 0
    ) AS t (hash, g) ORDER BY hash LIMIT {size}""")
FIRST_OF_EACH = """
    SELECT min(n) - 1 FROM unnest(%s::text[]) WITH ORDINALITY AS u (g, n)
    GROUP BY graph_fingerprint(g::labelgraph) ORDER BY 1"""


class Sample(NamedTuple):
    """No two of the graphs are isomorphic, and no row of the table is in both parts."""

    graphs: list[Graph]
    held_out: list[Graph]

    def node_labels(self) -> list[str]:
        return _common(label for graph in self.graphs for label in graph.nodes)

    def edge_labels(self) -> list[str]:
        return _common(label for graph in self.graphs for *_, label in graph.edges)


def read(conn: Connection, table: sql.Identifier, column: sql.Identifier, seed: int) -> Sample:
    rng, found = Random(seed), list[tuple[int, Graph]]()
    with conn.transaction(), conn.cursor("graphhash_sample") as rows:
        rows.execute(SHUFFLED.format(g=column, table=table, seed=seed, size=SIZE))
        for row, (text,) in enumerate(rows):
            graph = Graph.of(text)
            count = min(-(-len(graph.nodes) // MOST_NODES), MOST_PIECES)
            parts = pieces(graph, MOST_NODES, count, rng) if count > 1 else [graph]
            found += [(row, part) for part in parts]
            if len(found) >= SIZE:
                break
    found = [found[n] for (n,) in conn.execute(FIRST_OF_EACH, [[g.text() for _, g in found]])]
    if (distinct := len({row for row, _ in found})) < FEWEST:
        raise ValueError(f"training needs {FEWEST} different graphs, but the table has {distinct}")
    if len({graph.directed for _, graph in found}) > 1:
        raise ValueError(
            "the table has both directed and undirected graphs, which are at no finite distance;"
            " train on a view of one kind, by graph_is_directed"
        )
    last_held, _ = found[min(len(found) // 10, HELD_OUT) - 1]
    return Sample(
        [graph for row, graph in found if row > last_held],
        [graph for row, graph in found if row <= last_held],
    )


def _common(labels: Iterable[str]) -> list[str]:
    counts = Counter(labels).most_common(MOST_LABELS)
    return [label for label, uses in counts if uses >= FEWEST_USES]
