"""ProGNN (Jin et al., 2020): a GCN learns together with a graph that is sparse and of low rank.

The graph is a dense symmetric matrix, and the constants are its authors' for Cora.
"""

import torch
from torch import Tensor
from torch.nn.functional import softshrink
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj

from examples import common
from examples.defences import Classifier, Spread, Trainer

RATE = 0.01
SPARSITY, LOW_RANK, SMOOTHNESS = 5e-4, 1.5, 0.001  # the weights of the three penalties


def dense(weights: Tensor) -> Spread:
    """Kipf and Welling's GCN, on a matrix of weights."""
    norm = (weights.sum(1, keepdim=True) + 1).rsqrt()
    return lambda messages, _: norm * (weights @ (norm * messages) + norm * messages)


def roughness(weights: Tensor, gram: Tensor) -> Tensor:
    """tr(XᵀLX) for the normalized Laplacian L, given XXᵀ."""
    degrees = weights.sum(1)
    norm = (degrees + 0.001).rsqrt()  # a node may have no edges
    return (degrees * norm**2) @ gram.diagonal() - norm @ (weights * gram) @ norm


def shrink(weights: Tensor) -> Tensor:
    """The proximal steps of the nuclear norm and of the L₁ norm, and then a clip to [0, 1]."""
    values, vectors = torch.linalg.eigh(weights)  # their sizes are the singular values
    weights = vectors * softshrink(values, RATE * LOW_RANK) @ vectors.T
    return (weights - RATE * SPARSITY).clamp(0, 1)


def learn_graph(edges: Tensor, trainer: Trainer, steps: int, train: bool) -> Spread:
    """Start from the edges. After each step on the graph, `train` takes two on the network."""
    x = trainer.graph.x.to_dense()
    gram, given = x @ x.T, to_dense_adj(edges, max_num_nodes=len(x))[0]
    weights = given.clone().requires_grad_()
    optimizer = torch.optim.SGD([weights], RATE, momentum=0.9)
    for _ in range(steps):
        symmetric = (weights + weights.T) / 2
        loss = trainer.loss(dense(symmetric)) + (symmetric - given).norm()
        loss = loss + SMOOTHNESS * roughness(symmetric, gram)
        optimizer.zero_grad()
        loss.backward(inputs=[weights])
        optimizer.step()
        weights.data = shrink(weights.data)
        if train:
            trainer.run(dense(weights.data), 2)
    return dense(weights.data)


def fit(graph: Data, edges: Tensor, epochs: int, seed: int) -> Classifier:
    """Given other edges later, it learns a graph from those too, and keeps the network as it is."""
    with common.seeded(seed):
        trainer = Trainer(graph)
        learnt = learn_graph(edges, trainer, epochs // 2, train=True)

    def classify(given: Tensor) -> Tensor:
        is_known = given.equal(edges)
        spread = learnt if is_known else learn_graph(given, trainer, epochs // 2, train=False)
        return trainer.network.classify(graph.x, spread).detach()

    return classify
