"""The matrices, and their indexes, in the database that a release leaves behind."""

import numpy as np

from graphhash import load
from releases.history import live_through

# A signature is laid out in one way up to width 16, in another up to 32, and in a third above.
# The regions of width 200 fill several directory pages. Those of 1,040 are too wide for covers, and
# their coordinates share sums.
TABLES = {
    "sorted_4": (4, "hash = sorted"),
    "sorted_24": (24, "hash = sorted"),
    "sorted_40": (40, "hash = sorted"),
    "sorted_200": (200, "hash = sorted"),
    "sorted_1040": (1040, "hash = sorted"),
    "learned_24": (24, "hash = fourier, form = learned, bits = 4, seed = 3"),
    "plain_24": (24, "hash = fourier, form = plain, insert_cost = 0.5, bits = 8, seed = 3"),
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
    """Graphs with values of both signs, whose nodes recur or are sparse so that files compress."""
    nodes = np.round(np.random.default_rng(width).normal(1, 1.5, (24, width)) * 8) / 8
    if width > 64:
        nodes[np.abs(nodes - 1) < 2.5] = 0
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
    (width, _), rng = TABLES[table], np.random.default_rng(0)
    graphs = graphs_of(width, 1400 if width == 200 else 700, rng)
    graphs[5::97] = [None] * len(graphs[5::97])
    for first in (1, 301):  # some for the build, and some to insert
        if width < 64:
            graphs[first] = np.resize(graphs[first], (130, width))  # too many nodes for node codes
        if width > 16:
            graphs[first + 3] = np.resize(
                graphs[first + 3], (8400 // width, width)
            )  # a long record

    def insert(first, stop):
        load(db, table, graphs[first:stop], first_id=first)

    kept, history = live_through(db, table, len(graphs), insert)
    rows = [(id, None if graphs[id] is None else graphs[id].tolist()) for id in kept]
    return {"rows": rows, "history": history}
