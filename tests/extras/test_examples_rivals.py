"""The rivals that are written from their papers, each against SQL, NetworkX, SciPy or NumPy."""

import networkx
import numpy as np
import pytest
import torch
from queries import scalar
from scipy.sparse.csgraph import laplacian
from scipy.spatial.distance import cdist
from torch_geometric.data import Data
from torch_geometric.utils import stochastic_blockmodel_graph, to_dense_adj

import graphhash
from examples import common, defences, grand, prognn, reducers, topology


@pytest.fixture(autouse=True)
def seed():
    with common.seeded(0):
        yield


@pytest.fixture
def graph():
    """Two classes, which the features hint at and most edges stay within."""
    y = torch.arange(60) // 30
    x = (torch.rand(60, 20) < torch.where(torch.arange(20) % 2 == y[:, None], 0.6, 0.1)).float()
    edges = stochastic_blockmodel_graph([30, 30], [[0.2, 0.02], [0.02, 0.2]])
    return Data(x.to_sparse(), edges, y=y, train_mask=torch.arange(60) % 3 == 0)


def test_rtd_loss_is_sqls_rtd(db):
    graphhash.register(db)
    x, z = torch.randn(40, 6), torch.randn(40, 2)
    a, b = (d / d.quantile(0.9) for d in map(reducers.distances, (x, z)))
    expected = scalar(db, "SELECT rtd(%s, %s)", x, z)
    assert float(topology.rtd_loss(a, b)) == pytest.approx(expected, rel=1e-5)
    assert topology.rtd_loss(a, a) == 0


@pytest.mark.parametrize("loss", [topology.rtd_loss, topology.signature_loss])
def test_a_topological_loss_has_the_gradient_of_finite_differences(loss):
    a = reducers.distances(torch.randn(10, 5).double())
    z = torch.randn(10, 2).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda z: loss(a, reducers.distances(z)), z)


def test_signature_loss_compares_the_edges_of_both_spanning_trees():
    x, z = torch.randn(15, 4), torch.randn(15, 2)
    x[1] = x[0]  # an edge of length 0 is still in the tree
    z[1] = z[0] + 0.3
    a, b = (d / d.max() for d in (cdist(x, x), cdist(z, z)))

    def on_tree_of(distances):
        complete = networkx.Graph()
        complete.add_weighted_edges_from((*pair, d) for pair, d in np.ndenumerate(distances))
        return np.linalg.norm([(a - b)[e] for e in networkx.minimum_spanning_tree(complete).edges])

    loss = topology.signature_loss(reducers.distances(x), reducers.distances(z))
    assert float(loss) == pytest.approx((on_tree_of(a) + on_tree_of(b)) / 2, rel=1e-5)


@pytest.mark.parametrize("method", ["TopoAE", "RTD-AE"])
def test_a_topological_autoencoder_ends_with_less_of_its_loss_than_a_plain_one(method):
    x = torch.rand(30, 3)
    loss, rows = reducers.penalty(method, x), torch.arange(30)
    ours, plain = (reducers.fit(each, x, 2, 40, 0).encode(x) for each in (method, "AE"))
    assert loss(ours, rows) < 0.8 * loss(plain, rows)


def test_grand_diffuses_by_powers_of_its_attention(graph):
    start, edges = torch.randn(60, grand.WIDTH), graph.edge_index
    attention = grand.GRAND(20, 2).attention(start, edges).detach()
    mixing = to_dense_adj(edges, edge_attr=attention)[0].T.numpy()
    np.testing.assert_allclose(mixing.sum(1), 1, rtol=1e-5)
    powers = [np.linalg.matrix_power(0.7 * np.eye(60) + 0.3 * mixing, n) for n in range(19)]
    expected = (powers[-1] + 0.1 * sum(powers[:-1])) @ start.numpy()
    found = grand.diffuse(start, edges, attention, torch.tensor(0.3), torch.tensor(0.1))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_prognn_shrinks_singular_values_and_then_weights(graph):
    weights = to_dense_adj(graph.edge_index)[0]
    u, s, vt = np.linalg.svd(weights.double())
    expected = np.clip(u * np.maximum(s - 0.015, 0) @ vt - 5e-6, 0, 1)
    np.testing.assert_allclose(prognn.shrink(weights), expected, atol=3e-6)


def test_prognn_spreads_as_a_gcn_and_smooths_by_the_normalized_laplacian(graph):
    weights, x = to_dense_adj(graph.edge_index)[0], graph.x.to_dense()
    plain = defences.plain(x, graph.edge_index)
    torch.testing.assert_close(prognn.dense(weights)(x, None), plain(x, None))
    expected = np.trace(x.T.numpy() @ laplacian(weights.numpy(), normed=True) @ x.numpy())
    assert float(prognn.roughness(weights, x @ x.T)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("fit", [grand.fit, prognn.fit])
def test_a_model_learns_the_classes_and_new_edges_do_not_retrain_it(fit, graph):
    classify = fit(graph, graph.edge_index, 40, 0)
    logits = classify(graph.edge_index)
    assert (logits.argmax(1) == graph.y).float().mean() > 0.9
    assert not classify(stochastic_blockmodel_graph([60], [[0.1]])).allclose(logits, atol=0.01)
    assert classify(graph.edge_index).equal(logits)
