"""compiled.c, built for this CPU: the rerank that every peer uses, and a peer in itself."""

import ctypes
import os
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from bench.sweep import Ladder, Setting
from bench.tables import K
from bench.timing import Answer, Client
from bench.workloads import Workload
from harness.installation import PROJECT

FLAGS = ["-O3", "-march=native", "-fopenmp"]
BLOCK = 32

# Idle OpenMP threads would otherwise spin, on the cores that the next step needs.
os.environ["OMP_WAIT_POLICY"] = "passive"


@cache
def library(nodes: int) -> ctypes.CDLL:
    source, built = Path(__file__).with_suffix(".c"), PROJECT / f"build/peers-{nodes}.so"
    options = [*FLAGS, f"-DNODES={nodes}", "-shared", "-fPIC"]
    subprocess.run(["cc", *options, "-o", built, source], check=True)
    return ctypes.CDLL(str(built))


def call(function: str, *arguments: object, nodes: int = BLOCK) -> int:
    """Arrays are passed by address, so they must be contiguous and of the type that C expects."""
    values = (a.ctypes if isinstance(a, np.ndarray) else a for a in arguments)
    return getattr(library(nodes), function)(*values)


def threads(clients: int) -> int:
    return max(len(os.sched_getaffinity(0)) // clients, 1)


class Corpus:
    """Every matrix in the client's own memory, so that a rerank fetches nothing."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.nodes = np.vstack(workload.corpus)
        self.starts = np.cumsum([0, *map(len, workload.corpus)])
        # An odd number of blocks keeps the rows of a cost matrix from sharing lines of the cache.
        blocks = -(-max(map(len, workload.corpus + workload.queries)) // BLOCK)
        self.most_nodes = (blocks | 1) * BLOCK

    def rerank(self, query: np.ndarray, candidates: np.ndarray, threads: int) -> Answer:
        nearest, distances = np.full(K, -1), np.full(K, np.inf, np.float32)
        corpus = (self.nodes, self.starts, self.workload.width)
        asked = (query, len(query), self.workload.is_subgraph)
        work = (candidates, len(candidates), threads, K, nearest, distances)
        call("rerank", *corpus, *asked, *work, nodes=self.most_nodes)
        found = nearest >= 0
        return list(zip(nearest[found].tolist(), distances[found].tolist(), strict=True))


def vote(graphs: np.ndarray, distances: np.ndarray, base: float, size: int, k: int) -> np.ndarray:
    """The k graphs, of `size`, that the neighbours of a query's nodes favour, best first."""
    scores, voter = np.zeros(size, np.float32), np.zeros(size, np.int16)
    voted = np.empty(size, np.int64)
    weight = ctypes.c_float(base)
    voted = voted[: call("vote", graphs, distances, *graphs.shape, weight, scores, voter, voted)]
    if len(voted) > k:
        voted = voted[np.argpartition(-scores[voted], k)[:k]]
    return voted[np.argsort(-scores[voted])]


class Scan:
    """No index: rerank every graph."""

    ladders: Sequence[Ladder] = ()

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    def clients(self, setting: Setting, count: int) -> list[Client]:
        everything, share = np.arange(len(self.corpus.workload.corpus)), threads(count)
        return [lambda query: self.corpus.rerank(query, everything, share)] * count
