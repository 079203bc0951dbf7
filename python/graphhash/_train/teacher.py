"""The database as a teacher: it finds what a model takes to be near, and says how near it is."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from psycopg import sql

from graphhash._names import Connection
from graphhash._plain import Graph
from graphhash._train.pieces import edited, pieces

PAIRS = 16  # in a lesson
EDITED_COPIES = {"edit": 1, "subgraph": 5}  # of the query, among those pairs
FRAGMENT_NODES = (4, 18)

# On one thread, a seed gives the same approximate neighbours every time.
SETTINGS = """
    SET enable_seqscan = off; SET jit = off; SET temp_buffers = '256MB';
    SET graphhash.threads = 1; SET graphhash.candidates = 16"""
EMBED = sql.SQL("""
    CREATE TEMP TABLE graphhash_embedded (id int, g labelgraph, e nodematrix({width}));
    ALTER TABLE pg_temp.graphhash_embedded ALTER e SET STORAGE main;
    INSERT INTO pg_temp.graphhash_embedded
        SELECT id, g, graph_embed(g, model) FROM pg_temp.graphhash_sample, pg_temp.graphhash_model;
    CREATE INDEX ON pg_temp.graphhash_embedded USING graphhash (e);
    ANALYZE pg_temp.graphhash_embedded (g)""")
NEAREST = sql.SQL("""
    SELECT id, e {operator} (SELECT graph_embed(%(q)s, model) FROM pg_temp.graphhash_model)
    FROM pg_temp.graphhash_embedded WHERE {condition} ORDER BY 2 LIMIT {count}""")
LABEL = """
    SELECT upper FROM unnest(%s::text[]) WITH ORDINALITY AS u (g, n),
        ged_bounds(g::labelgraph, %s, insert_cost => %s, effort => 1) ORDER BY n"""


class Lesson(NamedTuple):
    """A query, some graphs, and the fewest edits between them that the database has found."""

    query: Graph
    graphs: list[Graph]
    edits: list[float]


class Teacher:
    """It keeps a copy of the sample in temporary tables."""

    def __init__(self, conn: Connection, graphs: list[Graph], task: str) -> None:
        self.conn, self.graphs, self.task = conn, graphs, task
        self.is_subgraph = task == "subgraph"
        conn.execute(SETTINGS)
        conn.execute("CREATE TEMP TABLE graphhash_sample (id int, g labelgraph)")
        with conn.cursor().copy("COPY pg_temp.graphhash_sample FROM STDIN") as copy:
            for row in enumerate(graph.text() for graph in graphs):
                copy.write_row(row)

    def adopt(self, model: bytes, width: int) -> None:
        """Embeds the sample, for the lessons that follow."""
        self.conn.execute(
            "DROP TABLE IF EXISTS pg_temp.graphhash_model, pg_temp.graphhash_embedded"
        )
        self.conn.execute("CREATE TEMP TABLE graphhash_model (model graphmodel)")
        self.conn.execute("INSERT INTO pg_temp.graphhash_model VALUES (%s)", [model])
        self.conn.execute(EMBED.format(width=width))

    def query(self, graph: Graph, rng: Random) -> Graph:
        """What a user might search for to find this graph."""
        return pieces(graph, rng.randint(*FRAGMENT_NODES), 1, rng)[0] if self.is_subgraph else graph

    def nearest(self, query: Graph, count: int, condition: sql.SQL) -> list[tuple[Graph, float]]:
        operator = sql.SQL("@->" if self.is_subgraph else "<->")
        statement = NEAREST.format(operator=operator, condition=condition, count=count)
        rows = self.conn.execute(statement, {"q": query.text()})
        return [(self.graphs[id], distance) for id, distance in rows]

    def label(self, query: Graph, graphs: Sequence[Graph]) -> list[float]:
        arguments = [graph.text() for graph in graphs], query.text(), int(not self.is_subgraph)
        return [upper for (upper,) in self.conn.execute(LABEL, arguments)]

    def lesson(self, rng: Random) -> Lesson:
        query = self.query(rng.choice(self.graphs), rng)
        # The graphs that this leaves out are at distance 0 under any model, and teach nothing.
        differs = sql.SQL("NOT g @> %(q)s" if self.is_subgraph else "g <> %(q)s")
        copies = [
            edited(query, rng.choice(self.graphs), rng.randint(1, 4), rng)
            for _ in range(EDITED_COPIES[self.task])
        ]
        near = [graph for graph, _ in self.nearest(query, PAIRS - len(copies), differs)]
        near += rng.choices(self.graphs, k=PAIRS - len(copies) - len(near))
        graphs = [copy for copy, _ in copies] + near
        edits = self.label(query, graphs)
        for position, (_, cost) in enumerate(copies):
            edits[position] = min(edits[position], cost)
        return Lesson(query, graphs, edits)
