"""Whether answers are right, and how nearly right."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from bench.reference import TOLERANCE
from bench.timing import Answer
from bench.workloads import CACHE, Workload
from harness.progress import progress

RANKED = 2  # queries for which the reference ranks the whole corpus, which is slow


def distances(answer: Answer) -> np.ndarray:
    return np.array([distance for _, distance in answer])


def check_same(answers: Sequence[Answer], others: Sequence[Answer]) -> None:
    """Two exact plans give the same distances, to the bit, for the queries that both were asked."""
    for answer, other in zip(answers, others, strict=False):
        assert_array_equal(distances(answer), distances(other))


def check_rows(workload: Workload, answers: Sequence[Answer]) -> None:
    """No row comes twice, and each has the distance that the reference gives it."""
    for query, answer in zip(workload.queries, answers, strict=True):
        ids = [number for number, _ in answer]
        assert_array_equal(sorted(ids), np.unique(ids), "a row came back twice")
        expected = [workload.reference(workload.corpus[i], query) for i in ids]
        assert_allclose(distances(answer), expected, rtol=TOLERANCE)


def check_nearest(workload: Workload, answers: Sequence[Answer], k: int) -> None:
    """The reference finds no nearer rows for the first few queries."""
    for query, answer in zip(workload.queries[:RANKED], answers, strict=False):
        assert_allclose(distances(answer), ranking(workload, query)[:k], rtol=TOLERANCE)


def ranking(workload: Workload, query: np.ndarray) -> np.ndarray:
    """The reference's distances to the whole corpus, in order and cached."""
    digest = hashlib.sha256(query.tobytes()).hexdigest()[:16]
    path = CACHE / f"{workload.name}-{len(workload.corpus)}-{digest}.npy"
    if not path.exists():
        corpus = progress(workload.corpus, f"Ranking with SciPy ({workload.name})")
        np.save(path, sorted(workload.reference(graph, query) for graph in corpus))
    return np.load(path)


def recall(answers: Sequence[Answer], exact: Sequence[Answer]) -> float:
    """The share of places filled by a row as near as the exact answer's last, so ties count."""
    hits = sum(
        np.sum(distances(answer) <= distances(best)[-1] * (1 + TOLERANCE))
        for answer, best in zip(answers, exact, strict=True)
    )
    return float(hits / sum(map(len, exact)))
