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

from examples.cora import products

# Mixes each node's message with its neighbours'. The second layer also gives its own input.
Spread = Callable[[Tensor, Tensor | None], Tensor]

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


DEFENCES: dict[str, Callable[[Tensor, Tensor], Spread]] = {
    "GCN": plain,
    "SVD-GCN": low_rank,
    "GNNGuard": guarded,
}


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


def trained(graph: Data, spread: Spread, epochs: int, seed: int) -> GCN:
    """With one seed, networks differ only by their edges."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = GCN(graph.num_features, int(graph.y.max()) + 1)
        optimizer = torch.optim.Adam(network.parameters(), 0.01, weight_decay=5e-4)
        for _ in range(epochs):
            optimizer.zero_grad()
            logits = network.classify(graph.x, spread)
            cross_entropy(logits[graph.train_mask], graph.y[graph.train_mask]).backward()
            optimizer.step()
    return network.eval().requires_grad_(False)
