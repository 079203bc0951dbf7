"""graph_embed without a model: its values, and what it promises of them."""

import math
import random

import models
from graphs import assorted, create_table, graph, molecules, unpack
from psycopg import sql
from queries import scalar, seconds_to_cancel

from harness.queries import require_index

MASK = 2**64 - 1


def code(label, role, first, count):
    state = 0xCBF29CE484222325
    for byte in label.encode():
        state = (state ^ byte) * 0x100000001B3 & MASK
    z = state + (role + 1) * 0x9E3779B97F4A7C15 & MASK
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ z >> 27) * 0x94D049BB133111EB & MASK
    return [1 if (z ^ z >> 31) >> bit & 1 else -1 for bit in range(first, first + count)]


def documented(text):
    labels, edges, directed = unpack(text)
    arcs = [[] for _ in labels]  # the other end, the role of the label, and the label
    for (a, b), label in edges.items():
        arcs[a].append((b, 4 if a == b else 1 + directed, label))
        if directed and a != b:
            arcs[b].append((a, 3, label))
    neighbours = [{b for b, *_ in own if b != a} for a, own in enumerate(arcs)]

    def total(vectors, length):
        return [sum(vector[i] for vector in vectors) for i in range(length)]

    def message(sender, role, label):
        codes = zip(code(labels[sender], 0, 16, 8), code(label, role, 16, 8), strict=True)
        return [160 // len(arcs[sender]) * node + 100 * edge for node, edge in codes]

    def passed_on(hearer, sender, role):
        back = hearer, {2: 3, 3: 2}.get(role, role)
        others = [message(*arc) for arc in arcs[sender] if arc[:2] != back]
        return [math.trunc(value / max(len(others), 1)) for value in total(others, 8)]

    def row(node):
        paths, cycles = models.paths_and_cycles(neighbours, node)
        c = dict(enumerate((count or 0 for count in cycles), 3))
        return [
            *(200 * sign for sign in code(labels[node], 0, 0, 10)),
            *(180 * n for n in total([code(e, role, 10, 6) for _, role, e in arcs[node]], 6)),
            *total([passed_on(node, other, role) for other, role, _ in arcs[node]], 8),
            *(int(paths[n - 1] ** 0.5 * w) for n, w in [(1, 120), (2, 200), (4, 80), (6, 120)]),
            *(320 * n for n in (c[3] + c[7], c[4] + c[8], c[5], c[6])),
        ]

    return [[value / 4096 for value in row(node)] for node in range(len(labels))]


def test_the_rows_are_those_of_the_documented_arithmetic(db):
    graphs = [*assorted(), graph(["é", "x" * 255], [(0, 1, "→")])]
    rows = "SELECT graph_embed(g)::real[] FROM unnest(%s::labelgraph[]) AS g"
    assert [m for (m,) in db.execute(rows, [graphs], binary=True)] == list(map(documented, graphs))


def test_a_graph_with_no_nodes_is_null(db):
    assert scalar(db, "SELECT graph_embed(%s)", graph(0)) is None


def test_a_renumbered_graph_is_at_exactly_0(db):
    rng, model = random.Random(1), models.molecule_model(1)
    for text in [*assorted(), *(scalar(db, "SELECT %s::labelgraph", s) for s in molecules(100))]:
        labels, edges, directed = unpack(text)
        order = rng.sample(range(len(labels)), len(labels))
        moved = [(order.index(a), order.index(b), label) for (a, b), label in edges.items()]
        pair = {"a": text, "b": graph([labels[n] for n in order], moved, directed), "m": model}
        distances = """SELECT graph_embed(%(a)s) <-> graph_embed(%(b)s),
            graph_embed(%(a)s, %(m)s::graphmodel) <-> graph_embed(%(b)s, %(m)s::graphmodel)"""
        assert db.execute(distances, pair).fetchone() == (0, 0)


def test_an_index_on_the_expression_needs_no_cast(db):
    create_table(db, [*molecules(3000), graph(0)])
    nearest = "SELECT graph_embed(g) <-> graph_embed('c1ccccc1CCNC=O') FROM t ORDER BY 1 LIMIT 10"
    expected = db.execute(nearest).fetchall()
    db.execute("CREATE INDEX ON t USING graphhash (graph_embed(g)); ANALYZE t")
    require_index(db, sql.SQL(nearest))
    assert db.execute(nearest).fetchall() == expected


def test_the_largest_hub_does_not_overflow(db):
    star = graph(65_535, [(0, leaf, "") for leaf in range(1, 65_535)])
    hub = db.execute("SELECT (graph_embed(%s)::real[])[1:1][11:16]", [star], binary=True)
    assert [abs(value) for value in hub.fetchone()[0][0]] == [65_534 * 180 / 4096] * 6


def test_long_work_can_be_cancelled(db):
    create_table(db, [graph(65_535, [(n, (n * 7 + 1) % 65_535, "") for n in range(65_535)])])
    assert seconds_to_cancel(db, "SELECT count(graph_embed(g)) FROM t, generate_series(1, 999)") < 1
