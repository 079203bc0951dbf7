"""The SQL in docs/comparing.md runs, and its first example gives the value shown."""

import re

import numpy as np
from queries import scalar
from spaces import close_to

from bench import reference
from harness.installation import PROJECT


def test_the_recipes_run(db):
    page = (PROJECT / "docs/comparing.md").read_text()
    first, *recipes = re.findall(r"```sql\n(.*?)```", page, re.S)
    for block in (first, *recipes):
        db.execute(block)
    expected = reference.nsa(np.eye(3), np.diag([2, 1, 1]))
    assert scalar(db, first.splitlines()[-1]) == close_to(expected)
    assert first.endswith(f"-- {expected:.5f}\n")
