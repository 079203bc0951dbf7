"""GraphModel, the PyTorch twin of graph_embed."""

import models
import networkx as nx
import numpy as np
import pytest
import torch
from graphs import molecules
from queries import scalar
from test_embed_trained import assorted, embedded

import graphhash
from graphhash.torch import TransportDistance
from graphhash.torch.model import GraphModel

TASKS = pytest.mark.parametrize("task", ["edit", "subgraph"])


def as_stored(db, graphs):
    return scalar(db, "SELECT %s::labelgraph[]::text[]", graphs)


@TASKS
def test_an_exported_model_gives_the_twins_rows(db, task):
    torch.manual_seed(1)
    graphs = as_stored(db, assorted() + molecules(200))
    model = GraphModel(["a", "C", "N", "é"], "x-:", task, width=20)
    inputs = model.prepare(graphs)
    model.centre(inputs)
    served = np.vstack(embedded(db, graphs, model.to_bytes()))
    assert np.abs(model.rows(inputs).detach().numpy() - served).max() < 0.02 * served.max()
    assert np.array_equal(model.eval().rows(inputs).numpy(), served)


@TASKS
def test_weights_that_have_grown_wild_still_export(db, task):
    torch.manual_seed(2)
    model = GraphModel("a", "x", task).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=30)
    served = np.vstack(embedded(db, assorted(), model.to_bytes()))
    assert np.array_equal(model.rows(model.prepare(assorted())).numpy(), served)
    torch.nn.init.constant_(model.biases, torch.nan)
    with pytest.raises(ValueError, match="NaN"):
        model.to_bytes()


@TASKS
def test_a_file_is_read_back(task):
    tensors = models.random_tensors(3, task)
    model = GraphModel.from_bytes(models.model_file(tensors, f"1 {task}"))
    expected = np.vstack([models.embed(g, tensors, task) for g in assorted()])
    assert np.array_equal(model.rows(model.prepare(assorted())).numpy(), expected)
    assert GraphModel.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_a_batch_suits_the_transport_distance_and_every_parameter_learns(db):
    torch.manual_seed(4)
    networks = [nx.path_graph(5), nx.petersen_graph(), nx.gn_graph(7, seed=1)]
    model = GraphModel([""], [""])
    rows = model(model.prepare(networks))
    distances = TransportDistance()(rows[1:], rows[0])
    served = "SELECT graph_embed(%s, %s::graphmodel) <-> graph_embed(%s, %s::graphmodel)"
    first, *others = map(graphhash.labelgraph, networks)
    expected = [scalar(db, served, g, model.to_bytes(), first, model.to_bytes()) for g in others]
    assert distances.tolist() == pytest.approx(expected, rel=0.01)
    distances.sum().backward()
    assert all(parameter.grad.any() for parameter in model.parameters())


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: GraphModel("C", "-").prepare(["CCO"]), "have the server cast it"),
        (
            lambda: GraphModel("C", "-").prepare(['{"nodes": 2, "edges": []}']),
            "labelgraph's output",
        ),
        (lambda: GraphModel("C", "-", "nearest"), "task must be"),
        (lambda: GraphModel("C", "-", hidden=40), "multiple of 16"),
        (lambda: GraphModel("C", "-", layers=9), "from 1 to 8"),
        (lambda: GraphModel([6, 7], "-"), "a label is text"),
        (lambda: GraphModel.from_bytes(b"\x80\x04."), "not a graphmodel"),
        (
            lambda: GraphModel.from_bytes(models.model_file(models.random_tensors(1), "2 edit")),
            "kind",
        ),
    ],
)
def test_a_mistake_is_named(attempt, words):
    with pytest.raises(ValueError, match=words):
        attempt()
