"""GRAND (Chamberlain et al., 2021): features diffuse along the edges, as attention directs.

This is its linear form, whose attention is computed once, with its authors' sizes for Cora.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout
from torch_geometric.data import Data
from torch_geometric.utils import add_self_loops, softmax

from examples import common, cora
from examples.defences import Classifier, weighted_sum

WIDTH, HEADS, HEAD_WIDTH = 80, 8, 16
TIME = 18


def diffuse(
    start: Tensor, edges: Tensor, attention: Tensor, rate: Tensor, source: Tensor
) -> Tensor:
    """Follow dx/dt = rate · (A − I) x + source · start until `TIME`, in Euler's steps of 1."""
    x = start
    for _ in range(TIME):
        x = x.lerp(weighted_sum(x, edges, attention), rate) + source * start
    return x


class GRAND(nn.Module):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.encode, self.decode = nn.Linear(inputs, WIDTH), nn.Linear(WIDTH, classes)
        self.keys, self.queries = (nn.Linear(WIDTH, HEADS * HEAD_WIDTH) for _ in range(2))
        self.rate, self.source = (nn.Parameter(torch.zeros(())) for _ in range(2))

    def attention(self, x: Tensor, edges: Tensor) -> Tensor:
        """Scaled dot products, as shares of each target's edges, averaged over the heads."""
        terms = self.keys(x).index_select(0, edges[0]) * self.queries(x).index_select(0, edges[1])
        scores = terms.view(-1, HEADS, HEAD_WIDTH).sum(2) / math.sqrt(HEAD_WIDTH)
        return softmax(scores, edges[1], num_nodes=len(x)).mean(1)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        kept = dropout(x.values(), 0.5, self.training)
        x = self.encode(torch.sparse_coo_tensor(x.indices(), kept, x.shape, check_invariants=False))
        edges = add_self_loops(edges, num_nodes=len(x))[0]
        x = diffuse(x, edges, self.attention(x, edges), self.rate.sigmoid(), self.source)
        return self.decode(x.relu())


def fit(graph: Data, edges: Tensor, epochs: int, seed: int) -> Classifier:
    """It takes half the epochs of a GCN, which by default is its authors' 100."""
    task = cora.Classification(graph)
    with common.seeded(seed):
        network = GRAND(graph.num_features, task.outputs)
        optimizer = torch.optim.Adamax(network.parameters(), 0.023, weight_decay=0.005)
        for _ in range(epochs // 2):
            optimizer.zero_grad()
            task.loss(network(graph.x, edges), graph).backward()
            optimizer.step()
    network.eval().requires_grad_(False)
    return lambda edges: network(graph.x, edges)
