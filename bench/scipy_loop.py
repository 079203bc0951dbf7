"""The loop over the corpus that a user would write with SciPy."""

import time
from statistics import median

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from bench.workloads import Workload

SAMPLE = 500  # graphs for each query, where the loop's time is estimated


def estimate(workload: Workload) -> float:
    """Seconds for the median query: its time for one pair, times the size of the corpus."""
    sample = workload.corpus[:SAMPLE]
    seconds = [total(sample, query, workload.is_subgraph)[1] for query in workload.queries]
    return median(seconds) / len(sample) * len(workload.corpus)


def total(graphs: list[np.ndarray], query: np.ndarray, is_subgraph: bool) -> tuple[float, float]:
    """The sum of the distances, and the seconds that it took."""
    start = time.perf_counter()
    result = sum(distance(graph, query, is_subgraph) for graph in graphs)
    return result, time.perf_counter() - start


def distance(graph: np.ndarray, query: np.ndarray, is_subgraph: bool) -> float:
    """As quick as SciPy allows; the reference is written to be plain, and would flatter us."""
    c, q = np.zeros((2, max(len(graph), len(query)), graph.shape[1]))
    c[: len(graph)], q[: len(query)] = graph, query
    cost = cdist(q, c, "cityblock")
    total = cost[linear_sum_assignment(cost)].sum()
    # max(x, 0) = (|x| + x) / 2, and the sum of x does not depend on the matching.
    return float((total + q.sum() - c.sum()) / 2 if is_subgraph else total)
