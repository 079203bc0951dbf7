"""Timing a way to search, with one client or several at once."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import median

import numpy as np

WARM_UP = 1  # seconds, at most

Answer = list[tuple[int, float]]  # (id, distance)
Client = Callable[[np.ndarray], Answer]


@dataclass(frozen=True)
class Run:
    answers: list[Answer]
    seconds: list[float]

    @property
    def median(self) -> float:
        return median(self.seconds)


def run(client: Client, queries: Sequence[np.ndarray]) -> Run:
    result = Run([], [])
    for query in queries:
        start = time.perf_counter()
        result.answers.append(client(query))
        result.seconds.append(time.perf_counter() - start)
    return result


def run_warm(client: Client, queries: Sequence[np.ndarray]) -> Run:
    """Warm up first, while a backend starts its threads and maps shared buffers."""
    deadline = time.perf_counter() + WARM_UP
    for query in queries:
        if time.perf_counter() < deadline:
            client(query)
    return run(client, queries)


def run_together(clients: Sequence[Client], queries: list[np.ndarray]) -> list[float]:
    """The seconds of every query, as each client asks them all from a different start."""
    starts = (len(queries) * i // len(clients) for i in range(len(clients)))
    orders = [queries[start:] + queries[:start] for start in starts]
    with ThreadPoolExecutor(len(clients)) as pool:
        return [s for result in pool.map(run_warm, clients, orders) for s in result.seconds]
