"""The recipes for comparing models mean what the guide says that they mean."""

import manual
import numpy as np
import pytest
from queries import scalar
from spaces import close_to, related, rotated

from bench import reference

SCRIPT = "".join(manual.examples(manual.page("docs/comparing.md"), "sql"))
STATEMENTS = [statement for statement, _ in manual.statements(SCRIPT)]


@pytest.fixture
def db(db):
    for statement in STATEMENTS:
        if statement.startswith("CREATE TABLE"):
            db.execute(statement)
    return db


def recipe(db, word):
    """The columns of the one statement that has that word."""
    [statement] = [statement for statement in STATEMENTS if word in statement]
    return list(zip(*db.execute(statement), strict=True))


def space(db, rows):
    return np.array(scalar(db, f"SELECT array_agg(embedding) FROM (SELECT * FROM {rows}) AS rows"))


def test_the_first_comparison_is_the_formulas(db):
    x, y = (space(db, f"{table} ORDER BY id") for table in ("model_v1", "model_v2"))
    assert recipe(db, "nsa_tables(") == [close_to((reference.nsa(x, y),))]


def test_drift_over_checkpoints(db):
    epochs, steps, drifts = recipe(db, "checkpoints")
    rows = "activations WHERE run = 1 AND layer = 2 AND epoch = {} ORDER BY node"
    spaces = [space(db, rows.format(epoch)) for epoch in epochs]
    assert steps[0] is None
    assert steps[1:] == close_to(tuple(map(reference.nsa, spaces, spaces[1:])))
    assert drifts == close_to(tuple(reference.nsa(spaces[0], later) for later in spaces))


def test_a_class_that_moves_as_one_piece_keeps_its_own_nsa(db):
    x, _ = related(60)
    y = np.vstack([rotated(x[:10]) / 4 + 0.5, x[10:]])
    db.execute("TRUNCATE model_v1, model_v2, labels")
    for key, (a, b) in enumerate(zip(x, y, strict=True)):
        db.execute("INSERT INTO model_v1 VALUES (%s, %s)", [key, a.tolist()])
        db.execute("INSERT INTO model_v2 VALUES (%s, %s)", [key, b.tolist()])
        db.execute("INSERT INTO labels VALUES (%s, %s)", [key, int(key >= 10)])
    _, own, among_all = recipe(db, "among_all")
    pointwise = reference.nsa_pointwise(x, y, center=True)
    assert own == close_to((0, 0))
    assert among_all == close_to((pointwise[:10].mean(), pointwise[10:].mean()))
    assert among_all[0] > among_all[1]
