"""TransportDistance against SQL's distances, and its gradient against their differences."""

import itertools

import numpy as np
import pytest
import torch
from torch_geometric.utils import to_dense_batch

import graphhash
from graphhash.torch import TransportDistance

COSTS = [(1, 1), (0, 1), (1, 0), (0.3, 2.5), (1e-3, 1e3)]


@pytest.fixture
def in_sql(db):
    graphhash.register(db)
    statement = "SELECT graph_edit_distance(%s, %s, %s, %s)"
    return lambda *arguments: db.execute(statement, arguments).fetchone()[0]


def ragged(sizes, width=5):
    """Matrices, and the same as a batch whose padding is NaN, with its mask."""
    matrices = [torch.randn(size, width) for size in sizes]
    batch = torch.arange(len(sizes)).repeat_interleave(torch.tensor(sizes))
    return matrices, *to_dense_batch(torch.cat(matrices), batch, fill_value=torch.nan)


@pytest.mark.parametrize("costs", COSTS)
def test_all_pairs_of_ragged_graphs_equal_sql(in_sql, costs):
    torch.manual_seed(0)
    graphs, graph, graph_mask = ragged([1, 2, 7, 30, 12])
    queries, query, query_mask = ragged([9, 1, 7, 17])
    found = TransportDistance(*costs)(graph, query[:, None], graph_mask, query_mask[:, None])
    expected = [[in_sql(c, q, *costs) for c in graphs] for q in queries]
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("costs", COSTS)
def test_ties_and_tiny_gaps_between_large_values_equal_sql(in_sql, costs):
    torch.manual_seed(1)
    for offset, (n, m) in itertools.product([0, 1e7], [(6, 6), (3, 8), (8, 3)]):
        graph, query = (torch.randint(3, (size, 4)).float() + offset for size in (n, m))
        found = TransportDistance(*costs)(graph, query)
        assert found.item() == pytest.approx(in_sql(graph, query, *costs), rel=1e-5)


def test_subgraph_distance_is_zero_only_from_a_graph_to_its_part():
    torch.manual_seed(2)
    graph = torch.rand(20, 8)
    part = graph[torch.randperm(20)[:9]] * 0.999
    assert TransportDistance(insert_cost=0)(graph, part) == 0
    assert TransportDistance(insert_cost=0)(part, graph) > 1


@pytest.mark.parametrize("costs", COSTS[:4])
@pytest.mark.parametrize("sizes", [(3, 5), (5, 3)])
def test_the_gradient_equals_differences_of_sql(in_sql, costs, sizes):
    torch.manual_seed(3)
    pair = [torch.randn(size, 3, requires_grad=True) for size in sizes]
    TransportDistance(*costs)(*pair).backward()
    for side, matrix in enumerate(pair):
        for place in np.ndindex(matrix.shape):
            ends = []
            for step in (1e-3, -1e-3):
                moved = [m.detach().clone() for m in pair]
                moved[side][place] += step
                ends.append(in_sql(*moved, *costs))
            assert matrix.grad[place].item() == pytest.approx((ends[0] - ends[1]) / 2e-3, abs=5e-3)


def test_the_gradient_of_a_broadcast_batch_is_right_and_leaves_padding_alone():
    torch.manual_seed(4)
    _, graph, graph_mask = ragged([2, 4, 3], width=3)
    _, query, query_mask = ragged([5, 1], width=3)
    inputs = [m.double().requires_grad_() for m in (graph, query[:, None])]

    def distances(graph, query):
        return TransportDistance(0.5, 2)(graph, query, graph_mask, query_mask[:, None])

    assert torch.autograd.gradcheck(distances, inputs)


def test_empty_batches_and_half_precision():
    assert TransportDistance()(torch.ones(0, 3, 2), torch.ones(4, 2)).shape == (0,)
    assert TransportDistance()(torch.ones(3, 2).bfloat16(), torch.ones(1, 2).bfloat16()) == 4


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ((-1, 1), "insert_cost must be finite and at least 0, not -1"),
        ((1, float("nan")), "delete_cost must be finite"),
        ((float("inf"), 1), "insert_cost must be finite"),
        ((0, 0), "must not both be 0"),
    ],
)
def test_bad_costs_are_refused(costs, message):
    with pytest.raises(ValueError, match=message):
        TransportDistance(*costs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([torch.ones(3), torch.ones(1, 3)], r"graph must have shape .* not \(3,\)"),
        ([torch.ones(2, 1), torch.ones(2, 3)], "graph has width 1, but query has 3"),
        ([torch.ones(1, 2), torch.tensor([[0, torch.inf]])], r"query\[0, 1\] is NaN or infinite"),
        ([torch.ones(4, 2, 3), torch.ones(2, 3), torch.ones(2)], r"graph_mask .* shape \(4, 2\)"),
    ],
)
def test_bad_tensors_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        TransportDistance()(*arguments)


def test_a_cost_that_is_a_parameter_is_trained():
    distance = TransportDistance(insert_cost=torch.nn.Parameter(torch.tensor(2.0)))
    graph, query = torch.tensor([[4.0, 0]]), torch.tensor([[1.0, 5]])
    value = distance(graph, query)
    value.backward()
    [cost] = distance.parameters()
    assert (value.item(), cost.grad.item()) == (2 * 3 + 5, 3)
    torch.optim.SGD([cost], lr=1).step()
    with pytest.raises(ValueError, match="insert_cost must be finite and at least 0, not -1"):
        distance(graph, query)
