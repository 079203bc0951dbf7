"""The SQL in docs/comparing.md runs, and its first example gives the value shown."""

import numpy as np
from manual import examples, page
from queries import scalar
from spaces import close_to

from bench import reference


def test_the_recipes_run(db):
    first, *recipes = examples(page("docs/comparing.md"), "sql")
    assert recipes
    for block in (first, *recipes):
        db.execute(block)
    expected = reference.nsa(np.eye(3), np.diag([2, 1, 1]))
    assert scalar(db, first.splitlines()[-1]) == close_to(expected)
    assert first.endswith(f"-- {expected:.5f}\n")
