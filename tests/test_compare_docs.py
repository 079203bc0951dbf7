"""The SQL in the pages on comparing runs, and shows what they say that it shows."""

import numpy as np
import pytest
from manual import examples, page
from queries import scalar
from spaces import close_to, related, rotated

from bench import reference

BLOCKS = examples(page("docs/comparing.md"), "sql")


@pytest.fixture
def db(db):
    for block in BLOCKS:
        db.execute(block)
    return db


def recipe(db, word):
    """The columns that the last statement of the one example with that word gives."""
    [block] = [block for block in BLOCKS if word in block]
    return list(zip(*db.execute(block.split(";")[-2]), strict=True))


def test_the_first_example_gives_the_value_shown(db):
    first = BLOCKS[0]
    expected = reference.nsa(np.eye(3), np.diag([2, 1, 1]))
    assert scalar(db, first.splitlines()[-1]) == close_to(expected)
    assert first.endswith(f"-- {expected:.5f}\n")


def test_drift_over_checkpoints(db):
    x, step = related(20, 4, 4)
    spaces = [x + epoch * step for epoch in range(4)]
    rows = [(e, n, row.tolist()) for e, space in enumerate(spaces) for n, row in enumerate(space)]
    db.cursor().executemany("INSERT INTO activations VALUES ('seed 1', %s, 2, %s, %s)", rows[::-1])
    _, steps, drifts = recipe(db, "checkpoints")
    assert steps[0] is None
    assert steps[1:] == close_to(tuple(map(reference.nsa, spaces, spaces[1:])))
    assert drifts == close_to(tuple(reference.nsa(x, space) for space in spaces))


def test_a_class_that_moves_as_one_piece_keeps_its_own_nsa(db):
    x, _ = related(60)
    y = np.vstack([rotated(x[:10]) / 4 + 0.5, x[10:]])
    db.execute("TRUNCATE model_v1, model_v2")
    for key, (a, b) in enumerate(zip(x, y, strict=True)):
        db.execute("INSERT INTO model_v1 VALUES (%s, %s)", [key, a.tolist()])
        db.execute("INSERT INTO model_v2 VALUES (%s, %s)", [key, b.tolist()])
        db.execute("INSERT INTO labels VALUES (%s, %s)", [key, "moved" if key < 10 else "still"])
    _, own, among_all = recipe(db, "among_all")
    pointwise = reference.nsa_pointwise(x, y, center=True)
    assert own == close_to((0, 0))
    assert among_all == close_to((pointwise[:10].mean(), pointwise[10:].mean()))
    assert among_all[0] > among_all[1]


def test_the_statistics_find_what_their_page_says(db):
    setup, *tests = examples(page("docs/significance.md"), "sql")
    db.execute(setup)
    permuted, interval, paired, by_class = (db.execute(test).fetchall() for test in tests)
    assert permuted[0][1] == paired[0][-1] == 0.001
    assert interval[0][1] < interval[0][0] < interval[0][2]
    assert len(by_class) == 3
