"""Cora, and the NSA paper's four networks and two tasks on it (its Appendix N)."""

import argparse
from collections.abc import Iterator
from itertools import pairwise

import networkx
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus
from torch_geometric.data import Data
from torch_geometric.io import read_planetoid_data
from torch_geometric.nn import GATConv, GCNConv, SimpleConv
from torch_geometric.transforms import RandomLinkSplit
from torch_geometric.utils import to_networkx

from examples import common

ARCHITECTURES = ("GCN", "GraphSAGE", "GAT", "ClusterGCN")
CLUSTERS = 8


def read(options: argparse.Namespace) -> Data:
    """PyG's `Planetoid`, without the cache that it would write into the data folder."""
    graph = read_planetoid_data(str(common.data_file(options, "cora/raw")), "cora")
    graph.x = graph.x.to_sparse()  # 1% of the features are not 0
    return graph


def smallest_subjects(graph: Data, count: int) -> Data:
    """The papers of that many subjects, those with the fewest, and the citations among them."""
    subjects = graph.y.bincount().argsort(stable=True)[:count]
    part = graph.subgraph(torch.isin(graph.y, subjects).nonzero()[:, 0])
    part.x, part.y = part.x.coalesce(), part.y.unique(return_inverse=True)[1]
    return part


class SAGEConv(nn.Module):
    """PyG's `SAGEConv` with the linear map before the mean, so that its input can be sparse."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own, self.others = nn.Linear(inputs, outputs), nn.Linear(inputs, outputs, bias=False)
        self.mean = SimpleConv("mean")

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        return self.own(x) + self.mean(self.others(x), edges)


class Network(nn.Module):
    def __init__(self, architecture: str, inputs: int, outputs: int, layers: int = 4) -> None:
        super().__init__()
        self.architecture = architecture
        widths = [inputs, *[64 if architecture == "GAT" else 128] * (layers - 1), outputs]
        self.layers = nn.ModuleList(self.layer(*shape) for shape in pairwise(widths))

    def layer(self, inputs: int, outputs: int) -> nn.Module:
        if self.architecture == "GAT":
            heads = 8 if outputs % 8 == 0 else 1
            return GATConv(inputs, outputs // heads, heads)
        return (SAGEConv if self.architecture == "GraphSAGE" else GCNConv)(inputs, outputs)

    def forward(self, graph: Data) -> list[Tensor]:
        """The output of every layer, after its activation if it has one."""
        outputs = [graph.x]
        for layer in self.layers:
            output = layer(outputs[-1], graph.edge_index)
            outputs.append(output if layer is self.layers[-1] else output.relu())
        return outputs[1:]


class Classification:
    """Name each paper's subject, from the labels of the 140 in the training set."""

    def __init__(self, graph: Data) -> None:
        self.graph, self.outputs = graph, int(graph.y.max()) + 1

    def loss(self, output: Tensor, part: Data) -> Tensor:
        losses = cross_entropy(output, part.y, reduction="none")
        return losses[part.train_mask].sum() / self.graph.train_mask.sum()

    def score(self, output: Tensor) -> float:
        """Test accuracy."""
        return float((output.argmax(1) == self.graph.y)[self.graph.test_mask].float().mean())


class LinkPrediction:
    """Tell citations from other pairs by inner products. A tenth of the edges are held out."""

    def __init__(self, graph: Data, outputs: int = 128) -> None:
        split = RandomLinkSplit(num_val=0, num_test=0.1, is_undirected=True, split_labels=True)
        training, _, test = split(Data(edge_index=graph.edge_index, num_nodes=graph.num_nodes))
        self.graph, self.outputs = Data(graph.x, training.edge_index), outputs
        self.links, self.others = test.pos_edge_label_index, test.neg_edge_label_index

    def loss(self, output: Tensor, part: Data) -> Tensor:
        links = part.edge_index[:, part.edge_index[0] < part.edge_index[1]]
        others = torch.randint_like(links, len(output))
        losses = softplus(-products(output, links)) + softplus(products(output, others))
        return losses.sum() / self.graph.num_edges

    def score(self, output: Tensor) -> float:
        """ROC-AUC: how often a held-out link scores above a pair that is not one."""
        margins = products(output, self.links)[:, None] - products(output, self.others)
        return float(margins.detach().sign().mean() + 1) / 2


Task = Classification | LinkPrediction


def products(output: Tensor, pairs: Tensor) -> Tensor:
    return (output.index_select(0, pairs[0]) * output.index_select(0, pairs[1])).sum(1)


def clusters(graph: Data) -> list[Data]:
    """ClusterGCN's subgraphs: Louvain's communities, packed into parts of about one size."""
    communities = networkx.community.louvain_communities(to_networkx(graph, to_undirected=True))
    parts: list[list[int]] = [[] for _ in range(CLUSTERS)]
    for community in sorted(communities, key=len, reverse=True):
        min(parts, key=len).extend(sorted(community))
    return [graph.subgraph(torch.tensor(part)) for part in parts if part]


def train(network: Network, task: Task, epochs: int) -> Iterator[int]:
    """Yield the number of each epoch, from 1, once it is over."""
    parts = clusters(task.graph) if network.architecture == "ClusterGCN" else [task.graph]
    optimizer = torch.optim.Adam(network.parameters(), 0.001, fused=True)
    for epoch in range(1, epochs + 1):
        for number in torch.randperm(len(parts)):
            optimizer.zero_grad()
            task.loss(network(parts[number])[-1], parts[number]).backward()
            optimizer.step()
        yield epoch


def trained(architecture: str, task: Task, epochs: int, layers: int = 4) -> Network:
    network = Network(architecture, task.graph.num_features, task.outputs, layers)
    for _ in train(network, task, epochs):
        pass
    return network.requires_grad_(False)
