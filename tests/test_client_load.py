"""graphhash.load: what reaches the table, and what is refused."""

import numpy as np

import graphhash


def test_a_batch_becomes_a_row_for_each_graph(db):
    graphhash.register(db)
    x = np.arange(6.0).reshape(3, 2)
    assert graphhash.load(db, "g", x, ptr=[0, 2, 2, 3]) == 3
    rows = db.execute("SELECT id, embedding::text, embedding = %s FROM g ORDER BY id", [x[2:]])
    assert rows.fetchall() == [(0, "[[0,1],[2,3]]", False), (1, None, None), (2, "[[4,5]]", True)]
