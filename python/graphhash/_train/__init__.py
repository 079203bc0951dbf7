"""`graphhash train`: a model for a table's graphs, from labels that the database makes.

Training goes in rounds. While the model learns from the lessons so far, the database prepares the
next ones from the graphs that the model of the round before takes to be near.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import torch
from psycopg import sql
from tqdm import tqdm

from graphhash._names import Connection
from graphhash._train import exam, sample
from graphhash._train.pupil import LESSONS_IN_A_STEP, Pupil
from graphhash._train.teacher import PAIRS, Lesson, Teacher
from graphhash.torch.model import GraphModel, Task

ROUNDS = 8
REPEATS = 16  # how often a lesson is gone over, on average


def train(
    conn: Connection,
    table: sql.Identifier,
    column: sql.Identifier,
    task: Task,
    pairs: int,
    seed: int,
) -> tuple[GraphModel, str]:
    """The model, and a sentence on how it does."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # so that sums have one order, and the database has a core
    print("Sampling the table.", file=sys.stderr)
    found = sample.read(conn, table, column, seed)
    model = GraphModel(found.node_labels(), found.edge_labels(), task)
    model.centre(model.prepare(found.graphs[:500]))

    count = -(-pairs // (ROUNDS * PAIRS))
    steps = count * REPEATS // LESSONS_IN_A_STEP
    teacher, teachers_rng, is_over = Teacher(conn, found.graphs, task), Random(seed), Event()
    pupil = Pupil(model, ROUNDS * steps, Random(seed))

    def lessons(file: bytes) -> list[Lesson]:
        teacher.adopt(file, model.width)
        return [teacher.lesson(teachers_rng) for _ in range(count) if not is_over.is_set()]

    pause = 0.1 if sys.stderr.isatty() else 30
    with (
        ThreadPoolExecutor(1) as thread,
        tqdm(total=ROUNDS * steps, desc="Training", mininterval=pause) as bar,
    ):
        try:
            coming = thread.submit(lessons, model.to_bytes())
            for round in range(1, ROUNDS + 1):
                pupil.take(coming.result())
                if round < ROUNDS:
                    coming = thread.submit(lessons, model.to_bytes())
                for _ in range(steps):
                    pupil.step()
                    bar.update()
        except BaseException:
            is_over.set()
            conn.cancel_safe()
            raise
    teacher.adopt(model.to_bytes(), model.width)
    return model, exam.report(teacher, found.held_out, teachers_rng)
