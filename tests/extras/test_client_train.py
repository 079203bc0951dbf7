"""`graphhash train`."""

import random

import pytest
from commands import graphhash
from graphs import create_table, graph, molecules, random_graphs
from psycopg import sql
from queries import scalar

from graphhash._plain import Graph
from graphhash._train import pieces, sample
from graphhash.torch import GraphModel


def train(db, *flags):
    return graphhash(db, "train", "--table=t", "--pairs=1000", *flags)


def test_a_seed_gives_one_model_whatever_the_order_of_the_rows(db, tmp_path):
    create_table(db, molecules(300))
    assert train(db, f"--out={tmp_path / 'a'}", "--install=A model") is None
    db.execute("UPDATE t SET id = -id WHERE id % 2 = 1")
    assert train(db, f"--out={tmp_path / 'b'}") is None
    assert train(db, f"--out={tmp_path / 'c'}", "--seed=1") is None
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b == scalar(db, 'SELECT "A model"()::bytea') != c


def test_training_brings_distances_near_the_true_ones(db, capsys):
    graphs = [g for g in random_graphs(500, 1, directed=False) if Graph.of(g).nodes]
    create_table(db, graphs[:400])
    create_table(db, graphs[400:], "unseen")
    assert train(db, "--install=m", "--pairs=10000") is None
    assert "held-out" in capsys.readouterr().out
    error = """SELECT avg(abs(ged(a.g, b.g) - (graph_embed(a.g, m) <-> graph_embed(b.g, m))))
               FROM unseen AS a, unseen AS b, coalesce(%s::graphmodel, m()) AS m"""
    untrained = GraphModel.from_bytes(scalar(db, "SELECT m()::bytea"))
    untrained = GraphModel(untrained.node_labels, untrained.edge_labels).to_bytes()
    assert scalar(db, error, None) < min(1.5, scalar(db, error, untrained) / 3)


@pytest.mark.parametrize("task", ["edit", "subgraph"])
def test_large_directed_graphs_in_an_extension_off_the_search_path(db, task):
    rng = random.Random(1)
    edges = [[(rng.randrange(n), n, "e") for n in range(1, 500)] for _ in range(25)]
    create_table(db, [graph(rng.choices("abc", k=500), e, True) for e in edges] + [graph(0), None])
    db.execute('CREATE SCHEMA "x y"; ALTER EXTENSION graphhash SET SCHEMA "x y"')
    assert train(db, f"--task={task}", "--install=m") is None
    assert scalar(db, 'SELECT task FROM "x y".graphmodel_info(m())') == task


def test_nothing_that_is_held_out_is_trained_on(db, monkeypatch):
    monkeypatch.setattr(sample, "SIZE", 150)
    create_table(db, [*molecules(100), "OCC", "CCO", "C(O)C"] * 3)
    found = sample.read(db, *map(sql.Identifier, "tg"), 0)
    texts = [g.text() for g in found.graphs + found.held_out]
    distinct = "SELECT count(DISTINCT graph_fingerprint(g)) FROM unnest(%s::labelgraph[]) AS g"
    assert (len(found.held_out), len(texts), scalar(db, distinct, texts)) == (10, 101, 101)


def test_pieces_are_contained_and_edits_cost_no_more_than_they_say(db):
    rng = random.Random(1)
    for whole in filter(lambda g: g.nodes, map(Graph.of, random_graphs(200, 1))):
        [piece] = pieces.pieces(whole, 3, 1, rng)
        copy, cost = pieces.edited(whole, whole, rng.randint(1, 3), rng)
        graphs = {"g": whole.text(), "piece": piece.text(), "copy": copy.text()}
        holds = "SELECT %(g)s::labelgraph @> %(piece)s::labelgraph, ged(%(g)s, %(copy)s)"
        [(contains, edits)] = db.execute(holds, graphs)
        assert contains and len(piece.nodes) == min(3, len(whole.nodes)) and edits <= cost


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give --out FILE or --install NAME"),
        (["--out=/no/such/folder/m"], "a folder that exists"),
        (["--install=taken"], 'function "taken" already exists'),
        (["--install=m", "--column=id"], 'the column "id" has the type'),
        (["--install=m"], "needs 20 different graphs, but the table has 19"),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(db, capsys, flags, message):
    create_table(db, molecules(19) * 2)
    db.execute("CREATE FUNCTION taken() RETURNS int RETURN 1")
    assert message in train(db, *flags)
    assert "Training" not in capsys.readouterr().err
    assert scalar(db, "SELECT to_regproc('m')") is None


def test_graphs_need_no_edges_but_must_be_of_one_kind(db):
    create_table(db, [graph(n) for n in range(1, 25)])
    assert train(db, "--install=m") is None
    db.execute("INSERT INTO t VALUES (99, %s)", [graph(1, directed=True)])
    assert "both directed and undirected" in train(db, "--install=n")
