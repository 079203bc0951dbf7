"""Molecules as graphs, and the small message-passing networks that embed them.

data/README.md says where the molecules and the weights come from.
"""

import random
import re
from pathlib import Path

import numpy as np

from harness.progress import progress

ATOMS = ["C", "N", "O", "S", "F", "Cl", "Br", "c", "n", "o", "s"]  # lower case: aromatic
MAX_ATOMS = 28
LAYERS = 3
BATCH = 1000
TOKEN = re.compile(r"Cl|Br|\[nH\]|\[H\]|[CNOSFcnos()\d]")
DATA = Path(__file__).with_name("data")

Graph = tuple[list[int], list[int]]  # indexes into ATOMS; for each atom, a bit mask of its bonds
Weights = dict[str, np.ndarray]


def parse(smiles: str) -> Graph:
    """Heavy atoms and bonds, in RDKit's atom order. Covers the SMILES that MOSES uses, no more."""
    atoms: list[int] = []
    bonds: list[int] = []
    branches: list[int] = []
    rings: dict[str, int] = {}
    last = -1

    def bond(u: int, v: int) -> None:
        bonds[u] |= 1 << v
        bonds[v] |= 1 << u

    for token in TOKEN.findall(smiles):
        if token == "(":
            branches.append(last)
        elif token == ")":
            last = branches.pop()
        elif token in rings:
            bond(rings.pop(token), last)
        elif token.isdigit():
            rings[token] = last
        elif token != "[H]":
            atoms.append(ATOMS.index("n" if token == "[nH]" else token))
            bonds.append(0)
            if last >= 0:
                bond(last, len(atoms) - 1)
            last = len(atoms) - 1
    return atoms, bonds


def fragment(graph: Graph, rng: random.Random) -> Graph:
    """A connected induced subgraph of 8 to 16 atoms."""
    atoms, bonds = graph
    size = min(rng.randint(8, 16), len(atoms))
    keep = [rng.randrange(len(atoms))]
    while len(keep) < size:
        edge = [v for u in keep for v in range(len(atoms)) if bonds[u] >> v & 1 and v not in keep]
        keep.append(edge[min(rng.randrange(len(edge)), rng.randrange(len(edge)))])
    masks = [sum(1 << i for i, v in enumerate(keep) if bonds[u] >> v & 1) for u in keep]
    return [atoms[u] for u in keep], masks


def weights(workload: str) -> Weights:
    if workload != "wide":
        return dict(np.load(DATA / f"{workload}.weights.npz"))
    rng = np.random.default_rng(0)

    def layer(rows: int, columns: int) -> np.ndarray:
        return (rng.normal(size=(rows, columns)) / rows**0.5).astype("f4")

    w = {"in": layer(len(ATOMS), 64), "out": layer(256, 64), "ob": np.zeros(64, "f4")}
    for k in range(LAYERS):
        w |= {f"s{k}": layer(64, 64), f"n{k}": layer(64, 64) * 0.6, f"b{k}": np.zeros(64, "f4")}
    return w


def embed(graphs: list[Graph], w: Weights) -> np.ndarray:
    """Sum-aggregation message passing; the output layer reads every hidden layer."""
    atom = np.full((len(graphs), MAX_ATOMS), -1)
    mask = np.zeros((len(graphs), MAX_ATOMS), "u4")
    for i, (atoms, bonds) in enumerate(graphs):
        atom[i, : len(atoms)], mask[i, : len(bonds)] = atoms, bonds
    adjacency = (mask[..., None] >> np.arange(MAX_ATOMS, dtype="u4") & 1).astype("f4")
    hidden = [w["in"][atom.ravel()]]
    for k in range(LAYERS):
        h = hidden[-1]
        heard = (adjacency @ (h @ w[f"n{k}"]).reshape(*atom.shape, -1)).reshape(h.shape)
        hidden.append(np.maximum(h @ w[f"s{k}"] + heard + w[f"b{k}"], 0))
    return np.hstack(hidden)[atom.ravel() >= 0] @ w["out"] + w["ob"]


def node_matrices(graphs: list[Graph], workload: str) -> list[np.ndarray]:
    """A float32 matrix for each graph, with a row for each atom."""
    w = weights(workload)
    matrices: list[np.ndarray] = []
    for start in progress(range(0, len(graphs), BATCH), f"Embedding ({workload})"):
        batch = graphs[start : start + BATCH]
        ends = np.cumsum([len(atoms) for atoms, _ in batch])
        matrices += np.split(embed(batch, w), ends[:-1])
    return matrices
