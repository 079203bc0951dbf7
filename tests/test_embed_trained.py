"""graph_embed with a model: its values, and what it promises of them."""

import json
import random

import models
import numpy as np
import pytest
from graphs import assorted, clique, create_table, cycle, graph, molecules
from queries import buffers_read, scalar, seconds_to_cancel


def embedded(db, graphs, file):
    rows = "SELECT graph_embed(g, %s::graphmodel)::real[] FROM unnest(%s::labelgraph[]) AS g"
    return [matrix for (matrix,) in db.execute(rows, [file, graphs], binary=True)]


@pytest.mark.parametrize("task", ["edit", "subgraph"])
@pytest.mark.parametrize("sizes", [{}, {"hidden": 48, "width": 33, "layers": 2}, {"gain": 12}])
def test_the_rows_are_those_of_the_documented_arithmetic(db, task, sizes):
    tensors, graphs = models.random_tensors(1, task, **sizes), assorted()
    found = embedded(db, graphs, models.model_file(tensors, f"1 {task}"))
    assert found == [models.embed(g, tensors, task) for g in graphs]


def test_the_most_extreme_numbers_neither_wrap_nor_lose_anything(db):
    tensors, rng = models.random_tensors(2), np.random.default_rng(2)
    for name in "nodes", "edges", "directions", "relays", "biases":
        tensors[name] = rng.choice([-32768, 32767], tensors[name].shape).astype("<i2")
    tensors["readout"][:2] = 0
    tensors["readout"][:2, :8] = [[63 * 512], [-63 * 512]]
    graphs = [*assorted(), scalar(db, "SELECT %s::labelgraph::text", clique(66))]
    found = embedded(db, graphs[:-1], models.model_file(tensors))
    assert found == [models.embed(g, tensors) for g in graphs[:-1]]
    # In a large clique every count of paths is at its limit.
    assert embedded(db, graphs[-1:], models.model_file(tensors))[0][0][:2] == [504, -504]


def test_a_graph_with_no_nodes_is_null(db):
    assert embedded(db, [graph(0)], models.random_model(1)) == [None]


def test_all_unknown_labels_are_one_label_unlike_the_known_ones(db):
    pairs = [("a", "x"), ("p", "x"), ("é", "x"), ("a", "p"), ("a", "a")]
    graphs = [graph([node, "a"], [(0, 1, edge)]) for node, edge in pairs]
    known, node, other_node, edge, other_edge = embedded(db, graphs, models.random_model(1))
    assert known != node == other_node
    assert known != edge == other_edge


@pytest.mark.parametrize("gain", [1, 12])
def test_a_subgraph_model_never_misses(db, gain):
    rng, pairs = random.Random(3), []
    for text in assorted() * 5:
        form = json.loads(text)
        count = len(form["nodes"])
        kept = rng.sample(range(count), rng.randint((count + 1) // 2, count))
        edges = [
            (kept.index(a), kept.index(b), label)
            for a, b, label in form["edges"]
            if a in kept and b in kept and rng.random() < 0.9
        ]
        pairs.append((text, graph([form["nodes"][n] for n in kept], edges, form["directed"])))
    models.install(db, "m", models.random_model(3, "subgraph", gain=gain))
    distances = """SELECT max(graph_embed(g, m()) @-> graph_embed(q, m())),
                          avg((graph_embed(q, m()) @-> graph_embed(g, m()) > 0)::int)
                   FROM unnest(%s::labelgraph[], %s::labelgraph[]) AS t (g, q)"""
    [(forth, back)] = db.execute(distances, [list(side) for side in zip(*pairs, strict=True)])
    assert forth == 0
    assert back > 0.5


def test_the_index_finds_every_molecule_that_contains_a_fragment_at_distance_0(db):
    create_table(db, molecules(1000))
    models.install(db, "m", models.molecule_model(4, "subgraph", width=16))
    db.execute(
        "ALTER TABLE t ADD e nodematrix(16) GENERATED ALWAYS AS (graph_embed(g, m())) STORED"
    )
    db.execute("CREATE INDEX ON t USING graphhash (e); SET enable_seqscan = off")
    near = "SELECT id FROM t WHERE e <@ graph_ball(graph_embed(%s, m()), 0, insert_cost => 0)"
    for query in "FC(F)(F)c1ccccc1", "S(=O)(=O)N", "C1CC1":
        true = set(db.execute("SELECT id FROM t WHERE g @> %s::labelgraph", [query]))
        assert set() < true <= set(db.execute(near, [query]))


def test_each_row_may_have_its_own_model(db):
    tensors = [models.random_tensors(seed, hidden=16 * (1 + seed % 2)) for seed in range(4)]
    order, g = [0, 0, 2, 1, 3, 3, 0], assorted()[1]
    files = [models.model_file(tensors[n]) for n in order]
    expected = [(models.embed(g, tensors[n]),) for n in order]
    db.execute("CREATE TABLE files (n serial, file bytea, plain graphmodel, packed graphmodel)")
    db.execute("ALTER TABLE files ALTER packed SET STORAGE main")
    db.execute(
        "INSERT INTO files SELECT n, f, f, f FROM unnest(%s) WITH ORDINALITY t (f, n)", [files]
    )
    for model in "file::graphmodel", "plain", "packed":
        rows = f"SELECT graph_embed(%s, {model})::real[] FROM files ORDER BY n"
        assert db.execute(rows, [g], binary=True).fetchall() == expected


def test_a_stored_model_is_fetched_once_for_a_statement(db):
    create_table(db, molecules(500))
    db.execute("CREATE TABLE models AS SELECT %s::graphmodel AS model", [models.molecule_model(1)])
    rows = "SELECT count(graph_embed(g, (TABLE models))) FROM t"
    assert buffers_read(db, rows) < buffers_read(db, "SELECT count(g) FROM t") + 20


def test_the_largest_graph_has_rows(db):
    size = "SELECT node_count(graph_embed(%s, %s::graphmodel))"
    assert scalar(db, size, cycle(65_535), models.random_model(1)) == 65_535


def test_long_work_can_be_cancelled(db):
    create_table(db, [cycle(65_535)])
    models.install(db, "m", models.random_model(1, hidden=128, layers=8, width=256))
    assert seconds_to_cancel(db, "SELECT node_count(graph_embed(g, m())) FROM t") < 1
