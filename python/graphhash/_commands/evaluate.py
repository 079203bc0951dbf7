"""Measure a column of embeddings against the true answers from a column of graphs."""

import argparse

from psycopg import sql

from graphhash import _names
from graphhash._commands.common import add_graph_flags, between, connect
from graphhash._evaluate import Trial, evaluate


def add_flags(command: argparse.ArgumentParser) -> None:
    add_graph_flags(command)
    add = command.add_argument
    add("--embedding", default="embedding", metavar="NAME", help="its nodematrix column")
    add("--queries-from", metavar="NAME", help="a table of queries, with the same two columns")
    add("--queries", type=between(int, 1), default=100, metavar="N", help="(default: 100)")
    add("--k", type=between(int, 1, 10_000), default=10, metavar="N", help="(default: 10)")
    add(
        "--recall",
        type=between(float, 0.01, 1),
        default=0.95,
        metavar="SHARE",
        help="the recall to find a radius for (default: 0.95)",
    )
    add(
        "--timeout",
        type=between(float, 0.001, 10**6),
        default=10.0,
        metavar="SECONDS",
        help="leave out a query if one of its searches takes longer (default: 10)",
    )


def run(
    dsn: str,
    table: str,
    column: str,
    task: str,
    seed: int,
    embedding: str,
    queries_from: str | None,
    queries: int,
    k: int,
    recall: float,
    timeout: float,
) -> None:
    rows, source = (sql.Identifier(*_names.parts(name)) for name in (table, queries_from or table))
    graphs, embeddings = sql.Identifier(column), sql.Identifier(embedding)
    with connect(dsn) as conn:
        _names.see_extension(conn)
        for relation in (rows, source):
            _names.require_type(conn, relation, graphs, "labelgraph")
            _names.require_type(conn, relation, embeddings, "nodematrix")
        conn.execute("SET graphhash.candidates = 0; SET jit = off")
        trial = Trial(conn, rows, graphs, embeddings, task == "subgraph", k)
        print(*evaluate(trial, source, queries, recall, seed, timeout), sep="\n")
