"""The graphs and the network of the two workloads on which the index's bounds are weakest."""

import ast
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from bench import molecules
from harness.progress import progress

Graph = tuple[list[int], list[tuple[int, int]]]  # node labels, edges
KINDS = sorted(
    name for name, kind in vars(ast).items() if isinstance(kind, type) and issubclass(kind, ast.AST)
)
TREE_NODES = range(20, 1001)


def molecule(smiles: str) -> Graph:
    atoms, bonds = molecules.parse(smiles)
    return atoms, [(u, v) for u, mask in enumerate(bonds) for v in range(u) if mask >> v & 1]


def tree(root: ast.AST) -> Graph:
    nodes, edges = [root], []
    for parent, node in enumerate(nodes):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr_context):
                edges.append((parent, len(nodes)))
                nodes.append(child)
    return [KINDS.index(type(node).__name__) for node in nodes], edges


@cache
def functions() -> list[Graph]:
    """The syntax trees of the functions in this Python's library."""

    def trees() -> Iterator[Graph]:
        for path in sorted(Path(sysconfig.get_path("stdlib")).rglob("*.py")):
            if not {"site-packages", "test", "tests"} & set(path.parts):
                nodes = ast.walk(ast.parse(path.read_bytes()))
                yield from (tree(node) for node in nodes if isinstance(node, ast.FunctionDef))

    return [graph for graph in trees() if len(graph[0]) in TREE_NODES]


def embed(graphs: list[Graph], width: int, layers: int) -> np.ndarray:
    """An untrained GIN with layer normalisation and fixed weights."""
    rng = np.random.default_rng(0)
    starts = np.cumsum([0] + [len(labels) for labels, _ in graphs[:-1]])
    edges = np.vstack([np.array(e) + start for (_, e), start in zip(graphs, starts, strict=True)])
    kinds = rng.normal(size=(len(KINDS), width)).astype("f4")
    h: np.ndarray = kinds[np.concatenate([labels for labels, _ in graphs])]
    for _ in range(layers):
        heard = h.copy()
        np.add.at(heard, edges[:, 0], h[edges[:, 1]])
        np.add.at(heard, edges[:, 1], h[edges[:, 0]])
        first, second = (rng.normal(size=(2, width, width)) / width**0.5).astype("f4")
        h = np.maximum(heard @ first, 0) @ second
        h = (h - h.mean(1, keepdims=True)) / h.std(1, keepdims=True)
    return h


def node_matrices(graphs: list[Graph], width: int, layers: int) -> list[np.ndarray]:
    matrices: list[np.ndarray] = []
    for start in progress(range(0, len(graphs), molecules.BATCH), "Embedding"):
        batch = graphs[start : start + molecules.BATCH]
        ends = np.cumsum([len(labels) for labels, _ in batch])
        matrices += np.split(embed(batch, width, layers), ends[:-1])
    return matrices
