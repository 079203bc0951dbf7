"""The search workloads: MOSES molecules under four embeddings, and syntax trees."""

import gzip
import random
import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from psycopg import sql

import graphhash
from bench import hard, molecules, reference
from harness import Connection
from harness.installation import PROJECT
from harness.progress import announce

NAMES = ["edit", "subgraph", "wide"]
HARD = ["deep", "code"]
CACHE = PROJECT / "build/workloads"
MOSES_VERSION = "0.3.1"


@dataclass(frozen=True)
class Workload:
    name: str
    corpus: list[np.ndarray]
    queries: list[np.ndarray]

    @property
    def is_subgraph(self) -> bool:
        return self.name == "subgraph"

    @property
    def width(self) -> int:
        return self.queries[0].shape[1]

    @property
    def operator(self) -> sql.SQL:
        return sql.SQL("@->") if self.is_subgraph else sql.SQL("<->")

    @property
    def reference(self) -> Callable[[np.ndarray, np.ndarray], float]:
        return reference.subgraph_distance if self.is_subgraph else reference.edit_distance

    def create_empty_table(self, db: Connection, table: str, *, toast: bool = True) -> None:
        name = sql.Identifier(table)
        create = sql.SQL("CREATE TABLE {} (id bigint, embedding nodematrix({}))")
        db.execute(create.format(name, self.width))
        if not toast:
            db.execute(sql.SQL("ALTER TABLE {} ALTER embedding SET STORAGE plain").format(name))

    def create_table(self, db: Connection, table: str, *, toast: bool = True) -> None:
        """Store the corpus, with each graph's position as its id."""
        self.create_empty_table(db, table, toast=toast)
        announce(f"Loading ({self.name})")
        graphhash.load(db, table, self.corpus)
        db.execute(sql.SQL("VACUUM ANALYZE {}").format(sql.Identifier(table)))


def make(name: str, graphs: int, queries: int, query_seed: int) -> Workload:
    """The corpus is from MOSES's training split, and the queries from its test split."""
    if name == "code":
        trees = hard.functions()
        drawn = np.random.default_rng(query_seed).permutation(len(trees))[: queries + graphs]
        matrices = hard.node_matrices([trees[i] for i in drawn], width=32, layers=3)
        return Workload(name, matrices[queries:], matrices[:queries])
    if name == "deep":
        smiles = moses("test", queries, query_seed + 1)
        return Workload(name, corpus(name, graphs // 2), embed(smiles, name))
    asked = [molecules.parse(smiles) for smiles in moses("test", queries, query_seed + 1)]
    if name == "subgraph":
        rng = random.Random(query_seed)
        asked = [molecules.fragment(graph, rng) for graph in asked]
    return Workload(name, corpus(name, graphs), molecules.node_matrices(asked, name))


def embed(smiles: list[str], name: str) -> list[np.ndarray]:
    if name == "deep":
        return hard.node_matrices(list(map(hard.molecule, smiles)), width=128, layers=5)
    return molecules.node_matrices(list(map(molecules.parse, smiles)), name)


def corpus(name: str, count: int) -> list[np.ndarray]:
    path = CACHE / f"{name}-{count}.npz"
    if not path.exists():
        matrices = embed(moses("train", count, seed=0), name)
        partial = path.with_suffix(".partial.npz")
        np.savez(partial, x=np.vstack(matrices), ptr=np.cumsum([0, *map(len, matrices)]))
        partial.rename(path)
    with np.load(path) as saved:
        nodes = saved["x"]
        return [nodes[start:end] for start, end in pairwise(saved["ptr"].tolist())]


def moses(split: str, count: int, seed: int) -> list[str]:
    """A seeded sample of SMILES; a smaller count gives a prefix of a larger one."""
    wheel = CACHE / f"molsets-{MOSES_VERSION}-py3-none-any.whl"
    if not wheel.exists():
        announce("Downloading MOSES (50 MB) with pip")
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*pip, "--dest", str(CACHE), f"molsets=={MOSES_VERSION}"], check=True)
    with zipfile.ZipFile(wheel) as archive:
        packed = archive.read(f"moses/dataset/data/{split}.csv.gz")
    smiles = gzip.decompress(packed).decode().split()[1:]
    if count > len(smiles):
        sys.exit(f"MOSES {split} has {len(smiles)} molecules, not {count}")
    return [smiles[i] for i in np.random.default_rng(seed).permutation(len(smiles))[:count]]
