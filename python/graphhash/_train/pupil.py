"""Fitting a model to lessons."""

from random import Random

import torch
from torch import Tensor, nn

from graphhash._plain import Graph
from graphhash._train.teacher import PAIRS, Lesson
from graphhash.torch._inputs import Inputs
from graphhash.torch._transport import matched_excess
from graphhash.torch.model import GraphModel

LESSONS_IN_A_STEP = 4
LEARNING_RATES = {"edit": 5e-3, "subgraph": 1e-3}


class Pupil:
    def __init__(self, model: GraphModel, steps: int, rng: Random) -> None:
        self.model, self.rng = model, rng
        self.lessons: list[tuple[list[Inputs], Tensor]] = []
        self.optimizer = torch.optim.Adam(model.parameters(), fused=True)
        self.schedule = torch.optim.lr_scheduler.OneCycleLR(
            self.optimizer,
            LEARNING_RATES[model.task],
            total_steps=steps,
            pct_start=0.05,
            cycle_momentum=False,
        )

    def take(self, lessons: list[Lesson]) -> None:
        graphs: list[Graph] = [g for lesson in lessons for g in (lesson.query, *lesson.graphs)]
        inputs = iter(self.model.prepare(graphs))
        for lesson in lessons:
            own = [next(inputs) for _ in range(1 + PAIRS)]
            self.lessons.append((own, torch.tensor(lesson.edits)))

    def step(self) -> None:
        lessons = self.rng.choices(self.lessons, k=LESSONS_IN_A_STEP)
        rows = self.model([graph for graphs, _ in lessons for graph in graphs])
        rows = rows.unflatten(0, (len(lessons), 1 + PAIRS))
        excess = matched_excess(rows[:, 1:], rows[:, :1])
        edits = torch.stack([edits for _, edits in lessons])
        loss = (edit_loss if self.model.task == "edit" else subgraph_loss)(excess, edits)
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.model.parameters(), 1)
        self.optimizer.step()
        self.schedule.step()


def edit_loss(excess: Tensor, edits: Tensor) -> Tensor:
    """An error that all of a query's pairs share leaves their order right, and so counts less."""
    error = excess.abs().sum((-2, -1)) - edits
    return (error - 0.7 * error.mean(1, keepdim=True)).square().mean()


def subgraph_loss(excess: Tensor, edits: Tensor) -> Tensor:
    """A pair that falls to 0 has no gradient to bring it back, so the loss is steep near there."""
    distance = excess.relu().sum((-2, -1))
    return -((distance + 0.02).clamp(max=1).log() * (edits > 0)).mean()
