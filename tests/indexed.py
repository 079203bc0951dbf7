"""Tables with a graphhash index, and comparing their index scans with sequential ones."""

import numpy as np
from psycopg import sql

from graphhash import load
from graphhash._matrix import to_text
from harness.queries import SERIAL, plan_nodes, settings, timed

FORCED = {"enable_seqscan": "off", "enable_indexscan": "on", "enable_sort": "off", "jit": "off"}
SEQUENTIAL = SERIAL | {"enable_seqscan": "on", "enable_sort": "on"}


def random_graphs(count, seed, width=4, nodes=(1, 12), scale=1):
    """Non-negative graphs in twenty families, which every seed shares, as a model's would be."""
    families = np.random.default_rng(width).exponential(scale, size=(20, nodes[1], width))
    rng = np.random.default_rng(seed)
    sizes = rng.integers(*nodes, count, endpoint=True)
    graphs = (families[rng.integers(20), :size] for size in sizes)
    return [np.float32(graph * rng.uniform(0.7, 1.3, graph.shape)) for graph in graphs]


def literal(matrix):
    return f"'{to_text(matrix)}'::nodematrix"


def random_query(seed, **shape):
    return literal(random_graphs(1, seed, **shape)[0])


def distances_to(query, column="embedding"):
    """A distance of each kind that the index orders by."""
    return [
        f"{column} <-> {query}",
        f"{column} @-> {query}",
        f"{column} <-> graph_query({query}, 2)",
    ]


def create_table(db, graphs, width=4, table="g"):
    """A table that only the test vacuums, with the graphs numbered from 0."""
    columns = f"id bigint PRIMARY KEY, embedding nodematrix({width})"
    db.execute(f"CREATE TABLE {table} ({columns}) WITH (autovacuum_enabled = off)")
    load(db, table, graphs)


def create_indexed(db, graphs, width=4, table="g"):
    """The same, with an index whose name ends in `_index`."""
    create_table(db, graphs, width, table)
    db.execute(f"CREATE INDEX {table}_index ON {table} USING graphhash (embedding)")


def uses_index(db, statement, parameters=None):
    ours = """SELECT relname FROM pg_class JOIN pg_am ON pg_am.oid = relam
              WHERE amname = 'graphhash'"""
    names = {name for (name,) in db.execute(ours)}
    nodes = plan_nodes(db, sql.SQL(statement), parameters)
    return any(node.get("Index Name") in names for node in nodes)


def through_index(db, statement):
    with settings(db, FORCED):
        assert uses_index(db, statement)
        return timed(db, sql.SQL(statement))[0]


def sequentially(db, statement):
    with settings(db, SEQUENTIAL):
        assert not uses_index(db, statement)
        return timed(db, sql.SQL(statement))[0]


def check_search(db, *keys, where="true", limit=None, table="g"):
    """Fail unless the index answers as a sequential scan does, ties aside. Returns the ids."""
    statement = f"SELECT {', '.join(['id', *keys])} FROM {table} WHERE {where}"
    if keys:
        statement += f" ORDER BY {', '.join(keys)}"
    expected = sequentially(db, statement)
    found = through_index(db, f"{statement} LIMIT {limit or 'ALL'}")
    assert [row[1:] for row in found] == [row[1:] for row in expected[:limit]]
    assert len(set(found) & set(expected)) == len(found)
    return [row[0] for row in found]


def check_index(db, table="g", column="embedding", where="true", **shape):
    """One search of each kind, and one that returns every row. Returns how many there are."""
    query = random_query(99, **shape)
    for distance in distances_to(query, column):
        check_search(db, distance, where=where, limit=10, table=table)
    check_search(db, where=f"{where} AND {column} <@ graph_ball({query}, 15)", table=table)
    return len(check_search(db, f"{column} <-> {query}", where=where, table=table))


def last_scan(db):
    """The counters of `graphhash_last_scan`, by name."""
    [(counters,)] = db.execute("SELECT to_jsonb(s) FROM graphhash_last_scan() AS s")
    return counters


def index_info(db, index="g_index"):
    [(info,)] = db.execute("SELECT to_jsonb(i) FROM graphhash_index_info(%s) AS i", [index])
    return info
