"""Retrieval tasks on molecules, with their true answers: VF2's, or exact edit distances."""

import argparse
import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import igraph
import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import GEDDataset, TUDataset
from torch_geometric.utils import to_dense_adj, to_dense_batch, to_undirected

from examples.common import data_file
from harness.progress import announce

CORPUS_NODES, QUERY_NODES = range(16, 26), range(6, 16)
RELEVANT_SHARE = 0.01, 0.5  # of the corpus, for a subgraph query to be kept
NEAREST = 10  # graphs are relevant to an edit query, with any that tie
PATIENCE = 10_000  # repeats in a row, after which sampling ends

Part = tuple[int, frozenset[int]]  # a molecule, and some of its nodes


@dataclass(frozen=True)
class Graphs:
    atoms: Tensor  # graph × node: the kind of atom, from 1, or 0 for padding
    bonds: Tensor  # graph × node × node, boolean

    def __len__(self) -> int:
        return len(self.atoms)

    def __getitem__(self, which: Tensor | slice) -> "Graphs":
        return Graphs(self.atoms[which], self.bonds[which])

    def induced(self, parts: list[Part]) -> "Graphs":
        size = max(len(nodes) for _, nodes in parts)
        source = torch.tensor([molecule for molecule, _ in parts])[:, None]
        nodes = torch.tensor([sorted(nodes) + [-1] * (size - len(nodes)) for _, nodes in parts])
        real = nodes >= 0
        bonds = self.bonds[source[..., None], nodes[..., None], nodes[:, None]]
        return Graphs(self.atoms[source, nodes] * real, bonds & real[..., None] & real[:, None])

    def to_igraph(self) -> Iterator[igraph.Graph]:
        for atoms, bonds in zip(self.atoms, self.bonds, strict=True):
            kinds, edges = atoms[atoms > 0].tolist(), bonds.triu().nonzero().tolist()
            yield igraph.Graph(len(kinds), edges, vertex_attrs={"atom": kinds})


@dataclass(frozen=True)
class Task:
    name: str
    insert_cost: int  # 0 for subgraph distance
    corpus: Graphs
    queries: Graphs
    truth: Tensor  # query × graph: the edit distance, or 0 if it contains the query and else 1
    relevant: Tensor  # query × graph, boolean
    training: Tensor  # the numbers of the queries that the model learns from,
    tuning: Tensor  # of those that choose each search's settings,
    reported: Tensor  # and of those that are measured


def subgraph_task(options: argparse.Namespace, name: str, size: int, query_count: int) -> Task:
    """Find the parts of molecules that contain a smaller part."""
    announce(f"Sampling {name}, and running VF2")
    for file in "A", "graph_indicator", "node_labels":
        folder = data_file(options, f"{name}/{name}_{file}.txt").parent
    with linked(folder, f"{name}/raw_cleaned") as root:
        molecules = dense(list(TUDataset(root, name, cleaned=True)))
    sources = list(molecules.to_igraph())
    parts = list(islice(sample(sources, CORPUS_NODES), size))
    if len(parts) < size:
        print(f"{name} gave only {len(parts):,} distinct node sets, not {size:,}")
    random.shuffle(parts)

    containing = Containment(sources, parts)
    asked: list[Part] = []
    answers: list[Tensor] = []
    seen: list[igraph.Graph] = []
    for part in sample(sources, QUERY_NODES):
        [query] = molecules.induced([part]).to_igraph()
        if not any(query.isomorphic_vf2(g, query.vs["atom"], g.vs["atom"]) for g in seen):
            seen.append(query)
            answer = containing(query)
            if RELEVANT_SHARE[0] <= answer.float().mean() <= RELEVANT_SHARE[1]:
                asked.append(part)
                answers.append(answer)
        if len(asked) == query_count:
            break
    else:
        raise SystemExit(f"{name} gave only {len(asked)} queries, not {query_count}")

    corpus, queries = molecules.induced(parts), molecules.induced(asked)
    relevant = torch.stack(answers)
    roles = torch.randperm(query_count).tensor_split([query_count * n // 100 for n in (75, 85)])
    return Task(name, 0, corpus, queries, ~relevant, relevant, *roles)


def sample(sources: list[igraph.Graph], sizes: range) -> Iterator[Part]:
    """Distinct connected sets of nodes, each grown at random from one node of a random molecule."""
    neighbours = [source.get_adjlist() for source in sources]
    seen: set[Part] = set()
    repeats = 0
    while repeats < PATIENCE:
        molecule, size = random.randrange(len(sources)), random.choice(sizes)
        nodes: set[int] = set()
        frontier = [random.randrange(len(neighbours[molecule]))]
        while frontier and len(nodes) < size <= len(neighbours[molecule]):
            node = frontier.pop(int(random.random() * len(frontier)))
            if node not in nodes:
                nodes.add(node)
                frontier += [other for other in neighbours[molecule][node] if other not in nodes]
        part = molecule, frozenset(nodes)
        repeats += 1
        if len(nodes) == size and part not in seen:
            seen.add(part)
            repeats = 0
            yield part


class Containment:
    """Which parts contain a query, with atoms alike and any further bonds allowed.

    A part has all the bonds among its nodes. So VF2 need only list the query's matches in each
    whole molecule: a part contains the query if it has every node of one of them.
    """

    def __init__(self, sources: list[igraph.Graph], parts: list[Part]) -> None:
        self.sources, self.most_nodes = sources, max(source.vcount() for source in sources)
        self.molecules = np.array([molecule for molecule, _ in parts])
        self.lacks = 1 - self.indicators([nodes for _, nodes in parts])

    def __call__(self, query: igraph.Graph) -> Tensor:
        found = np.zeros(len(self.molecules), bool)
        for molecule, source in enumerate(self.sources):
            matches = source.get_subisomorphisms_vf2(query, source.vs["atom"], query.vs["atom"])
            if matches:
                needs = self.indicators(set(map(frozenset, matches)))
                rows = self.molecules == molecule
                found[rows] = (self.lacks[rows] @ needs.T == 0).any(1)
        return torch.from_numpy(found)

    def indicators(self, sets: Collection[frozenset[int]]) -> np.ndarray:
        rows = np.zeros((len(sets), self.most_nodes), np.float32)
        for row, nodes in zip(rows, sets, strict=True):
            row[list(nodes)] = 1
        return rows


def edit_task(options: argparse.Namespace) -> Task:
    """Find the nearest of AIDS700nef's training graphs, which are also the training queries."""
    folder = data_file(options, "AIDS700nef")
    if (folder / "graphs.tsv").exists():
        rows = [line.split("\t") for line in (folder / "graphs.tsv").read_text().splitlines()]
        graphs = dense([parse(atoms, bonds) for *_, atoms, bonds in rows])
        size = sum(split == "train" for _, _, split, *_ in rows)
        distances = torch.from_numpy(np.loadtxt(data_file(options, "AIDS700nef/ged.txt"), "f4"))
    else:
        for file in "train", "test", "ged.pickle":
            data_file(options, f"AIDS700nef/raw/AIDS700nef/{file}")
        with linked(folder / "raw", "raw") as root:
            train, test = (GEDDataset(root, folder.name, train=flag) for flag in (True, False))
        graphs, size, distances = dense([*train, *test]), len(train), train.ged
    truth = distances[:, :size]
    relevant = truth <= truth.kthvalue(min(NEAREST, size), keepdim=True).values
    unseen = size + torch.randperm(len(graphs) - size)
    roles = torch.arange(size), *unseen.tensor_split([len(unseen) * 2 // 7])
    return Task(folder.name, 1, graphs[:size], graphs, truth, relevant, *roles)


def parse(atoms: str, bonds: str) -> Data:
    """A molecule from text such as C,C,O and 0-1,1-2."""
    kinds = [GEDDataset.types.index(atom) for atom in atoms.split(",")]
    ends = torch.tensor([[int(end) for end in bond.split("-")] for bond in bonds.split(",")])
    return Data(torch.eye(len(GEDDataset.types))[kinds], to_undirected(ends.T))


def dense(molecules: list[Data]) -> Graphs:
    batch = Batch.from_data_list(molecules)
    atoms, _ = to_dense_batch(batch.x.argmax(1) + 1, batch.batch)
    return Graphs(atoms, to_dense_adj(batch.edge_index, batch.batch).bool())


@contextmanager
def linked(folder: Path, raw: str) -> Iterator[str]:
    """A root for a loader to write in, whose raw files are those in `folder`."""
    with TemporaryDirectory() as root:
        Path(root, raw).parent.mkdir(exist_ok=True)
        Path(root, raw).symlink_to(folder.resolve())
        yield root
