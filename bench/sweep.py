"""Finding the quickest setting at which an approximate method reaches a recall."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from bench import timing, truth
from bench.timing import Answer, Client, Run
from bench.workloads import Workload

GOAL = 0.95
ENOUGH = 0.99
BISECTIONS = 2  # between the rungs on either side of the goal

Setting = Mapping[str, int | str]


@dataclass(frozen=True)
class Ladder:
    """Settings to hold fixed while the number of candidates doubles."""

    variant: Setting
    fewest: int
    most: int


class Method(Protocol):
    @property
    def ladders(self) -> Sequence[Ladder]:
        """What to try, the most promising first."""

    def clients(self, setting: Setting, count: int) -> list[Client]:
        """Clients that search with a variant and its `candidates`, and may run at once."""


@dataclass(frozen=True)
class Point:
    setting: Setting
    recall: float
    run: Run

    @property
    def seconds(self) -> float:
        return self.run.median

    @property
    def label(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.setting.items())


@dataclass(frozen=True)
class Sweep:
    workload: Workload
    exact: list[Answer]
    patience: float
    """The median seconds beyond which a method is of no use."""

    def points(self, method: Method) -> list[Point]:
        """Climb each ladder until recall is ample, or another has reached the goal in less time."""
        points: list[Point] = []
        for ladder in method.ladders:
            patience = min([self.patience, *(p.seconds for p in points if p.recall >= GOAL)])
            points += self._climb(method, ladder, patience)
        truth.check_rows(self.workload, best(points).run.answers)
        return points

    def _climb(self, method: Method, ladder: Ladder, patience: float) -> list[Point]:
        points: dict[int, Point] = {}

        def attempt(candidates: int) -> Point:
            setting = {**ladder.variant, "candidates": candidates}
            [client] = method.clients(setting, 1)
            run = (timing.run if points else timing.run_warm)(client, self.workload.queries)
            points[candidates] = Point(setting, truth.recall(run.answers, self.exact), run)
            return points[candidates]

        count, point = ladder.fewest, attempt(ladder.fewest)
        while point.recall < ENOUGH and point.seconds < patience and count < ladder.most:
            count *= 2
            point = attempt(count)
        for _ in range(BISECTIONS):
            short = [count for count, point in points.items() if point.recall < GOAL]
            if short and (reached := points.keys() - short):
                attempt(round(math.sqrt(max(short) * min(reached))))
        return list(points.values())


def best(points: Sequence[Point]) -> Point:
    """The quickest point that reaches the goal, or else the one that comes nearest."""
    return min(points, key=lambda point: (-min(point.recall, GOAL), point.seconds))


def frontier(points: Sequence[Point]) -> list[Point]:
    """The points that no other beats in both time and recall, quickest first."""
    kept: list[Point] = []
    for point in sorted(points, key=lambda point: point.seconds):
        if not kept or point.recall > kept[-1].recall:
            kept.append(point)
    return kept
