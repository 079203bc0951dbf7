"""The database whose files and dump a release leaves behind."""

import numpy as np
from indexed import index_info
from queries import scalar

from graphhash import load

# A signature is laid out in one way up to width 16, in another up to 32, and in a third above.
TABLES = {
    "sorted_4": (4, "hash = sorted"),
    "sorted_24": (24, "hash = sorted"),
    "sorted_40": (40, "hash = sorted"),
    "fourier_24": (24, "hash = fourier, insert_cost = 0.5, bits = 8, seed = 3"),
}
# Each is stored in the way that its name says.
FORMS = {
    "short header": [[1, -2.5], [0.1, 3e38]],
    "edges of float32": [[-0.0, 1e-45, 1.1754944e-38, 3.4028235e38, 7.038531e-26, 1 / 3]],
    "long header": np.arange(60).reshape(20, 3) / 7,
    "compressed": np.tile([0.5, 2, -1], (400, 1)),
    "toasted": np.arange(1200).reshape(75, 16) / 8,
    "compressed and toasted": np.tile(np.arange(40), (2000, 1)),
}
# The dump alone has these.
DEPENDANTS = """
    CREATE TABLE searches (ball graph_ball, query graph_query, many nodematrix[]);
    INSERT INTO searches VALUES
        (graph_ball('[[1,2]]', 3, 0.5), graph_query('[[4]]', 1, 2), '{"[[1]]","[[2,3]]"}');
    CREATE INDEX partial ON forms USING graphhash ((matrix::nodematrix(2)))
        WHERE node_dims(matrix) = 2;
    CREATE VIEW nearest AS
        SELECT name, matrix <-> '[[1,1,1]]' AS edit, matrix @-> '[[9,9,9]]' AS subgraph
        FROM forms WHERE node_dims(matrix) = 3"""


def schema():
    """Statements that make the relations, empty."""
    yield """CREATE TABLE forms (name text, matrix nodematrix) WITH (autovacuum_enabled = off)"""
    for table, (width, options) in TABLES.items():
        columns = f"id bigint, embedding nodematrix({width})"
        yield f"CREATE TABLE {table} ({columns}) WITH (autovacuum_enabled = off)"
        yield f"CREATE INDEX {table}_index ON {table} USING graphhash (embedding) WITH ({options})"


def graphs_of(width, count, rng):
    """Graphs with values of both signs, whose nodes recur so that the files compress."""
    nodes = np.round(np.random.default_rng(width).normal(1, 1.5, (24, width)) * 8) / 8
    sizes = rng.integers(1, 10 if width < 16 else 4, count)
    return [nodes[rng.integers(len(nodes), size=size)] for size in sizes]


def fill_forms(db):
    """Returns each value's bits, with the text and the binary form that the server gives it."""
    forms = {}
    for name, values in FORMS.items():
        matrix = np.float32(values)
        storage = "extended" if "compressed" in name else "external"
        db.execute(f"ALTER TABLE forms ALTER matrix SET STORAGE {storage}")
        insert = """INSERT INTO forms VALUES (%s, %s::float8[])
                    RETURNING matrix::text, nodematrix_send(matrix)"""
        [(text, binary)] = db.execute(insert, [name, matrix.tolist()])
        forms[name] = {"bits": matrix.view("u4").tolist(), "text": text, "binary": binary.hex()}
    return forms


def fill_table(db, table):
    """Build an index, insert until it splits, vacuum, and insert again. Returns what is there."""
    (width, _), index, rng = TABLES[table], f"{table}_index", np.random.default_rng(0)
    graphs = graphs_of(width, 700, rng)
    graphs[5::97] = [None] * len(graphs[5::97])
    for first in (1, 301):  # some for the build, and some to insert
        graphs[first] = np.resize(graphs[first], (130, width))  # too many nodes for node codes
        if width > 16:
            graphs[first + 3] = np.resize(
                graphs[first + 3], (8400 // width, width)
            )  # or to quantize

    load(db, table, graphs[:150], first_id=0)
    db.execute(f"REINDEX INDEX {index}")
    built = index_info(db, index)
    load(db, table, graphs[150:650], first_id=150)
    grown = index_info(db, index)
    deleted = {id for (id,) in db.execute(f"DELETE FROM {table} WHERE id % 3 = 0 RETURNING id")}
    db.execute(f"VACUUM (INDEX_CLEANUP ON) {table}")
    vacuumed = index_info(db, index)
    load(db, table, graphs[650:], first_id=650)
    assert scalar(db, "SELECT graphhash_check(%s)", index) == len(graphs) - len(deleted)

    kept = [(id, graph) for id, graph in enumerate(graphs) if id not in deleted]
    return {
        "rows": [(id, None if graph is None else graph.tolist()) for id, graph in kept],
        "history": {"built": built, "grown": grown, "vacuumed": vacuumed},
    }
