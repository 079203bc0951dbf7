"""A two-layer GCN, and two ways for it to distrust the edges that it is given."""

from collections.abc import Callable

import torch
from scipy.sparse.linalg import svds
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, normalize
from torch_geometric.data import Data
from torch_geometric.nn import SimpleConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import degree, scatter, to_scipy_sparse_matrix

from examples import common
from examples.cora import products

# Mixes each node's message with its neighbours'. The second layer also gives its own input.
Spread = Callable[[Tensor, Tensor | None], Tensor]
Classifier = Callable[[Tensor], Tensor]  # from the edges to the logits of all nodes

RANK = 50
LEAST_SIMILARITY = 0.1

weighted_sum = SimpleConv("sum")


def plain(x: Tensor, edges: Tensor, weights: Tensor | None = None) -> Spread:
    """Kipf and Welling's GCN."""
    edges, weights = gcn_norm(edges, weights, len(x))
    return lambda messages, _: weighted_sum(messages, edges, weights)


def low_rank(x: Tensor, edges: Tensor) -> Spread:
    """SVD-GCN (Entezari et al., 2020): a GCN on the adjacency's best approximation of low rank."""
    adjacency = to_scipy_sparse_matrix(edges, num_nodes=len(x))
    u, s, vt = (torch.tensor(part.copy()) for part in svds(adjacency, RANK, rng=0))
    u = u * s
    norm = (u @ vt.sum(1, keepdim=True) + 1).clamp(min=1).rsqrt()  # a degree may be negative here
    return lambda messages, _: norm * (u @ (vt @ (norm * messages)) + norm * messages)


def guarded(x: Tensor, edges: Tensor) -> Spread:
    """GNNGuard (Zhang and Zitnik, 2020): weigh an edge by the likeness of its ends, or cut it."""
    targets, loops = edges[1], torch.arange(len(x)).expand(2, -1)

    def trust(features: Tensor) -> Tensor:
        similarity = products(normalize(features), edges)
        similarity = similarity * (similarity >= LEAST_SIMILARITY)
        kept = degree(targets[similarity > 0], len(x))
        total = scatter(similarity, targets, dim_size=len(x)).clamp(min=LEAST_SIMILARITY)
        return torch.cat([similarity * (kept / (kept + 1) / total)[targets], 1 / (kept + 1)])

    looped, first = torch.cat([edges, loops], 1), trust(x.to_dense())

    def spread(messages: Tensor, hidden: Tensor | None) -> Tensor:
        weights = first if hidden is None else (first + trust(hidden.detach())) / 2
        return weighted_sum(messages, looped, weights)

    return spread


class GCN(nn.Module):
    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(inputs, 16), nn.Linear(16, classes)

    def classify(self, x: Tensor, spread: Spread) -> Tensor:
        hidden = spread(self.first(x), None).relu()
        return spread(self.second(dropout(hidden, 0.5, self.training)), hidden)

    def forward(self, x: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
        """The undefended network, in the form that PyG's attacks call."""
        return self.classify(x, plain(x, edges, weights))


class Trainer:
    """A new GCN, whose training can go on over changing edges."""

    def __init__(self, graph: Data) -> None:
        self.graph, self.network = graph, GCN(graph.num_features, int(graph.y.max()) + 1)
        self.optimizer = torch.optim.Adam(self.network.parameters(), 0.01, weight_decay=5e-4)

    def loss(self, spread: Spread) -> Tensor:
        logits, known = self.network.classify(self.graph.x, spread), self.graph.train_mask
        return cross_entropy(logits[known], self.graph.y[known])

    def run(self, spread: Spread, epochs: int) -> GCN:
        self.network.train()
        for _ in range(epochs):
            self.optimizer.zero_grad()
            self.loss(spread).backward()
            self.optimizer.step()
        return self.network.eval()


def trained(graph: Data, spread: Spread, epochs: int, seed: int) -> GCN:
    """With one seed, networks differ only by their edges."""
    with common.seeded(seed):
        return Trainer(graph).run(spread, epochs).requires_grad_(False)


def fit(
    defence: Callable[[Tensor, Tensor], Spread], graph: Data, edges: Tensor, epochs: int, seed: int
) -> Classifier:
    network = trained(graph, defence(graph.x, edges), epochs, seed)
    return lambda edges: network.classify(graph.x, defence(graph.x, edges))
