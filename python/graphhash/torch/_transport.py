"""The distance that the index searches, for training a model on it."""

import math

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor, nn

Cost = float | Tensor


class TransportDistance(nn.Module):
    """SQL's `transport_distance(graph, query, insert_cost, delete_cost)`, batched.

    With `insert_cost=0` it is `subgraph_distance`. The matching is exact, and is found on the CPU.
    The gradient is that of the matched rows' cost, which is the distance's own wherever it has one.
    A cost may be a tensor of one value, such as an `nn.Parameter`, and then has a gradient too.
    """

    def __init__(self, insert_cost: Cost = 1.0, delete_cost: Cost = 1.0) -> None:
        super().__init__()
        self.insert_cost, self.delete_cost = map(_cost, (insert_cost, delete_cost))
        self._check_costs()

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={cost}" for name, cost in self._costs().items())

    def _costs(self) -> dict[str, float]:
        costs = {"insert_cost": self.insert_cost, "delete_cost": self.delete_cost}
        return {name: c.item() if isinstance(c, Tensor) else c for name, c in costs.items()}

    def _check_costs(self) -> None:
        costs = self._costs()
        for name, cost in costs.items():
            if not 0 <= cost < math.inf:
                raise ValueError(f"{name} must be finite and at least 0, not {cost}")
        if not any(costs.values()):
            raise ValueError("insert_cost and delete_cost must not both be 0")

    def forward(
        self,
        graph: Tensor,
        query: Tensor,
        graph_mask: Tensor | None = None,
        query_mask: Tensor | None = None,
    ) -> Tensor:
        """The distances from graphs of shape (..., n, D) to queries of shape (..., m, D).

        The leading dimensions broadcast, so `graph[None]` and `query[:, None]` give all pairs.
        Pad graphs of unequal size with rows of zeros, or give masks of shape (..., n) and (..., m)
        that are true at real nodes, as PyTorch Geometric's `to_dense_batch` returns them.
        """
        self._check_costs()  # training may have moved them
        graph, query = _masked("graph", graph, graph_mask), _masked("query", query, query_mask)
        if graph.shape[-1] != query.shape[-1]:
            raise ValueError(f"graph has width {graph.shape[-1]}, but query has {query.shape[-1]}")
        excess = matched_excess(graph, query)
        cost = self.delete_cost * excess.relu() + self.insert_cost * (-excess).relu()
        return cost.sum((-2, -1))


def matched_excess(graph: Tensor, query: Tensor) -> Tensor:
    """Each row of the query, less its row of the graph. The smaller is padded with zeros."""
    nodes = max(graph.shape[-2], query.shape[-2])
    graph, query = (nn.functional.pad(m, (0, 0, 0, nodes - m.shape[-2])) for m in (graph, query))
    graph, query = torch.broadcast_tensors(graph, query)
    return query - graph.gather(-2, _matching(graph, query)[..., None].expand_as(graph))


def _cost(cost: Cost) -> Cost:
    return cost if isinstance(cost, Tensor) and cost.requires_grad else float(cost)


def _masked(name: str, matrix: Tensor, mask: Tensor | None) -> Tensor:
    """The matrix with zeros for padding, once it has been checked."""
    if matrix.dim() < 2:
        raise ValueError(f"{name} must have shape (..., nodes, width), not {tuple(matrix.shape)}")
    if mask is not None:
        if mask.shape != matrix.shape[:-1]:
            raise ValueError(
                f"{name}_mask must have shape {tuple(matrix.shape[:-1])}, not {tuple(mask.shape)}"
            )
        matrix = matrix.where(mask.bool()[..., None], 0)
    if not matrix.isfinite().all():
        place = (~matrix.isfinite()).nonzero()[0].tolist()
        raise ValueError(f"{name}{place} is NaN or infinite")
    return matrix


def _matching(graph: Tensor, query: Tensor) -> Tensor:
    """For each query row, its row of the graph.

    Unequal costs add the same amount to every matching, so the best one under L1 is best for all.
    """
    costs = torch.cdist(query.detach().cpu().double(), graph.detach().cpu().double(), p=1).numpy()
    rows = np.empty(costs.shape[:-1], np.int64)
    for pair in np.ndindex(costs.shape[:-2]):
        _, rows[pair] = linear_sum_assignment(costs[pair])
    return torch.from_numpy(rows).to(graph.device)
